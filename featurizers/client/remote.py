"""One version on the service."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from ..core.blocks import Block, join_rows
from ..core.files import replacing
from ..core.notices import Notice
from ..core.table import Input
from ..featurizer import Featurizer
from ..formats.options import ReadOptions
from .drivers import AsyncDriver, Driver
from .errors import ServiceError
from .flow import Call, Flow, Json, R, Warn, fetch, operation, route
from .replies import arrow_features, arrow_table, merge_warnings, read_features
from .tables import ARROW, JSON, Body, row_bodies

Policy = Literal["error", "missing"]

_BATCH_CELLS = 2_000_000
_MOST_SPARSE_ROWS = 10_000
_JSON_REPLY_CELLS = 100_000  # up to here JSON is quick enough, and it has the warnings in full


class _Remote:
    """A version that is pinned: an alias that moves later does not move this. `document` is all that is known."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.name: str = document["featurizer"]
        self.version: int = document["version"]
        self.ref = f"{self.name}@{self.version}"
        self.fingerprint: str = document["fingerprint"]
        self.feature_names: list[str] = document["features"]
        self.sparse: bool = document["sparse"]
        self.inputs: list[Json] = document["inputs"]
        self.input_schema: Json = document["input_schema"]
        # A key with only the transform scope is not told these.
        self.spec: Json = document.get("spec", {})
        self.feature_sources: dict[str, list[str]] | None = document.get("feature_sources")
        self.unused_inputs: list[str] = document.get("unused_inputs", [])
        self.unused_columns: list[str] = document.get("unused_columns", [])
        self.warnings: list[Notice] = document.get("warnings", [])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ref}: {len(self.inputs)} inputs, {self._width} features>"

    @operation
    def transform(
        self,
        /,
        rows: Any,
        *,
        absent: Policy = "error",
        invalid: Policy = "error",
        batch_rows: int | None = None,
        **reading: Any,
    ) -> Flow[Any]:
        """What `Featurizer.transform` gives, from the service. Tables go in batches; a file goes whole."""
        if batch_rows is not None and batch_rows < 1:
            raise ValueError("`batch_rows` must be at least 1.")
        cells = sum(column.width for column in self._inputs) + (0 if self.sparse else self._width)
        most = min(_BATCH_CELLS // cells + 1, _MOST_SPARSE_ROWS if self.sparse else _BATCH_CELLS)
        bodies = self._bodies(rows, batch_rows or most)
        options = ReadOptions.from_arguments(reading).as_strings() if reading else {}
        blocks: list[Block] = []
        warnings: dict[Any, Notice] = {}
        done = 0
        while (body := (yield from _quickly(_is_few(rows), next, bodies, None))) is not None:
            try:
                block, notices = yield from self._transform_body(
                    body, absent=absent, invalid=invalid, **options
                )
            except ServiceError as error:
                raise _renumbered(error, done) from None
            merge_warnings(warnings, notices, done)
            blocks.append(block)
            done += block.shape[0]
        yield Warn(list(warnings.values()))
        if len(blocks) == 1:
            return blocks[0]
        return join_rows(blocks) if self.sparse else np.concatenate(blocks)

    @operation
    def training_set(self) -> Flow[tuple[Any, Any]]:
        """The features and labels to train a model on. The labels are None if the fit had no target."""
        params = {"format": "sparse"} if self.sparse else {}
        call = Call("GET", self._route("training-set"), params, {"Accept": ARROW}, patient=True)
        table = arrow_table((yield call))
        features = yield partial(arrow_features, table, self._width, self.sparse)
        return features, None if self.spec["target"] is None else table.column(0).to_numpy()

    @operation
    def parameters(self) -> Flow[Json]:
        """What each step learned."""
        return fetch(Call("GET", self._route("parameters")))

    @operation
    def download(self) -> Flow[Featurizer]:
        """The version as a local `Featurizer`, which needs no network."""
        response = yield Call("GET", self._route("artifact"))
        featurizer: Featurizer = yield partial(Featurizer, response.content)
        return featurizer

    @operation
    def export(self, path: str | os.PathLike[str]) -> Flow[None]:
        """Write the version as one file, for `featurizers.load` or another service."""
        response = yield Call("GET", self._route("artifact"))
        with replacing(path) as file:
            yield partial(file.write, response.content)

    @operation
    def to_sql(
        self, dialect: str, table: str = "input", carry: Sequence[str] = (), *, schema: str | None = None
    ) -> Flow[str]:
        """What `Featurizer.to_sql` gives, with this version's name in its comment."""
        # The service splits a lone `carry` at its commas, and ignores repeats.
        carried = [carry, carry] if isinstance(carry, str) else [*carry, *carry[:1]]
        params = {"dialect": dialect, "table": table, "carry": carried} | (
            {"schema": schema} if schema else {}
        )
        response = yield Call("GET", self._route("sql"), params, patient=True)
        return str(response.text)

    @operation
    def to_onnx(self) -> Flow[bytes]:
        """What `Featurizer.to_onnx` gives. Only the service needs the `onnx` extra."""
        response = yield Call("GET", self._route("onnx"), patient=True)
        return bytes(response.content)

    @operation
    def diff(self, against: str) -> Flow[Json]:
        """What changed from the version `against` to this one."""
        return fetch(Call("GET", self._route("diff"), {"against": against}))

    @operation
    def traffic(self, since: str = "1h", *, ignore: Sequence[str] = ()) -> Flow[Json]:
        """The drift report for the rows that this version has served."""
        return fetch(traffic_call(self.ref, since, ignore))

    @operation
    def drift(
        self,
        /,
        rows: Any,
        *,
        absent: Policy = "error",
        invalid: Policy = "error",
        ignore: Sequence[str] = (),
        **reading: Any,
    ) -> Flow[Json]:
        """Compare rows, all in one request, with the training profile."""
        bodies = self._bodies(rows, None)  # a downloaded file lasts as long as this does
        body: Body = yield partial(next, bodies)
        params: Json = {"absent": absent, "invalid": invalid, "ignore": ignore}
        headers = {"Content-Type": body.content_type}
        params |= ReadOptions.from_arguments(reading).as_strings()
        return (yield from fetch(Call("POST", self._route("drift"), params, headers, body.content)))

    @property
    def _width(self) -> int:
        return len(self.feature_names)

    @cached_property
    def _inputs(self) -> list[Input]:
        # A newer service may say more about an input than this release knows.
        return [Input(name=each["name"], type=each["type"], length=each["length"]) for each in self.inputs]

    def _bodies(self, rows: Any, most_rows: int | None) -> Iterator[Body]:
        return row_bodies(rows, self._inputs, self.document["matrix_width"], most_rows)

    def _route(self, action: str) -> str:
        return route("featurizers", self.ref, action)

    def _transform_body(self, body: Body, **policies: str) -> Flow[tuple[Block, list[Notice]]]:
        few = body.rows is not None and body.rows * (1 if self.sparse else self._width) <= _JSON_REPLY_CELLS
        params = {key: value for key, value in policies.items() if value != "error"}
        params |= {"expect": self.fingerprint} | ({"format": "sparse"} if self.sparse else {})
        params |= {"names": "false"} if few else {}
        headers = {"Content-Type": body.content_type, "Accept": JSON if few else ARROW}
        response = yield Call("POST", self._route("transform"), params, headers, body.content)
        small = len(response.content) < 1 << 16
        return (yield from _quickly(small, read_features, response, self._width, self.sparse))


class RemoteFeaturizer(_Remote):
    """What `Client.get`, `fit` and `import_version` give: one version, pinned."""

    def __init__(self, document: Json, driver: Driver) -> None:
        super().__init__(document)
        self._driver = driver

    def _run(self, flow: Flow[R]) -> R:
        return self._driver.run(flow)


class AsyncRemoteFeaturizer(_Remote):
    """What `AsyncClient.get`, `fit` and `import_version` give: one version, pinned."""

    def __init__(self, document: Json, driver: AsyncDriver) -> None:
        super().__init__(document)
        self._driver = driver

    async def _run_async(self, flow: Flow[R]) -> R:
        return await self._driver.run(flow)


def traffic_call(ref: str, since: str, ignore: Sequence[str]) -> Call:
    return Call("GET", route("featurizers", ref, "traffic"), {"since": since, "ignore": ignore})


def _is_few(rows: Any) -> bool:
    return (isinstance(rows, list | tuple) and len(rows) <= 100) or (
        isinstance(rows, dict) and _is_flat(rows)
    )


def _is_flat(record: dict[Any, Any]) -> bool:
    return any(isinstance(cell, str | int | float | None) for cell in record.values())


def _quickly(small: bool, work: Callable[..., R], *arguments: Any) -> Flow[R]:
    """Small work costs less than a trip to a thread."""
    return work(*arguments) if small else (yield partial(work, *arguments))


def _renumbered(error: ServiceError, first_row: int) -> ServiceError:
    """The service counts rows from the start of its batch."""
    if not first_row or not any("row" in fault for fault in error.errors):
        return error

    def moved(text: str, row: int) -> str:
        return re.sub(rf"\b([Rr]ow) {row}\b", rf"\1 {row + first_row}", text, count=1)

    faults = [
        {**each, "row": each["row"] + first_row, "detail": moved(each["detail"], each["row"])}
        for each in error.errors
        if "row" in each
    ]
    detail = moved(error.detail, error.errors[0].get("row", 0))
    return ServiceError({**error.problem, "detail": detail, "errors": faults})
