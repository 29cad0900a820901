"""The target column: its task, its classes, and which rows the supervised steps may see."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.blocks import Block, Bools, Floats, Ints
from ..core.labels import numbers_as_strings
from ..core.table import Input
from ..numerics.edges import compile_binner
from ..statistics.sample import row_draws

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    labels: list[str]  # empty for regression without `target_bins`
    edges: list[float] | None = None  # the cuts that make classes of a regression target
    # With `supervised_share`: for each class, the draw below which a row goes to the supervised steps.
    share_below: list[float] | None = None

    def read(self, block: Block, column: Input) -> tuple[Ints, Floats, Bools]:
        """Each row's class (or -1), its number (or NaN), and whether it has a label."""
        if column.form == "strings":
            strings, values = block[0], np.full(len(block[0]), np.nan)
        else:
            values = block[0]
            if self.task == "regression":
                labelled = values == values
                if self.edges is None:
                    return np.full(len(values), -1), values, labelled
                bins = compile_binner([np.array(self.edges)], "left")(block)[0].astype(np.intp)
                return np.where(labelled, bins, -1), values, labelled
            strings = numbers_as_strings(values, column.boolean_labels)
        classes = strings.look_up({label: index for index, label in enumerate(self.labels)}, -1)
        return classes, values, classes >= 0

    def in_share(self, rows: Ints, classes: Ints, seed: int) -> Bools:
        """Which labelled rows are set aside for the supervised steps."""
        assert self.share_below is not None
        return share_draws(rows, seed) < np.array(self.share_below)[np.maximum(classes, 0)]


def share_draws(rows: Ints, seed: int) -> Floats:
    """Draws apart from those that choose samples, or a sample would lie wholly inside the share."""
    return row_draws(rows, seed + (1 << 64))
