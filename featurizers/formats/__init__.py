"""Bytes to tables and tables to bytes.

A source (`sources/`) yields raw columns. At fit, `detection/` chooses an `Input` for each.
At fit and at transform alike, `cells/` then reads the cells as that `Input` says.
"""
