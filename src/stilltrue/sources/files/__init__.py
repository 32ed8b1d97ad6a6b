"""Readers for documents: plain text, Markdown, HTML, PDF, Word, tables, captions and records."""
