"""Decide which windows and lines must never be recorded."""
