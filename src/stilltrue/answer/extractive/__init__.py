"""Answers without a language model: an extractive reader finds values, and later passages are checked for changes."""
