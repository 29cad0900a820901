"""Fitted models as plain arrays, and the arithmetic that applies them to rows."""
