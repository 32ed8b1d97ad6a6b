"""Answers a question from memory, citing the source of every claim."""
