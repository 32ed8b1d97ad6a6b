"""The relay: a small server that stores encrypted batches for several users."""
