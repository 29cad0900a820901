"""Served rows: sampled on the request's path, counted and stored off it, and compared with training."""
