"""The library's entry points."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .featurizer import Featurizer, fit_table
from .formats.datasets.opening import open_training_table
from .spec import Preset, parse_spec


def fit(
    table: Any,
    steps: Sequence[Mapping[str, Any]] | None = None,
    target: str | None = None,
    *,
    preset: Preset | None = None,
    datasets: Mapping[str, Any] | None = None,
    **options: Any,
) -> Featurizer:
    """Fit a pipeline on records, a pandas or polars frame, an Arrow table, or a path.

    Without `steps`, `preset` chooses them from the data: "linear", "trees", or by default "basic".
    `options` are the other keys of a fit spec, such as `ignore`, `types` and `seed`. `datasets` holds the
    further tables that steps name, such as `idf_dataset`.

    >>> featurizer = fit([{"x": 2}, {"x": 6}], steps=[{"kind": "standardize"}])
    >>> featurizer.transform([{"x": 2}, {"x": None}, {"x": 5}]).tolist()
    [[-1.0], [nan], [0.5]]
    """
    written = list(steps) if isinstance(steps, tuple) else steps
    spec = parse_spec({**options, "target": target, "steps": written, "preset": preset})
    with open_training_table(table, spec) as opened:
        return fit_table(opened, spec, datasets)


def load(source: str | os.PathLike[str] | bytes) -> Featurizer:
    """Open a saved or exported version, from its path or its bytes. No code in it is run: it holds none."""
    return Featurizer(source if isinstance(source, bytes) else Path(source).read_bytes())
