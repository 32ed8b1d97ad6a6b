"""Pure functions over text: sentences, search terms, dates, phrases and secrets."""
