"""Chat state: one turn, follow-up questions, the summary, and the stored messages."""
