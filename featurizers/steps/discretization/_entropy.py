"""The cut of lowest class entropy, which `bin_mdlp`, `bin_adaptive` and `threshold` all look for."""

import numpy as np

from ...core.blocks import Ints
from ._runs import Runs


def n_log_n_table(rows: int) -> Ints:
    """n log n for each n up to `rows`, scaled to whole numbers.

    Sums of those are exact in any order, so equal cuts tie however far apart they lie.
    """
    terms = np.arange(rows + 1.0)
    terms[1:] *= np.log2(terms[1:])
    terms *= 2.0**50 / max(terms[-1], 1.0)
    return terms.astype(np.int64)


def entropy(counts: Ints) -> float:
    """In bits."""
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


class EntropyCuts:
    """Finds cuts in intervals of up to `rows` rows."""

    def __init__(self, rows: int) -> None:
        self._terms = n_log_n_table(rows)

    def best(self, runs: Runs) -> int | None:
        """The leftmost cut of lowest weighted entropy, if there is any cut.

        Rows times entropy is n log n less the same term of each class count, and moving a run from the right
        of the cut to the left changes only the terms of its own class.
        """
        if runs.tied.all():
            return None
        term = self._terms.take
        sizes, earlier, later, rows_left = runs.sizes[:-1], runs.earlier[:-1], runs.later[:-1], runs.rows_left
        costs = term(earlier)
        costs -= term(earlier + sizes)
        costs += term(later + sizes)
        costs -= term(later)
        np.cumsum(costs, out=costs)
        costs += term(rows_left)
        costs += term(runs.rows - rows_left)
        costs[runs.tied] = np.iinfo(np.int64).max
        rounding = 4 * (np.count_nonzero(runs.totals) + 1)  # each term of a cost is off by up to one unit
        return int(np.argmax(costs <= costs.min() + rounding))
