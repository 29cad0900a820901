"""Scaling, centring, decorrelating and weighting."""
