"""The primitives beside `Constant`, `Map` and `Gather`. A node that can warn declares the columns that it names.

`Table` and `OneHot` take places: feature k of their argument points into the k-th run of `sizes`, counted from
the start of the first run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ..core.blocks import Block, Bools, Floats, Ints, Sparse
from ..core.notices import Report
from ..numerics.edges import Closed
from ..numerics.trees import Trees
from ..text.counter import TermCounter
from .nodes import Node

# `largest` skips missing values, which the others pass on. `argmin` of a row with one is any index.
Reduction: TypeAlias = Literal["sum", "min", "max", "largest", "argmin", "any"]


@dataclass(frozen=True, eq=False, repr=False)
class Load(Node):
    """A block that the program is given."""


@dataclass(frozen=True, eq=False, repr=False)
class Finite(Node):
    """Its argument with infinities made missing. Warns `non_finite`."""

    columns: Sequence[str]  # one a feature


@dataclass(frozen=True, eq=False, repr=False)
class Guard(Finite):
    """`Finite` for a version's inputs. Also warns `out_of_range`, and `unexpected_missing` where `complete`."""

    low: Floats
    high: Floats
    complete: Bools


@dataclass(frozen=True, eq=False, repr=False)
class Label(Node):
    """Numbers as the strings that they are as categories: see `core.labels`."""

    boolean: bool


@dataclass(frozen=True, eq=False, repr=False)
class Bucketize(Node):
    """The number of each value's bin, from 0, given each feature's rising cuts. A missing value gets any bin."""

    edges: Sequence[Floats]
    closed: Closed


@dataclass(frozen=True, eq=False, repr=False)
class Table(Node):
    """The entries at its argument's places: all of them from the first row of `values`, then from the next."""

    values: Floats
    sizes: Ints


@dataclass(frozen=True, eq=False, repr=False)
class OneHot(Node):
    """1 at each of its argument's places, and 0 elsewhere. The place -1 sets none."""

    sizes: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Lookup(Node):
    """Each string's entry in its feature's table, where None is the key of a missing one.

    Other strings get the feature's default. Given `columns`, they also warn `unseen_category`, in the words that
    `describe` finds for a feature's position and its unseen strings.
    """

    tables: Sequence[Mapping[str | None, Any]]  # of numbers, or of strings with None for a missing one
    defaults: Sequence[Any]
    columns: Sequence[str] | None
    describe: Callable[[int, list[str]], str]


@dataclass(frozen=True, eq=False, repr=False)
class MatMul(Node):
    """Each row times weights of (features, outputs). Sparse weights need a sparse argument."""

    weights: Floats | Sparse


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(Node):
    """One value from all of a row's features. A dense sum is pairwise, and a sparse one goes first to last."""

    reduction: Reduction


@dataclass(frozen=True, eq=False, repr=False)
class Distances(Node):
    """The squared Euclidean distance to each of (points, features), summed first to last."""

    points: Floats


@dataclass(frozen=True, eq=False, repr=False)
class TreeWalk(Node):
    """The leaf reached in each tree, as a place. Values are tested as float32, and a missing one goes left."""

    trees: Trees


@dataclass(frozen=True, eq=False, repr=False)
class CountTerms(Node):
    """How often each term of a vocabulary is in one column of texts. Warns `no_known_terms`."""

    counter: TermCounter
    column: str


@dataclass(frozen=True, eq=False, repr=False)
class Blank(Node):
    """Its sparse first argument, with every feature missing in the rows where the second holds."""


@dataclass(frozen=True, eq=False, repr=False)
class Prune(Node):
    """Its sparse argument, stored without zeros."""


@dataclass(frozen=True, eq=False, repr=False)
class Opaque(Node):
    """A NumPy function, which no other back end can look into. It holds `cells` numbers a row while it works."""

    function: Callable[[Block, Report], Block]
    cells: int = 1
