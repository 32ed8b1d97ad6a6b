"""Readers for exported conversations: ChatGPT, Claude, Claude Code and WhatsApp."""
