"""Keep folders, URLs and mailboxes current."""
