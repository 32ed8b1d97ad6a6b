"""Change trips, record the edits, and merge the edits of several devices."""
