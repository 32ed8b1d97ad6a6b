"""Find and mask secrets in text. Imports, screen capture and all outgoing text share this detector."""
