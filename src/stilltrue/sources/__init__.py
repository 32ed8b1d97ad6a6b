"""One reader for each format. A reader yields documents, already cut into passages."""
