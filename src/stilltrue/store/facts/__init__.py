"""The tables of observations, and of the facts and changes that are derived from them."""
