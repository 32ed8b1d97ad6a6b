"""Detect passages that change an earlier value, list all changes, and let the user accept or dismiss them."""
