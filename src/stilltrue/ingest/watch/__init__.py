"""Keep folders and URLs current."""
