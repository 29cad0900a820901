"""Uploading a file, seeing how it was read, and fitting on it."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from fastapi import Request
from starlette.responses import Response

from featurizers.core.limits import Limits
from featurizers.errors import FeaturizerError
from featurizers.fitting.preview import suggest_spec
from featurizers.formats.datasets.dataset import StoredTable

from ..api import ThisCall
from ..db import datasets
from ..db.paging import Paging
from .assets import EXAMPLE
from .listing import A_PAGE, Listing
from .recent import recent
from .rendering import page_router, render

router = page_router()

_COLUMNS_A_PAGE = 20
_FIRST_VALUES = 4
_TARGET_CHOICES = 500  # with more columns, the name is typed


@router.get("/datasets")
async def dataset_list(call: ThisCall, cursor: str | None = None) -> Response:
    listed = await call.service.database.read(datasets.list_datasets, Paging(A_PAGE, cursor))
    return render("datasets.html", listed=listed, example=EXAMPLE)


@router.get("/datasets/{id}")
async def dataset_page(id: str, call: ThisCall, request: Request) -> Response:
    service = call.service
    dataset, table = await service.database.read(datasets.get_dataset, id), await service.open_dataset(id)
    return await service.compute(_dataset, dataset, table, request.query_params, service.limits)


def _dataset(
    dataset: dict[str, Any], table: StoredTable, query: Mapping[str, str], limits: Limits
) -> Response:
    columns = Listing.of(dataset["columns"], query, "column", _COLUMNS_A_PAGE, lambda column: column["name"])
    first_rows, target = table.preview(_FIRST_VALUES), query.get("target") or None
    try:
        suggested = recent((dataset["id"], target), lambda: suggest_spec(table, target, limits))
    except FeaturizerError as error:  # the profile above it is what explains this
        suggested = {"spec": {"steps": []}, "warnings": [{"detail": error.detail}]}
    return render(
        "dataset.html",
        dataset=dataset,
        columns=columns,
        first_values={each["name"]: [row[each["name"]] for row in first_rows] for each in columns.shown},
        target=target,
        targets=[each.name for each in table.inputs] if columns.total <= _TARGET_CHOICES else None,
        suggested=suggested,
        spec=_as_yaml(suggested["spec"]),
        name=_featurizer_name(dataset["name"] or ""),
    )


def _as_yaml(spec: Mapping[str, Any]) -> str:
    """Values are written as JSON, which YAML reads, so a column named `no` or `1e3` stays a name."""
    lines = [f"target: {_as_json(spec['target'])}"] if "target" in spec else []
    lines.append("steps:")
    for step in spec["steps"]:
        lines.append(f"  - kind: {step['kind']}")
        lines += [f"    {key}: {_as_json(value)}" for key, value in step.items() if key != "kind"]
    return "\n".join(lines) + "\n"


def _as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _featurizer_name(file_name: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", PurePath(file_name).name.partition(".")[0])
    return stem.lstrip("0123456789_-").rstrip("-")[:64] or "features"
