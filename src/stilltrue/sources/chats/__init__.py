"""Readers for exported conversations: ChatGPT, Claude, WhatsApp, Telegram and Slack."""
