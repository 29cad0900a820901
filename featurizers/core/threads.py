"""Keeps learned values the same in every process: BLAS and OpenMP round differently with more threads."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any


def single_threaded() -> AbstractContextManager[Any]:
    """Limit the native libraries that are loaded by now. Enter it again after importing scikit-learn."""
    limiter: AbstractContextManager[Any] = _controller(len(sys.modules)).limit(limits=1)
    return limiter


@lru_cache(maxsize=1)
def _controller(_modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
