"""Writes a version as one SELECT.

`writer` turns each feature into an `Expr`, with `arithmetic` for numbers and `text` for strings. `layers` arranges
those in a chain of subqueries, and `query` names the columns. What differs by database is in `dialects`.
"""

from .dialects import DIALECTS, DialectName
from .query import DEFAULT_TABLE, to_sql

__all__ = ["DEFAULT_TABLE", "DIALECTS", "DialectName", "to_sql"]
