"""Checks a language model's sentences against their sources before the user sees them."""
