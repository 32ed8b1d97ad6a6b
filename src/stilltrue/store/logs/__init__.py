"""The logs of outbound requests, of what assistants read, and of tokens spent."""
