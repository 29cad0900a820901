"""The library's entry points."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .errors import InvalidSpec
from .featurizer import Featurizer
from .formats.options import DEFAULT_OPTIONS, ReadOptions
from .limits import LIBRARY_LIMITS, MIB
from .notices import emit
from .spec import FitSpec, parse_spec
from .storage.artifact import dump_version
from .table import Table

_MAX_FILE_IN_MEMORY = 8 * MIB  # on disk, where it may be compressed many times over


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
    from .pipeline.fitting import fit_version  # a program that only transforms does not pay for it

    with ExitStack() as stack:
        version = fit_version(table, spec, datasets=table_opener(datasets, stack), progress=progress)
    emit(version.warnings, stacklevel=4)
    return load(dump_version(version, LIBRARY_LIMITS))


def table_opener(datasets: Mapping[str, Any] | None, stack: ExitStack) -> Callable[[str], Table]:
    """Opens the further tables that steps name. They stay open as long as `stack` does."""

    def open_named(name: str) -> Table:
        if datasets is None or name not in datasets:
            raise InvalidSpec(f"The table {name!r} was not given. Pass it in `datasets`, under that name.")
        return stack.enter_context(open_training_table(datasets[name]))

    return open_named


def load(source: str | os.PathLike[str] | bytes) -> Featurizer:
    """Open a saved or exported version, from its path or its bytes. No code in it is run: it holds none."""
    return Featurizer(source if isinstance(source, bytes) else Path(source).read_bytes())


@contextmanager
def open_training_table(
    source: Any, options: ReadOptions = DEFAULT_OPTIONS, progress: Callable[..., None] | None = None
) -> Iterator[Table]:
    """Any source of `fit` as a table. A folder or a large file is streamed through a temporary dataset."""
    from .formats.training import read_table

    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is None or not (path.is_dir() or (path.is_file() and path.stat().st_size > _MAX_FILE_IN_MEMORY)):
        yield read_table(source, options, LIBRARY_LIMITS)
        return
    from .formats.dataset import store_dataset

    with TemporaryDirectory(prefix="featurizers-") as folder:
        yield store_dataset(path, Path(folder) / "dataset", options, LIBRARY_LIMITS, progress=progress)
