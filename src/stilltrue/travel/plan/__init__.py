"""Turn places, opening hours and the traveller's wishes into days."""
