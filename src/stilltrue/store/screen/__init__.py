"""The screen recorder's tables."""
