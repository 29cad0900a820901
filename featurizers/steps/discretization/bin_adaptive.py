import heapq
import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...numerics.edges import cut_between
from ...training.data import Data
from ._binning import MAX_BINS
from ._entropy import EntropyCuts
from ._runs import SortedColumn
from ._supervised import SupervisedBinning

_MOST_CANDIDATES = 256


class Interval(NamedTuple):
    """Rows in order of value, then class."""

    values: Floats
    classes: Ints
    folds: Ints

    def take(self, rows: slice | Ints) -> "Interval":
        return Interval(self.values[rows], self.classes[rows], self.folds[rows])


# How many of an interval's rows lie left of its best cut. None if it has no cut.
CutFinder = Callable[[Interval], int | None]


class BinAdaptive(SupervisedBinning):
    """The adaptive quantizer: cut from the top down, for as long as cutting helps to predict held-out rows.

    An interval's candidate is its cut of lowest class entropy. With `cut_by` classifier, a classifier is trained
    on the two bins of each cut, with the classes weighted equally, and the candidate is the cut with the best
    cross-validated balanced accuracy. That tries up to 256 cuts, evenly spaced among the distinct values.

    Whether to cut at all is cross-validated too: each fold's cut and class shares are learned from the other
    folds, and its log loss is compared with that of no cut. The interval that gains most is cut first. A gain
    within one standard error of zero does not count. Folds follow the seed, and not the order of the rows.

    >>> table = {"x": list(range(40)), "y": ["a"] * 20 + ["b"] * 20}
    >>> featurizer = fit(table, steps=[{"kind": "bin_adaptive"}], target="y")
    >>> featurizer.parameters["steps"][0]["columns"]["x"]["edges"]
    [19.5]
    """

    kind: Literal["bin_adaptive"] = "bin_adaptive"
    max_bins: int = Field(default=10, ge=1, le=MAX_BINS, description="How many bins, at most.")
    folds: int = Field(default=5, ge=2, le=20, description="Folds of the cross-validation.")
    cut_by: Literal["entropy", "classifier"] = Field(
        default="entropy", description="What picks an interval's cut."
    )

    example = {"kind": "bin_adaptive", "columns": ["age", "visits"], "max_bins": 4}
    later_parameters = SupervisedBinning.later_parameters | {"cut_by"}

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        rows = len(column.values)
        find: CutFinder = (
            partial(_by_entropy, EntropyCuts(rows)) if self.cut_by == "entropy" else by_classifier
        )
        folds = np.random.default_rng(data.seed).permutation(rows) % self.folds
        whole = Interval(column.values, column.classes, folds)
        offers: list[tuple[float, int, int]] = []

        def offer(start: int, stop: int) -> None:
            gains = _held_out_gains(whole.take(slice(start, stop)), find)
            if gains.sum() > gains.std() * math.sqrt(len(gains)):
                heapq.heappush(offers, (-gains.sum(), start, stop))

        offer(0, rows)
        edges: list[float] = []
        while offers and len(edges) + 1 < self.max_bins:
            _, start, stop = heapq.heappop(offers)
            on_left = find(whole.take(slice(start, stop)))
            assert on_left is not None  # a fold found a cut among some of these rows
            middle = start + on_left
            edges.append(float(cut_between(column.values[middle - 1], column.values[middle], self.closed)))
            offer(start, middle)
            offer(middle, stop)
        return edges


def _by_entropy(finder: EntropyCuts, interval: Interval) -> int | None:
    column = SortedColumn.of(interval.values, interval.classes, int(interval.classes.max()) + 1)
    runs = column.runs(join_pure=True)
    cut = finder.best(runs)
    return None if cut is None else int(runs.bounds[cut + 1])


def by_classifier(interval: Interval) -> int | None:
    """The leftmost cut of best balanced accuracy, where each fold is predicted from the other folds' counts."""
    cuts = np.flatnonzero(interval.values[1:] != interval.values[:-1]) + 1
    if not len(cuts):
        return None
    if len(cuts) > _MOST_CANDIDATES:
        cuts = cuts[np.linspace(0, len(cuts) - 1, _MOST_CANDIDATES).round().astype(np.intp)]
    classes = np.unique(interval.classes, return_inverse=True)[1]
    counts = np.zeros((int(interval.folds.max()) + 1, len(cuts) + 1, int(classes.max()) + 1))
    np.add.at(counts, (interval.folds, cuts.searchsorted(np.arange(len(classes)), side="right"), classes), 1)
    left = counts.cumsum(axis=1)
    sides = np.stack([left[:, :-1], left[:, -1:] - left[:, :-1]], axis=1)  # (folds, 2, cuts, classes)
    everywhere, totals = sides.sum(axis=0), np.bincount(classes)
    recalls = np.zeros(len(cuts))
    for held, held_totals in zip(sides, left[:, -1], strict=True):
        predicted = ((everywhere - held) / np.maximum(totals - held_totals, 1)).argmax(axis=2, keepdims=True)
        recalls += np.take_along_axis(held / totals, predicted, axis=2).sum(axis=(0, 2))
    return int(cuts[np.argmax(recalls >= recalls.max() - 1e-12)])


def _held_out_gains(interval: Interval, find: CutFinder) -> Floats:
    """For each row, how much a cut learned without its fold lowers its log loss."""
    values, classes, folds = interval
    gains, class_count = np.zeros(len(values)), int(classes.max()) + 1
    for fold in np.flatnonzero(np.bincount(folds)):
        held, training = np.flatnonzero(folds == fold), interval.take(np.flatnonzero(folds != fold))
        if not len(training.values) or (on_left := find(training)) is None:
            continue
        left, totals = (
            np.bincount(each, minlength=class_count)
            for each in (training.classes[:on_left], training.classes)
        )
        # Half a row of each class that the interval has keeps a share from being zero.
        counts = np.stack([left, totals - left, totals]) + 0.5
        logs = np.log(counts / counts[:, np.bincount(classes) > 0].sum(axis=1, keepdims=True))
        edge = cut_between(training.values[on_left - 1], training.values[on_left], "right")
        gains[held] = logs[(values[held] > edge).astype(np.intp), classes[held]] - logs[2, classes[held]]
    return gains
