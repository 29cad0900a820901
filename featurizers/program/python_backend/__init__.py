"""Runs a program on one row as straight-line Python, with the NumPy back end's bits.

A NumPy call costs as much as thirty operations on Python floats, however few values it has. So narrow nodes become
one line a feature, and wide or sparse ones keep their NumPy kernels. The function gives None where the row needs a
warning, and the caller then takes the NumPy back end.
"""

from .writer import record_function

__all__ = ["record_function"]
