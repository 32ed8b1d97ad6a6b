"""Readers for a browser's history and bookmarks."""
