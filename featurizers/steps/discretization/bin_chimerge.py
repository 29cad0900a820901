from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Ints
from ...errors import FitError
from ...numerics.edges import cut_between
from ...training.data import Data
from ._merging import surviving_cuts
from ._runs import SortedColumn
from ._supervised import SupervisedBinning

_MOST_CELLS = 1 << 25  # distinct values times classes


class BinChimerge(SupervisedBinning):
    """Merge neighbouring bins until each differs significantly from the next: Kerber's ChiMerge.

    It starts from one bin for each distinct value. The pair with the lowest χ², the leftmost of equal ones, is
    merged while that χ² is at most the 1 - `alpha` quantile with one degree of freedom fewer than there are
    classes, and then until `max_bins` remain. The test alone leaves many bins on a long column, hence that cap.

    >>> table = {"x": [1, 2, 3, 4, 5, 6], "y": ["a", "a", "a", "b", "b", "b"]}
    >>> featurizer = fit(table, steps=[{"kind": "bin_chimerge"}], target="y")
    >>> featurizer.parameters["steps"][0]["columns"]["x"]["class_counts"]
    [[3, 0], [0, 3]]
    """

    kind: Literal["bin_chimerge"] = "bin_chimerge"
    alpha: float = Field(default=0.05, gt=0, lt=1, description="The significance level. Lower merges more.")
    max_bins: int | None = Field(default=20, ge=1, description="How many bins, at most. Null sets no limit.")
    variant: Literal["kerber", "r"] = Field(
        default="kerber",
        description="`kerber` divides each term by at least 0.5. `r` adds 0.0001 to every count, as R's "
        "discretization package does.",
    )

    example = {"kind": "bin_chimerge", "columns": ["age", "visits"], "max_bins": 6}

    def find_cuts(self, column: SortedColumn, data: Data) -> list[float]:
        from scipy.special import chdtri

        classes = len(column.totals)
        starts, counts = _first_intervals(column, join_alike=self.variant == "kerber")
        critical = float(chdtri(max(classes - 1, 1), self.alpha))
        most = self.max_bins or len(starts)
        cuts = starts[surviving_cuts(counts, self.variant == "r", critical, most, data.report_progress)]
        return list(cut_between(column.values[cuts - 1], column.values[cuts], self.closed))


def _first_intervals(column: SortedColumn, join_alike: bool) -> tuple[Ints, Ints]:
    """Each interval's first row and class counts."""
    new_value = np.concatenate([[True], column.values[1:] != column.values[:-1]])
    starts, classes = np.flatnonzero(new_value), len(column.totals)
    if len(starts) * classes > _MOST_CELLS:
        raise FitError(
            f"A column has {len(starts):,} distinct values, too many to merge with {classes:,} classes. Put "
            "round before this step, lower `sample_rows`, or use bin_mdlp."
        )
    cells = (np.cumsum(new_value) - 1) * classes + column.classes
    counts = np.bincount(cells, minlength=len(starts) * classes).reshape(-1, classes)
    if not join_alike:
        return starts, counts
    # Neighbours with the same class shares have a χ² of 0 and keep those shares, so all of them merge first.
    sizes = np.diff(starts, append=len(new_value))[:, None]
    differs = (counts[1:] * sizes[:-1] != counts[:-1] * sizes[1:]).any(axis=1)
    firsts = np.flatnonzero(np.concatenate([[True], differs]))
    return starts[firsts], np.add.reduceat(counts, firsts)
