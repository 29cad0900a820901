"""Works out the target of a fit from the spec and the data."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.labels import BOOLEAN_LABELS, number_label, sort_labels
from ..core.table import Input
from ..errors import FitError, InvalidSpec
from ..numerics.edges import quantile_edges
from ..spec import FitSpec
from ..statistics.counts import FewValuesOf
from ..training.data import Data
from ..training.target import Target, Task, share_draws

MAX_NUMERIC_CLASSES = 20


def learn_target(spec: FitSpec, column: Input, data: Data, labelled: Callable[[Target], Data]) -> Target:
    """`data` holds the target column; `labelled` gives the labelled rows under a given target."""
    if column.type == "vector":
        raise InvalidSpec(f"The target {column.name!r} is a vector. It must be a number or a category.")
    task = spec.task or _infer_task(column, data)
    if task == "classification":
        if spec.target_bins is not None:
            raise InvalidSpec(
                f"`target_bins` makes classes of a regression target, and {column.name!r} has classes already. "
                "Remove it, or set `task` to regression."
            )
        counts = data.value_counts()[0]
        spelled = dict(zip(BOOLEAN_LABELS, column.words or (), strict=False))
        labels = sort_labels(spelled.get(label, label) for label in counts if label is not None)
        target = Target(column.name, task, labels)
    elif column.form != "dense":
        raise InvalidSpec(f"`task` is regression, but the target {column.name!r} does not hold numbers.")
    elif spec.target_bins is None:
        data.ranges()
        target = Target(column.name, task, [])
    else:
        edges = quantile_edges(next(data.sorted_columns()), spec.target_bins).tolist()
        target = Target(column.name, task, _interval_labels(edges), edges)
    if spec.supervised_share is None:
        return target
    return replace(target, share_below=_share_thresholds(spec.supervised_share, target, labelled(target)))


def _infer_task(column: Input, data: Data) -> Task:
    if column.form == "dense" and len(data.compute(FewValuesOf(MAX_NUMERIC_CLASSES))) > MAX_NUMERIC_CLASSES:
        return "regression"
    return "classification"


def _interval_labels(edges: list[float]) -> list[str]:
    bounds = ["-inf", *map(number_label, edges), "inf"]
    return [f"[{low}, {high})" for low, high in itertools.pairwise(bounds)]


def _share_thresholds(share: float, target: Target, data: Data) -> list[float]:
    """The draw that parts each class in the asked proportion: exactly, unless the rows had to be sampled."""
    sample = data.sample()
    draws, strata = share_draws(sample.rows, data.seed), np.maximum(sample.classes, 0)
    order = np.lexsort((draws, strata))
    sizes = np.bincount(strata, minlength=max(len(target.labels), 1))
    if len(sample.rows) == data.rows and sizes.min() < 2:
        which = f"class {target.labels[int(sizes.argmin())]!r}" if target.labels else "the table"
        raise FitError(
            f"`supervised_share` needs two labelled rows or more in each class, and {which} has fewer. "
            "Add rows, or remove `supervised_share`."
        )
    taken = np.clip(np.rint(sizes * share), 1, sizes - 1).astype(np.intp)
    first_left_out = np.clip(np.cumsum(sizes) - sizes + taken, 0, len(order) - 1)
    thresholds: list[float] = np.where(sizes >= 2, draws[order[first_left_out]], share).tolist()
    return thresholds
