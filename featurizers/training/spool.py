"""A dense sample in a temporary file. It comes in by rows and goes out by features, so one pass serves them all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np

from ..statistics import Batch

_MOST_BYTES = 8 << 30
_CELL_BYTES = 8


def spool_cells() -> int:
    """How many values a spool may hold here. It leaves most of the disk free."""
    try:
        return min(shutil.disk_usage(tempfile.gettempdir()).free // 4, _MOST_BYTES) // _CELL_BYTES
    except OSError:  # there is no folder to write to
        return 0


def by_features(chunks: Iterable[Batch], width: int, together: int) -> Iterator[list[Batch]]:
    """All the chunks with only their first `together` features, then with the next, and so on."""
    with tempfile.TemporaryFile(prefix="featurizers-") as file:
        written = []
        for chunk in chunks:
            written.append((file.tell(), chunk._replace(values=None)))
            file.write(np.ascontiguousarray(chunk.values).reshape(-1).data)

        def read(offset: int, chunk: Batch, first: int) -> Batch:
            features, rows = min(together, width - first), len(chunk.rows)
            file.seek(offset + first * rows * _CELL_BYTES)
            values = np.frombuffer(file.read(features * rows * _CELL_BYTES))
            return chunk._replace(values=values.reshape(features, rows))

        for first in range(0, width, together):
            yield [read(offset, chunk, first) for offset, chunk in written]
