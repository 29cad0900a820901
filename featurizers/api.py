"""The library's entry points."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import InvalidSpec
from .featurizer import Featurizer
from .limits import LIBRARY_LIMITS
from .notices import emit
from .spec import parse_spec
from .storage.artifact import dump_version
from .table import Table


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
    # A program that only loads and transforms does not pay for these imports.
    from .formats.training import read_table
    from .pipeline.fitting import fit_version

    def open_other(name: str) -> Table:
        if datasets is None or name not in datasets:
            raise InvalidSpec(f"The table {name!r} was not given. Pass it as datasets={{{name!r}: table}}.")
        return read_table(datasets[name], limits=LIBRARY_LIMITS)

    spec = parse_spec(
        {**options, "target": target, "steps": list(steps) if isinstance(steps, tuple) else steps}
    )
    version = fit_version(read_table(table, spec, LIBRARY_LIMITS), spec, datasets=open_other)
    emit(version.warnings)
    return load(dump_version(version, LIBRARY_LIMITS))


def load(source: str | os.PathLike[str] | bytes) -> Featurizer:
    """Open a saved or exported version, from its path or its bytes. No code in it is run: it holds none."""
    return Featurizer(source if isinstance(source, bytes) else Path(source).read_bytes())
