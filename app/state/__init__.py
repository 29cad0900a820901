"""What a process holds between requests: the catalog, loaded versions, datasets and counters."""
