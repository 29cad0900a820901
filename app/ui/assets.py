"""Scripts, styles and the example's data. All of it comes from installed packages."""

import csv
import gzip
import hashlib
import io
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from fastapi import Request
from starlette.responses import Response

from featurizers.core.labels import number_label

from ..api import TRANSFORM, ThisCall
from ..base.problems import Problem
from .release import STATIC_FOLDER, static_digest
from .rendering import HEADERS, page_router

router = page_router(TRANSFORM)

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

EXAMPLE = {
    "name": "example",
    "spec": """\
target: cultivar
description: The wine example. Bins that separate the cultivars, F-max to pick among them, the rest standardized.
steps:
  - {kind: bin_mdlp, columns: [alcohol, flavanoids, color_intensity, proline], encode: one_hot}
  - {kind: fmax, columns: [alcohol, flavanoids, color_intensity, proline]}
  - {kind: winsorize}
  - {kind: standardize}
""",
}


@router.get("/static/{name:path}")
@router.get("/static-{digest}/{name:path}")
async def static_file(name: str, call: ThisCall, request: Request, digest: str = "") -> Response:
    """During an upgrade a page may name another release's `digest`. What it gets then must not be kept."""
    keeping = "max-age=31536000, immutable" if digest == static_digest() else "no-cache"
    packed, tag = await call.service.compute(_packed, name)
    headers = HEADERS | {"etag": tag, "cache-control": f"private, {keeping}", "vary": "accept-encoding"}
    media_type = _MEDIA_TYPES[Path(name).suffix]
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, headers=headers | {"content-encoding": "gzip"}, media_type=media_type)
    return Response(
        await call.service.compute(gzip.decompress, packed), headers=headers, media_type=media_type
    )


@router.get("/example.csv")
async def example_data(call: ThisCall) -> Response:
    return Response(await call.service.compute(_wines), media_type="text/csv")


@cache
def _packed(name: str) -> tuple[bytes, str]:
    """A file gzipped, and its ETag."""
    if name == "plotly.js":
        content = _plotly()
    elif name in {
        each.relative_to(STATIC_FOLDER).as_posix()
        for each in STATIC_FOLDER.rglob("*")
        if each.suffix in _MEDIA_TYPES
    }:
        content = (STATIC_FOLDER / name).read_bytes()
    else:
        raise Problem("not_found", "There is no such page.")
    return gzip.compress(content, 4), f'W/"{hashlib.sha256(content).hexdigest()[:32]}"'


def _plotly() -> bytes:
    """Plotly adds an inline style sheet for its maps, which the pages forbid, unless an element has its id."""
    script = files("plotly").joinpath("package_data", "plotly.min.js").read_bytes()
    taken = b'document.head.append(Object.assign(document.createElement("meta"), {id: "%s"}));\n'
    return (
        b"".join(taken % each for each in re.findall(rb'getElementById\("([0-9a-f]{64})"\)', script)) + script
    )


@cache
def _wines() -> str:
    """scikit-learn's copy of the UCI Wine recognition data (M. Forina and others, PARVUS, Genoa)."""
    from sklearn.datasets import load_wine

    wine, text = load_wine(), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*wine.feature_names, "cultivar"])
    for row, label in zip(wine.data.tolist(), wine.target_names[wine.target].tolist(), strict=True):
        writer.writerow([*map(number_label, row), label])
    return text.getvalue()
