"""Facts whose values are places: homes, towns and passports."""
