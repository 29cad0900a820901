"""Finds a page's runnable blocks and, as a program, runs them in order in the current folder.

Python blocks share one namespace. Shell variables and the current folder pass from block to block.
"""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

_FENCE = re.compile(
    r"(?P<left_out><!-- not run: \S[^\n]*-->\s*?\n)?"
    r"^(?P<fence>[ \t]*`{3,})(?P<language>\w*)[^\n]*\n(?P<code>.*?)^(?P=fence)[ \t]*$",
    re.MULTILINE | re.DOTALL,
)

_SHELL_SETUP = r"""
set -aeo pipefail
# An HTTP error fails the page, even where the shell would ignore curl's status.
curl() {
  local fail=--fail-with-body argument
  for argument; do [[ $argument =~ ^(--fail|-[a-zA-Z]*f[a-zA-Z]*)$ ]] && fail=--fail; done
  command curl "$fail" --no-progress-meter "$@" || { echo "curl $*" >> "$DOC_STATE/failed"; return 1; }
}
# Reads to the end, so that what feeds it is not cut off and counted as a failure.
head() { command head "$@" && cat > /dev/null; }
"""


class Block(NamedTuple):
    line: int
    language: str
    code: str


def blocks_of(text):
    """The bash and python blocks, but for those after a comment `<!-- not run: reason -->`."""
    return [
        Block(text.count("\n", 0, found.start("code")), found["language"], textwrap.dedent(found["code"]))
        for found in _FENCE.finditer(text)
        if found["language"] in ("bash", "python") and not found["left_out"]
    ]


def run_bash(code):
    with tempfile.TemporaryDirectory() as state:
        script = f'{_SHELL_SETUP}\n{code}\ntest $? = 0\nenv -0 > "$DOC_STATE/environment"'
        environment = {**os.environ, "DOC_STATE": state}
        if subprocess.run(["bash", "-c", script], env=environment, stdin=subprocess.DEVNULL).returncode:
            sys.exit(f"This block failed:\n{code}")
        if (failed := Path(state, "failed")).exists():
            sys.exit(f"An HTTP error from: {failed.read_text()}")
        variables = dict(
            each.split("=", 1) for each in Path(state, "environment").read_text().split("\0")[:-1]
        )
    os.environ.clear()
    os.environ.update({name: value for name, value in variables.items() if not name.startswith("BASH_FUNC_")})
    os.chdir(variables["PWD"])


def run_page(page, port):
    namespace = {"__name__": "__main__"}
    for line, language, code in blocks_of(page.read_text()):
        print(f"\n--- {page.name}:{line}", file=sys.stderr, flush=True)
        code = re.sub(r"\b(localhost|127\.0\.0\.1):8000\b", rf"\1:{port}", code)
        if language == "bash":
            run_bash(code)
        else:
            exec(compile("\n" * line + code, page, "exec"), namespace)


if __name__ == "__main__":
    sys.path[0] = ""  # as for someone who types at a prompt
    run_page(Path(sys.argv[1]), sys.argv[2])
