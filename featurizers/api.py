"""The library's entry points."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .core.limits import LIBRARY_LIMITS
from .core.notices import emit
from .core.table import Table
from .featurizer import Featurizer
from .formats.datasets.opening import open_training_table, table_opener
from .spec import FitSpec, parse_spec
from .versions.artifact import dump_version


def fit(
    table: Any,
    steps: Sequence[Mapping[str, Any]] | None = None,
    target: str | None = None,
    *,
    datasets: Mapping[str, Any] | None = None,
    **options: Any,
) -> Featurizer:
    """Fit a pipeline on records, a pandas or polars frame, an Arrow table, or a path.

    `options` are the other keys of a fit spec, such as `ignore`, `types` and `seed`. `datasets` holds the
    further tables that steps name, such as `idf_dataset`.

    >>> featurizer = fit([{"x": 2}, {"x": 6}], steps=[{"kind": "standardize"}])
    >>> featurizer.transform([{"x": 2}, {"x": None}, {"x": 5}]).tolist()
    [[-1.0], [nan], [0.5]]
    """
    written = list(steps) if isinstance(steps, tuple) else steps
    spec = parse_spec({**options, "target": target, "steps": written})
    with open_training_table(table, spec) as opened:
        return fit_table(opened, spec, datasets)


def fit_table(
    table: Table,
    spec: FitSpec,
    datasets: Mapping[str, Any] | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> Featurizer:
    """`fit`, for a table that is read and a spec that is parsed."""
    from .fitting.fit import fit_version  # a program that only transforms does not pay for it

    with ExitStack() as stack:
        version = fit_version(table, spec, datasets=table_opener(datasets, stack), progress=progress)
    emit(version.warnings, stacklevel=4)
    return load(dump_version(version, LIBRARY_LIMITS))


def load(source: str | os.PathLike[str] | bytes) -> Featurizer:
    """Open a saved or exported version, from its path or its bytes. No code in it is run: it holds none."""
    return Featurizer(source if isinstance(source, bytes) else Path(source).read_bytes())
