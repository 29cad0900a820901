"""Snapshots of the tables and files in the sources that the operator has named."""
