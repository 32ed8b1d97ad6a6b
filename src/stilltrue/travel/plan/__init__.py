"""Turn places, opening hours and the traveller's preferences into days."""
