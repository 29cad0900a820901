"""A PostgreSQL server of the tests' own, which they may stop and start."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from .programs import unavailable
from .server import free_port


class Postgres:
    def __init__(self):
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")][0]
        if found is None:
            unavailable("PostgreSQL is not installed, so nothing was tested on it")
        self.programs, self.port = Path(found).parent, free_port()
        # It refuses to run as root, and its own user cannot enter pytest's folders.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = self.socket_folder = Path(tempfile.mkdtemp(prefix="featurizers-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", "data")

    def _run(self, program, *arguments, check=True):
        command = [self.programs / program, *arguments]
        return subprocess.run(
            command, cwd=self._folder, user=self._user, check=check, capture_output=True, timeout=120
        )

    def start(self):
        options = (
            f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories={self.socket_folder}"
        )
        self._run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", "--options", options)

    def stop(self, check=True):
        self._run("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=immediate", check=check)

    @contextmanager
    def frozen(self):
        """Its processes stop, while the kernel goes on accepting connections and bytes for them."""
        stopped = [psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))]
        try:
            stopped[0].suspend()
            for child in stopped[0].children():
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
                    stopped.append(child)
            yield
        finally:
            for process in stopped:
                process.resume()

    def new_database(self, *flags):
        """The URL of an empty database. The flags are `createdb`'s."""
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", "--host=127.0.0.1", f"--port={self.port}", "--username=postgres", *flags, name)
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def dump(self, url):
        """The database as plain SQL, without the commands that only psql knows."""
        dumped = self._run("pg_dump", "--inserts", "--no-owner", "--no-privileges", url).stdout
        return b"".join(line for line in dumped.splitlines(True) if not line.startswith(b"\\"))

    def restore(self, dump):
        """The URL of a new database that holds what `dump` gave."""
        import psycopg

        url = self.new_database()
        with psycopg.connect(url) as connection:
            connection.execute(dump)
        return url

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(check=False)
        shutil.rmtree(self._folder)


if __name__ == "__main__":
    # Runs a command, such as `make test`, in which every test server uses PostgreSQL.
    with Postgres() as postgres:
        environment = os.environ | {"FEATURIZERS_TEST_POSTGRES": postgres.new_database()}
        sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
