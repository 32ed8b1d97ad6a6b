"""Readers for the transcripts of coding assistants. `messages.py` makes the documents for all of them."""
