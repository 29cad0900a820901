"""The formulas that users write: a small part of Python's syntax, checked and lowered to primitives.

A formula is never run as code. `syntax` parses it, `values` holds the rules for types and gaps, `functions` the
functions that can be called, and `lowering` walks the tree.
"""
