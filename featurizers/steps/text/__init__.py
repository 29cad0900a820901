"""Counting and weighting the words of texts."""
