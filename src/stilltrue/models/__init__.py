"""The models that stilltrue runs."""
