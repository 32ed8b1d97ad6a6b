"""Taking things into memory."""
