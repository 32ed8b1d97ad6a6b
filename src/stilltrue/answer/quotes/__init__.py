"""Which facts and sentences answer a question, with no model."""
