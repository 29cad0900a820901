"""The engine for a dask.distributed cluster whose workers can read the table's files."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ...core.threads import single_threaded
from ...errors import FeaturizerError
from ...statistics import Summary
from ..cache import BlockCache
from ..query import Query
from ..stages import Stage

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # how long a cluster may be without any worker
_POLL_SECONDS = 1
# Chunks in flight for each worker thread: enough to keep it busy, few enough to bound what waits to be merged.
_AHEAD = 3


class ClusterError(FeaturizerError):
    """The Dask cluster cannot do the work."""

    code = "cluster_unavailable"


class DaskEngine:
    """Dask schedules the chunks and redoes those of a lost worker. They are merged here, in their order."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._checked: set[str] | None = None  # the workers whose release is known

    def summaries(self, query: Query[Summary]) -> Iterator[Summary]:
        client = self._client
        with self._reporting():
            threads = client.nthreads()
            if self._checked is None or threads.keys() - self._checked:
                self._check_releases()
                self._checked = set(threads)
            # A task, where scattered data would be lost for good with its worker.
            shared = client.submit(_hold, _Opaque(query), pure=False)
            chunks = iter(query.view.training.chunks())
            ahead = _AHEAD * max(sum(threads.values()), 1)
            running: deque[Any] = deque()
            while True:
                more = islice(chunks, ahead - len(running))
                running.extend(client.submit(_summarize, shared, *chunk, pure=False) for chunk in more)
                if not running:
                    return
                yield self._result(running.popleft())

    def release(self, operations: Collection[Stage]) -> None:
        """Workers keep no chunks."""

    def _check_releases(self) -> None:
        """The scheduler unpickles tasks too, and another release might compute something else."""
        found = self._client.get_versions(packages=["featurizers"])
        ours = found["client"]["packages"]["featurizers"]
        workers = {f"worker at {address}": each for address, each in found["workers"].items()}
        for name, each in {"scheduler": found["scheduler"], **workers}.items():
            if (theirs := each["packages"]["featurizers"]) != ours:
                raise ClusterError(
                    f"The Dask {name} has {f'Featurizers {theirs}' if theirs else 'no Featurizers'}. Install "
                    f"release {ours} on the scheduler and on every worker, and restart them."
                )

    def _result(self, future: Any) -> Any:
        waited_alone = 0
        while waited_alone < WORKER_SECONDS:
            try:
                return future.result(timeout=_POLL_SECONDS).value
            except TimeoutError:
                waited_alone = 0 if self._client.nthreads() else waited_alone + _POLL_SECONDS
        raise ClusterError(f"The Dask cluster has had no workers for {WORKER_SECONDS} seconds. Start some.")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                "Dask workers died again and again on one chunk. Give them more memory."
            ) from error
        except (FileNotFoundError, ModuleNotFoundError) as error:
            raise ClusterError(
                f"A Dask worker cannot do the work ({error}). Workers need this release of Featurizers, and "
                "the data folder at the same path."
            ) from error
        except (OSError, CancelledError) as error:
            raise ClusterError(
                f"The connection to the Dask cluster was lost ({error}). Fit again."
            ) from error
        except RuntimeError as error:
            if "deserialization" not in str(error):  # Dask has no class for it
                raise
            raise ClusterError(
                f"The Dask scheduler cannot read the work ({error.__cause__ or 'see its log'}). It needs the same "
                "releases of Python, Featurizers and Dask as this process."
            ) from error


@contextmanager
def dask_engine(address: str) -> Iterator[DaskEngine]:
    """Connect to the scheduler at `address`. It unpickles what it is sent, so the cluster must be trusted."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ClusterError("Dask is not installed. Install Featurizers with its `dask` extra.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"The Dask scheduler at {address} cannot be reached. Start it, or correct the setting dask_scheduler."
        ) from error
    with client:
        yield DaskEngine(client)


class _Opaque:
    """Keeps Dask from searching a value for futures, which rebuilds dataclasses and named tuples."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _hold(query: _Opaque) -> _Opaque:
    return query


def _summarize(query: _Opaque, start: int, stop: int) -> _Opaque:
    with single_threaded():
        return _Opaque(query.value.summarize((start, stop), BlockCache(0)))
