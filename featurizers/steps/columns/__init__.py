"""Choosing, filling and encoding columns."""
