import heapq
import math
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...training.data import Data
from ._binning import MAX_BINS
from ._entropy import EntropyCuts
from ._runs import SortedColumn
from ._supervised import SupervisedBinning


class BinAdaptive(SupervisedBinning):
    """The adaptive quantizer: cut from the top down, for as long as cutting helps to predict held-out rows.

    An interval's candidate is its cut of lowest class entropy. It is scored by cross-validating a one-cut
    classifier: each fold's cut and class shares are learned from the other folds, and its log loss is compared
    with that of no cut. The interval that gains most is cut first. A gain within one standard error of zero
    does not count. Folds follow the seed, and not the order of the rows.

    >>> table = {"x": list(range(40)), "y": ["a"] * 20 + ["b"] * 20}
    >>> featurizer = fit(table, steps=[{"kind": "bin_adaptive"}], target="y")
    >>> featurizer.parameters["steps"][0]["columns"]["x"]["edges"]
    [19.5]
    """

    kind: Literal["bin_adaptive"] = "bin_adaptive"
    max_bins: int = Field(default=10, ge=1, le=MAX_BINS, description="How many bins, at most.")
    folds: int = Field(default=5, ge=2, le=20, description="Folds of the cross-validation.")

    example = {"kind": "bin_adaptive", "columns": ["age", "visits"], "max_bins": 4}

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        rows = len(column.values)
        finder = EntropyCuts(rows)
        folds = np.random.default_rng(data.seed).permutation(rows) % self.folds
        offers: list[tuple[float, int, int]] = []

        def offer(start: int, stop: int) -> None:
            part = slice(start, stop)
            gains = _held_out_gains(column.values[part], column.classes[part], folds[part], finder)
            if gains.sum() > gains.std() * math.sqrt(len(gains)):
                heapq.heappush(offers, (-gains.sum(), start, stop))

        offer(0, rows)
        edges: list[float] = []
        while offers and len(edges) + 1 < self.max_bins:
            _, start, stop = heapq.heappop(offers)
            part = SortedColumn.of(column.values[start:stop], column.classes[start:stop], len(column.totals))
            runs = part.runs(join_pure=True)
            cut = finder.best(runs)
            assert cut is not None  # a fold found one among some of these rows
            edges.append(runs.edge(cut, self.closed))
            middle = start + int(runs.bounds[cut + 1])
            offer(start, middle)
            offer(middle, stop)
        return edges


def _held_out_gains(values: Floats, classes: Ints, folds: Ints, finder: EntropyCuts) -> Floats:
    """For each row, how much a cut learned without its fold lowers its log loss."""
    gains, class_count = np.zeros(len(values)), int(classes.max()) + 1
    for fold in np.flatnonzero(np.bincount(folds)):
        held, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if not len(others):
            continue
        training = SortedColumn.of(values[others], classes[others], class_count)
        runs = training.runs(join_pure=True)
        if (cut := finder.best(runs)) is None:
            continue
        left = np.bincount(training.classes[: runs.bounds[cut + 1]], minlength=class_count)
        # Half a row of each class that the interval has keeps a share from being zero.
        counts = np.stack([left, training.totals - left, training.totals]) + 0.5
        logs = np.log(counts / counts[:, np.bincount(classes) > 0].sum(axis=1, keepdims=True))
        sides = (values[held] > runs.edge(cut, "right")).astype(np.intp)
        gains[held] = logs[sides, classes[held]] - logs[2, classes[held]]
    return gains
