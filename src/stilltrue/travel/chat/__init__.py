"""Plan, change and ask about trips in a chat."""
