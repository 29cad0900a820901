"""What the pages show, worked out as plain data. Nothing here knows a request."""
