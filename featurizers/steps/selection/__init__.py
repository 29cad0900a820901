"""Keeping the features that tell the classes apart."""
