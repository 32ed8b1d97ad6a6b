"""Periods in other languages: their words are translated from locale data, and read by the English grammar."""
