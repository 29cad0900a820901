"""Starts servers on loopback, and measures the CPU time and memory of their processes."""

import http.client
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parent.parent
JSON = {"Content-Type": "application/json"}
_START_SECONDS = 120


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def cpu_clock(pid: int) -> Callable[[], float]:
    """The CPU time of a process and of the children that it has now."""
    processes = family(pid)
    if sys.platform == "linux":  # its clock for each process is finer than the ticks that psutil reads
        return lambda: sum(time.clock_gettime(~each.pid << 3 | 2) for each in processes)
    return lambda: sum(sum(each.cpu_times()[:2]) for each in processes)


def memory(pid: int) -> int:
    """The resident bytes of a process and its children."""
    total = 0
    for each in family(pid):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total


@contextmanager
def peak_memory(pid: int) -> Iterator[list[int]]:
    """Samples `memory` every 20 ms. The list's one item is the highest so far."""
    peak, done = [memory(pid)], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], memory(pid))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


@dataclass
class Server:
    pid: int
    port: int
    headers: Mapping[str, str]

    def __post_init__(self) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=3600, blocksize=1 << 20)
        self._last_used = 0.0

    def send(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] = JSON) -> Any:
        """The open response, which must be a success."""
        if time.monotonic() - self._last_used > 2:  # the server may have closed an idle connection
            self._connection.close()
        self._connection.request(method, path, body, {**self.headers, **headers})
        response = self._connection.getresponse()
        self._last_used = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} gave {response.status}: {response.read()[:500]!r}")
        return response

    def post(self, path: str, body: Any, headers: Mapping[str, str] = JSON) -> bytes:
        return self.send("POST", path, body, headers).read()

    def upload(self, body: Any) -> str:
        return json.loads(self.post("/v1/datasets", body, {}))["id"]

    def fit(self, name: str, **spec: Any) -> dict[str, Any]:
        return json.loads(self.post(f"/v1/featurizers/{name}/fit", json.dumps(spec).encode()))

    def another_connection(self) -> "Server":
        return Server(self.pid, self.port, self.headers)


@contextmanager
def started(command: Sequence[Any], **options: Any) -> Iterator[subprocess.Popen]:
    process = subprocess.Popen([str(each) for each in command], cwd=ROOT, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def serving(
    command: Sequence[Any], port: int, ready: str, headers: Mapping[str, str] | None = None
) -> Iterator[Server]:
    with tempfile.TemporaryFile() as log, started(command, stdout=log, stderr=log) as process:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            server = Server(process.pid, port, headers or {})
            with suppress(OSError, RuntimeError):
                server.send("GET", ready).read()
                break
            if process.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise RuntimeError(f"{command} did not start:\n{log.read()[-2000:].decode(errors='replace')}")
            time.sleep(0.2)
        yield server


@contextmanager
def our_service(*flags: str) -> Iterator[Server]:
    """The service as shipped, with a key, on a fresh data folder."""
    with tempfile.TemporaryDirectory() as folder:
        program, port = [sys.executable, "-m", "featurizers_server"], free_port()
        create = [*program, "keys", "create", "benchmark", "--scope", "write", "--data-dir", folder]
        key = subprocess.run(create, check=True, capture_output=True, text=True).stdout.strip()
        command = [*program, "serve", "--port", port, "--data-dir", folder, *flags]
        with serving(command, port, "/readyz", {"Authorization": f"Bearer {key}"}) as server:
            yield server


def peer_python(name: str) -> Path:
    """The interpreter of a peer's own environment, which is made on first use."""
    folder, requirements = ROOT / f".venv-{name}", ROOT / "benchmarks" / "peers" / f"{name}.txt"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin" / "python", "-m", "pip", "install", "-q", "-r", requirements], check=True
        )
        (folder / "installed").touch()
    return folder / "bin" / "python"
