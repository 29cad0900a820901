"""A name for this release's scripts and styles, under which a browser may keep them without asking again."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

STATIC_FOLDER = Path(__file__).with_name("static")


@cache
def static_digest() -> str:
    digest = hashlib.sha256(version("plotly").encode())
    for path in sorted(STATIC_FOLDER.rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
