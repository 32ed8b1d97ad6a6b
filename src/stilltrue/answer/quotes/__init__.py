"""Selects the facts and sentences that answer a question, without a language model."""
