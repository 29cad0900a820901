"""Rows to transform, read as a version's inputs say."""
