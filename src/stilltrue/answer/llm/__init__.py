"""Answers with a language model, and keeps the model to its evidence."""
