"""`featurizers serve` and `featurizers worker`: the processes, and how they start and stop."""

import errno
import os
import resource
import shutil
import signal
import socket
import tempfile
import threading
from contextlib import ExitStack, suppress
from functools import partial
from ipaddress import ip_address
from math import ceil
from pathlib import Path
from time import monotonic, sleep

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from ..base.logs import configure_logs, event
from ..base.problems import CannotStart
from ..base.processes import when_parent_dies
from ..base.settings import Settings
from ..db.database import Database
from ..db.keys import list_keys
from ..db.migrate import open_database
from ..jobs.worker import Worker
from ..state.housekeeping import start_housekeeping
from .protocol import HttpProtocol

_PORT_WAIT_SECONDS = 2  # for the children of a server that was just killed
_DRAIN_SECONDS = 5
_OPEN_FILES = 1 << 16
_ACCEPTS_A_TURN = 8


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        """The port must close with the last worker's copy of it, or it takes connections that nobody accepts."""
        super().terminate_all()
        for listener in self.sockets:
            listener.close()


def serve(settings: Settings) -> None:
    configure_logs(settings)
    database = open_database(settings)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(*_address(settings, database)))
        # The event loop accepts one connection a turn from each, and its turns are long beside large work.
        listeners = [listener, *(stack.enter_context(listener.dup()) for _ in range(_ACCEPTS_A_TURN - 1))]
        stopping = _on_signals()
        _allow_many_connections()
        start_housekeeping(settings, database)
        job_queued = threading.Event()
        if not settings.no_fit_worker:
            worker = Worker(settings, database, job_queued)
            worker.start()
            stack.callback(worker.stop, 0)  # requests that wait for a job have had their time by then
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        event("serving", url=url, docs=f"{url}/docs", database=str(database), workers=settings.workers)
        drain = settings.drain_seconds
        if drain is None:  # nothing routes traffic to loopback, and a developer's Ctrl-C should not wait
            drain = 0 if ip_address(host).is_loopback else _DRAIN_SECONDS
        if settings.workers == 1:
            config = _config(settings, drain, partial(_application, settings, None, job_queued))
            config.load()
            if not stopping.is_set():
                uvicorn.Server(config).run(listeners)
        else:
            metrics = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="featurizers-metrics-")))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics)  # read as each process imports the library
            config = _config(settings, drain, partial(_application, settings, metrics, None))
            _Workers(config, listeners).run()
    event("stopped")


def work(settings: Settings) -> None:
    configure_logs(settings)
    database = open_database(settings)
    stopping, worker = _on_signals(), Worker(settings, database)
    start_housekeeping(settings, database)
    worker.start()
    event("waiting for jobs", database=str(database), concurrent_jobs=settings.concurrent_jobs)
    stopping.wait()
    worker.stop(settings.shutdown_seconds)
    event("stopped")


def _application(settings: Settings, metrics: Path | None, job_queued: threading.Event | None) -> ASGIApp:
    """Runs in each serving process."""
    if metrics is not None:

        def leave() -> None:
            shutil.rmtree(metrics, ignore_errors=True)
            os._exit(1)

        when_parent_dies(leave)
        configure_logs(settings)
    from .application import create_app

    return create_app(settings, metrics, job_queued)


def _config(settings: Settings, drain_seconds: float, factory: partial[ASGIApp]) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=settings.workers,
        lifespan="on",
        http=HttpProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_lame_duck=ceil(drain_seconds),
        timeout_graceful_shutdown=round(settings.shutdown_seconds),
        timeout_worker_healthcheck=120,  # decoding one large body can hold the interpreter for seconds
    )


def _allow_many_connections() -> None:
    """Under the usual limit of 1,024 open files, that many idle clients would shut out all others."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS may allow fewer than its hard limit says
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


def _on_signals() -> threading.Event:
    """uvicorn raises the signal again once it has drained, and the default handler would skip our clean-up."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def _address(settings: Settings, database: Database) -> tuple[str, int]:
    """Where to listen, if that is safe."""
    try:
        host = settings.host if ":" in settings.host else socket.gethostbyname(settings.host)
        on_loopback = ip_address(host).is_loopback
    except (OSError, ValueError):
        raise CannotStart(f"The host {settings.host!r} is not an address. Set --host.") from None
    with database.reading() as connection:
        if not (on_loopback or settings.no_auth or settings.api_key or list_keys(connection)):
            raise CannotStart(
                f"Without a key, anyone who reaches {host} could read and change everything. Set "
                "FEATURIZERS_API_KEY, run `featurizers keys create NAME --scope write`, or pass --no-auth."
            )
    return host, settings.port


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = monotonic() + _PORT_WAIT_SECONDS
    while True:
        try:
            return socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or monotonic() > deadline:
                reason = os.strerror(error.errno or 0)
                raise CannotStart(
                    f"Cannot listen on {host}:{port}: {reason}. Set --host or --port."
                ) from None
            sleep(0.05)
