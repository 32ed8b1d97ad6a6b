"""Decide whether a new statement ends an earlier fact that is worded differently."""
