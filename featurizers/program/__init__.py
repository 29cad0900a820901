"""What a fitted step computes, as a graph of a few typed primitives, and the back ends that run it.

Kinds build the graph with `ops` and Python's operators. It is never stored, so it is free to change.
"""

from . import ops
from .nodes import Node, Program

__all__ = ["Node", "Program", "ops"]
