"""What can be learned from a chunk of rows and merged. Engines run these; steps ask `Data` for them."""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ..core.blocks import Block, Floats, Ints, Rows, take_rows

Summary = TypeVar("Summary")


class Batch(NamedTuple):
    """Some training rows, as a statistic sees them."""

    values: Block
    rows: Ints  # their numbers in the table
    classes: Ints  # positions in `Data.labels`; -1 unless the step is supervised and there are classes
    target: Floats  # NaN unless the step is supervised and the target is numeric

    @classmethod
    def unlabelled(cls, values: Block, rows: Ints) -> "Batch":
        return cls(values, rows, np.broadcast_to(np.intp(-1), len(rows)), np.broadcast_to(np.nan, len(rows)))

    def take(self, rows: Rows) -> "Batch":
        return Batch(take_rows(self.values, rows), self.rows[rows], self.classes[rows], self.target[rows])


class Statistic(Protocol[Summary]):
    """A reduction over rows. It and its summaries must pickle, as they travel to and from Dask workers.

    Every engine merges the same chunks from first to last, so all of them give the same bits.
    """

    def summarize(self, batch: Batch) -> Summary:
        """The summary of one batch, which may have no rows."""

    def merge(self, earlier: Summary, later: Summary) -> Summary:
        """The summary of both. It may reuse `earlier`."""
