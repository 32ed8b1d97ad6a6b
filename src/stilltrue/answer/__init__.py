"""Answering a question from memory, with the source of every claim."""
