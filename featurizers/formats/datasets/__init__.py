"""Training tables: in memory, or stored in a folder."""
