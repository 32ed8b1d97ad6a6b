"""Find chunks by keyword, by meaning, and by the period and names in a query. Start at `searcher.py`."""
