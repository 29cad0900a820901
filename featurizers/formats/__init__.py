"""Bytes to tables and tables to bytes.

A source (`sources/`) yields raw columns. At fit, `evidence` and `inference` choose an `Input` for each.
At fit and at transform alike, `columns` then reads the cells as that `Input` says.
"""
