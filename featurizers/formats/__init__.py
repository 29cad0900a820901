"""Bytes to table, and features to bytes."""
