"""Set up coding assistants to use this memory."""
