"""`add` and `watch`: store files, pages and records. The reader for each format is in `sources/`."""
