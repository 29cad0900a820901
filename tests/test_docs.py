"""Runs the bash and python blocks of each page, in a scratch folder and against a fresh server."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

from tests.support import doc_blocks
from tests.support.programs import unavailable
from tests.support.server import Server
from tests.support.tables import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(EXAMPLES.rglob("*.md"))]
# Starting a server costs more than most pages do.
USES_THE_SERVER = re.compile(
    r":8000|Client\(|featurizers(_server)? [a-z]+(?<!import)(?<!as)\b|examples/\S+\.py"
)
NO_SERVER = {"FEATURIZERS_URL": "http://127.0.0.1:0"}  # never the default, where a real one may listen


@pytest.fixture(scope="module", autouse=True)
def _curl():
    usage = (
        shutil.which("curl")
        and subprocess.run(["curl", "--help", "all"], capture_output=True, text=True).stdout
    )
    if "--json" not in (usage or ""):
        unavailable("the pages' commands need curl 7.82 or newer")


def run_page(page, folder, server):
    """Gives the exit status and all that was printed."""
    shutil.copytree(EXAMPLES, folder / "examples")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FEATURIZERS_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment |= {"FEATURIZERS_URL": server.url, **server.storage} if server else NO_SERVER
    command = [sys.executable, "-u", doc_blocks.__file__, page, str(server.port if server else 0)]
    with (folder.parent / "printed.txt").open("w+", errors="replace") as printed:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=printed, stderr=printed, start_new_session=True
        )
        try:
            status = process.wait(600)
        finally:
            with suppress(ProcessLookupError):  # whatever the page left running
                os.killpg(process.pid, signal.SIGKILL)
        printed.seek(0)
        return status, printed.read()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if doc_blocks.blocks_of(page.read_text())],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_page_works_as_written(page, tmp_path):
    served = any(USES_THE_SERVER.search(block.code) for block in doc_blocks.blocks_of(page.read_text()))
    with Server(tmp_path / "server") if served else nullcontext() as server:
        status, printed = run_page(page, tmp_path / "scratch", server)
    assert status == 0, printed[printed.rfind("\n--- ") :][-4000:]


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("```bash\nA=1; cd examples\n```\n```python\nimport os; b = os.environ['A']\n```\n"
         "```python\nassert b == '1' and open('wine.csv')\n```\n```bash\nseq 99999 | head -$A\n```", True),
        ("```bash\ncurl -sf localhost:8000/healthz\n```\n```console\nfalse\n```", True),
        ("<!-- not run: it is slow -->\n```bash\nfalse\n```", True),
        ("<!-- not run: it is slow -->\n```bash\ntrue\n```\n```bash\nfalse | true\ntrue\n```", False),
        ("- A list:\n  ```python\n  assert 1 == 2\n  ```", False),
        ("```bash\necho $(curl -s localhost:8000/v1/nothing)\n```", False),
    ],
    ids=["shared state", "shown only", "left out", "a pipe fails", "indented", "an HTTP error"],
)  # fmt: skip
def test_the_runner_itself(text, passes, server, tmp_path):
    (tmp_path / "page.md").write_text(text)
    status, printed = run_page(tmp_path / "page.md", tmp_path / "scratch", server)
    assert (status == 0) == passes, printed
