"""Maintenance: status, health checks, reindexing, restoring, exporting, locking, models and provider keys."""
