"""Mail: mbox files, single messages and IMAP folders."""
