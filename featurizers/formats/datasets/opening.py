"""Opens whatever a library user passes as a training table."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.limits import LIBRARY_LIMITS, MIB
from ...core.table import Table
from ...errors import InvalidSpec
from ..options import DEFAULT_OPTIONS, ReadOptions
from ..sources.elsewhere import is_elsewhere, local_copy

_MAX_FILE_IN_MEMORY = 8 * MIB  # on disk, where it may be compressed many times over


@contextmanager
def open_training_table(
    source: Any, options: ReadOptions = DEFAULT_OPTIONS, progress: Callable[..., None] | None = None
) -> Iterator[Table]:
    """Any source of `fit` as a table. A folder or a large file is streamed through a temporary dataset."""
    from .in_memory import read_table

    if is_elsewhere(source):
        with local_copy(source) as copy, open_training_table(copy, options, progress) as table:
            yield table
        return
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is None or not (path.is_dir() or (path.is_file() and path.stat().st_size > _MAX_FILE_IN_MEMORY)):
        yield read_table(source, options, LIBRARY_LIMITS)
        return
    from .dataset import store_dataset

    with TemporaryDirectory(prefix="featurizers-") as folder:
        yield store_dataset(path, Path(folder) / "dataset", options, LIBRARY_LIMITS, progress=progress)


def table_opener(datasets: Mapping[str, Any] | None, stack: ExitStack) -> Callable[[str], Table]:
    """Opens the further tables that steps name. They stay open as long as `stack` does."""

    def open_named(name: str) -> Table:
        if datasets is None or name not in datasets:
            raise InvalidSpec(f"The table {name!r} was not given. Pass it in `datasets`, under that name.")
        return stack.enter_context(open_training_table(datasets[name]))

    return open_named
