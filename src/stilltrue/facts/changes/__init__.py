"""What has changed: finding the passages that change an earlier one, listing them, and the user's review."""
