"""Outlier rules for single columns, and outlier scores for whole rows."""
