"""Learn a project's decisions and standing rules from conversations with coding assistants."""
