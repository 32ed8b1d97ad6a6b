"""One reader for each file format or export. A reader yields documents, already cut into passages."""
