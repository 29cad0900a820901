"""Real `featurizers` processes on loopback.

With FEATURIZERS_TEST_POSTGRES set to an administrator's URL, each server gets a fresh database there.
"""

import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
from sqlalchemy import make_url

COMMAND = [sys.executable, "-m", "featurizers_server"]
EXAMPLES = Path(__file__).parents[2] / "examples"
POSTGRES = os.environ.get("FEATURIZERS_TEST_POSTGRES")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def unique(prefix="f"):
    """A featurizer name that no other test on a shared server has."""
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


def wait_for(condition, seconds=60, pause=0.03):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def _administer(statement):
    import psycopg

    with psycopg.connect(POSTGRES, autocommit=True) as connection:
        connection.execute(statement)


class Server:
    """`with Server(tmp_path, "--workers", "2", env={...}) as server: server.http.get("/healthz")`.

    `folder` gets the log and the data folder. For a replica, pass `env=first.storage`. With
    `command="worker"` it is a `featurizers worker`.
    """

    def __init__(self, folder, *flags, env=None, command="serve"):
        self.folder, self.flags, self.command = Path(folder), [str(flag) for flag in flags], command
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.process = self._own_database = None
        self._log = self.folder / f"{command}-{self.port}.log"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("FEATURIZERS_")}
        self.env |= {"FEATURIZERS_DATA_DIR": str(self.folder / "data"), **(env or {})}
        if POSTGRES and "FEATURIZERS_DATABASE_URL" not in self.env:
            self._own_database = f"test_{uuid.uuid4().hex}"
            _administer(f"CREATE DATABASE {self._own_database}")
            url = make_url(POSTGRES).set(database=self._own_database)
            self.env["FEATURIZERS_DATABASE_URL"] = url.render_as_string(hide_password=False)
        self.data_dir = Path(self.env["FEATURIZERS_DATA_DIR"])
        self.database_url = (
            self.env.get("FEATURIZERS_DATABASE_URL") or f"sqlite:///{self.data_dir}/featurizers.db"
        )
        self.storage = {
            "FEATURIZERS_DATA_DIR": str(self.data_dir),
            "FEATURIZERS_DATABASE_URL": self.database_url,
        }

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def start(self, wait=True):
        """Also after `stop` or `kill`: on the same port, with the same data."""
        port = ["--port", str(self.port)] if self.command == "serve" else []
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*COMMAND, self.command, *port, *self.flags],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        if wait and self.command == "serve":
            self.wait_until_ready()
        return self

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, f"the server exited:\n{self.logs()}"
            with suppress(httpx.TransportError):
                return self.http.get("/readyz", timeout=2).status_code == 200

        wait_for(ready, 120)

    def stop(self, number=signal.SIGTERM):
        """Signal the main process alone, and return its exit code."""
        self.process.send_signal(number)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.kill()
        return self.start()

    def close(self):
        self.http.close()
        if self.process is not None:
            self.stop()
        if self._own_database:
            _administer(f"DROP DATABASE {self._own_database} WITH (FORCE)")
            self._own_database = None

    def logs(self):
        return self._log.read_text()

    def run(self, *arguments):
        """Another `featurizers` command, on this server's database and data folder."""
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=120
        )
