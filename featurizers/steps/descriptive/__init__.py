"""Summaries of a row, ranks, and features that a forest induces."""
