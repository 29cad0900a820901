"""Child processes that do not outlive their parent."""

import multiprocessing
import threading
from collections.abc import Callable


def when_parent_dies(end: Callable[[], object]) -> None:
    """Call `end` once the pipe from the parent closes, as it does even after kill -9."""
    parent = multiprocessing.parent_process()
    if parent is not None:

        def watch() -> None:
            parent.join()
            end()

        threading.Thread(target=watch, name="parent-watch", daemon=True).start()
