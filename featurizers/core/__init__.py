"""What every other layer shares: blocks of data, tables, features, warnings and limits."""
