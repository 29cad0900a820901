from typing import Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Ints
from ...errors import FitError
from ...numerics.edges import compile_binner
from ...statistics import Batch
from ...training.data import Data
from ._consistency import Cases, consistent_subset
from ._levels import Bins, Levels, learn_levels
from ._selector import ScoringSelector, Selection, require_two_classes


class SelectConsistency(ScoringSelector):
    """Keep a few features that together tell the classes apart as well as all of them do.

    This is consistency-based selection (CBF). Among rows that agree on every chosen feature, those outside the
    commonest class are conflicts. Each round adds the feature that ends most conflicts, until there are no more
    than all the features leave. Then those that have become needless are taken out. The search is greedy, so a
    smaller set may exist. A score is the share of rows that would be conflicts without that feature.

    Levels are those of `select_information_gain`. Beyond `max_rows`, the rows are a seeded sample.

    >>> rows = [{"a": n % 2, "copy": n % 2, "b": n // 2, "y": n in (1, 2)} for n in range(4)]
    >>> fit(rows, steps=[{"kind": "select_consistency"}], target="y").feature_names
    ['a', 'b']
    """

    kind: Literal["select_consistency"] = "select_consistency"
    tolerance: float = Field(
        default=0.0, ge=0, lt=1, description="Allow this share of the rows as further conflicts."
    )
    max_features: int | None = Field(default=None, ge=1, description="Stop the search at this many features.")
    bins: Bins = 10
    max_rows: int = Field(default=20_000, ge=2, le=1_000_000, description="Rows on which to count conflicts.")

    example = {"kind": "select_consistency", "columns": ["age", "income", "visits", "member", "signal"]}

    def fit(self, data: Data) -> Selection:
        levels = learn_levels(data, self.bins)
        sample = data.sample(self.max_rows)
        require_two_classes(np.bincount(sample.classes), data)
        chosen, scores = consistent_subset(_cases(sample, levels), self.tolerance, self.max_features)
        if not chosen:
            raise FitError(
                "These features tell the classes apart no better than always guessing the largest does. "
                "Give the step other columns, more `bins`, or a lower `tolerance`.",
                code="empty_selection",
            )
        return Selection(scores, np.array(chosen))


def _cases(sample: Batch, levels: Levels) -> Cases:
    from scipy.sparse import csc_array

    block = sample.values
    table = csc_array(block.T if isinstance(block, np.ndarray) else block)
    occurring = table[:, levels.occurring].tocoo()
    occurs = np.abs(occurring.data) > 0
    entries: list[tuple[Ints, Ints, Ints]] = [
        (occurring.row[occurs], levels.occurring[occurring.col[occurs]], np.ones(occurs.sum(), dtype=np.intp))
    ]
    for position, edges in zip(levels.binned.tolist(), levels.edges, strict=True):
        values = table[:, position : position + 1].toarray().T
        bins = np.where(values == values, compile_binner([edges], "left")(values), np.intp(len(edges) + 1))[0]
        rows = np.flatnonzero(bins)
        entries.append((rows, np.full(len(rows), position), bins[rows]))
    rows, features, found = map(np.concatenate, zip(*entries, strict=True))
    order = np.argsort(features, kind="stable")
    return Cases(sample.classes, rows[order], features[order], found[order], table.shape[1])
