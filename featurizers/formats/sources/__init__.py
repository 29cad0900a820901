"""Where raw columns come from: objects in memory, and files of each format."""

import os
from pathlib import Path
from typing import Any

from .base import Context, DatasetReference, Source
from .elsewhere import is_elsewhere, open_elsewhere
from .memory import open_object

__all__ = ["Context", "DatasetReference", "Source", "open_source"]


def open_source(source: Any, context: Context) -> Source:
    if is_elsewhere(source):
        return open_elsewhere(source, context)
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        from .files import open_file

        return open_file(Path(source) if isinstance(source, str | os.PathLike) else bytes(source), context)
    return open_object(source, context)
