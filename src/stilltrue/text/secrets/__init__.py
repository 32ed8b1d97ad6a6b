"""Finding secrets in text, and masking them. Imports, the screen and every exit use this one detector."""
