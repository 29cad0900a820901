"""The SQL store. Functions take a connection, so that callers decide what one transaction holds."""
