"""Decide whether a new statement ends an earlier fact: `rules` decides for one pair, and `queue` picks the pairs."""
