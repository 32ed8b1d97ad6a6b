"""Fetch and read places and official travel advice."""
