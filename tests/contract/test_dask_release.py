"""A Dask scheduler or worker whose environment is not ours. Each is a real process."""

import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import distributed
import pytest

from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import parse_spec
from featurizers.training.engines.dask import ClusterError, dask_engine
from tests.support.server import free_port

QUIET = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


def environment(folder, release):
    """Our packages, but Featurizers is at most a name with that release."""
    folder.mkdir()
    for path in Path(distributed.__file__).parents[1].iterdir():
        if "featurizers" not in path.name:
            (folder / path.name).symlink_to(path)
    if release:
        (folder / "featurizers-0.dist-info").mkdir()
        (folder / "featurizers-0.dist-info/METADATA").write_text(f"Name: featurizers\nVersion: {release}\n")
    return {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize(
    ("odd", "release", "said"),
    [
        ("scheduler", None, "The Dask scheduler has no Featurizers"),
        (
            "scheduler",
            version("featurizers"),
            r"scheduler cannot read the work \(No module named 'featurizers'",
        ),
        ("worker", "0.0.1", r"The Dask worker at tcp://127\S+ has Featurizers 0\.0\.1"),
    ],
    ids=["not installed", "broken", "another release"],
)
def test_the_error_names_the_process_that_differs(tmp_path, odd, release, said):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    commands = {"scheduler": [f"--port={port}"], "worker": [address, "--no-nanny", "--nthreads=1"]}
    with ExitStack() as stack:
        for name in {"scheduler", odd}:
            env = environment(tmp_path / "packages", release) if name == odd else None
            command = [sys.executable, *["-S"] * (name == odd), "-m", "dask", name, *commands[name], *QUIET]
            process = stack.enter_context(subprocess.Popen(command, env=env, cwd=tmp_path))
            stack.callback(process.kill)
        with distributed.Client(address, timeout=90, set_as_default=False) as client:
            if odd == "worker":
                client.wait_for_workers(1, timeout=90)
        with pytest.raises(ClusterError, match=said), dask_engine(address) as engine:
            fit_version(read_table(b"x\n1\n2\n"), parse_spec({}), engine=engine)
