"""Runs programs on NumPy arrays. It defines the answer that every other back end is held to."""

from .runner import Runner, evaluate

__all__ = ["Runner", "evaluate"]
