"""Smoothing of series, of neighbouring rows and of probabilities."""
