"""A fitted pipeline, as users hold it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Literal

from .core.collector import collector_paused
from .core.files import replacing
from .core.limits import LIBRARY_LIMITS
from .core.notices import Notice, Report, emit
from .core.table import Table
from .formats.datasets.opening import open_training_table, table_opener
from .formats.options import DEFAULT_OPTIONS, ReadOptions
from .formats.rows.reader import RowOptions
from .spec import FitSpec
from .versions.artifact import dump_version
from .versions.runtime import Runtime


class Featurizer:
    """An immutable fitted pipeline. `featurizers.fit` and `featurizers.load` make one."""

    def __init__(self, artifact: bytes) -> None:
        self._runtime = Runtime(artifact, LIBRARY_LIMITS)
        self._version = self._runtime.version

    @property
    def fingerprint(self) -> str:
        """Equal for two versions that compute the same features in the same way."""
        return self._runtime.fingerprint

    @property
    def feature_names(self) -> list[str]:
        return list(self._runtime.feature_names)

    @property
    def feature_sources(self) -> dict[str, list[str]]:
        """Each feature's name, with the inputs that it depends on.

        >>> fit({"kg": [60, 90], "m": [1.6, 1.9]}, [{"kind": "pca", "components": 1}]).feature_sources
        {'pca:0': ['kg', 'm']}
        """
        return self._runtime.lineage.feature_sources()

    @property
    def unused_inputs(self) -> list[str]:
        """Inputs that `transform` asks for, though no feature depends on them after selection."""
        return list(self._runtime.lineage.unused_inputs)

    @property
    def sparse(self) -> bool:
        """Whether `transform` gives a SciPy CSR array."""
        return self._runtime.plan.sparse

    @property
    def inputs(self) -> list[dict[str, Any]]:
        """The columns that `transform` needs, and how each is read."""
        return [column.model_dump(mode="json") for column in self._version.inputs]

    @property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of one row to transform, with an example under `examples`."""
        return self._runtime.input_schema()

    @property
    def spec(self) -> dict[str, Any]:
        """The spec with every default filled in and every glob fixed to names."""
        return self._version.resolved_spec()

    @property
    def unused_columns(self) -> list[str]:
        return list(self._version.unused_columns)

    @property
    def warnings(self) -> list[Notice]:
        """The warnings of the fit."""
        return list(self._version.warnings)

    @property
    def parameters(self) -> dict[str, Any]:
        """What each step learned."""
        return self._version.parameters()

    def transform(
        self,
        rows: Any,
        *,
        absent: Literal["error", "missing"] = "error",
        invalid: Literal["error", "missing"] = "error",
        **reading: Any,
    ) -> Any:
        """The features of records, a data frame, an Arrow table or a file, one row for each row.

        Gives a float64 array with NaN for missing, or a CSR array where `sparse`. An absent column or an
        unreadable cell is an error, or missing with a warning if you say so. `reading` takes the reader's
        options, such as `header_row`.
        """
        record = None if reading else rows[0] if type(rows) is list and len(rows) == 1 else rows
        if type(record) is dict and (features := self._runtime.transform_record(record)) is not None:
            return features
        report = Report()
        read = ReadOptions.from_arguments(reading) if reading else DEFAULT_OPTIONS
        options = RowOptions(absent, invalid, (), read)
        opened = self._runtime.reader.open(rows, options, LIBRARY_LIMITS, joined=False)
        features = self._runtime.run(opened, report)
        emit(report.notices)
        return features

    def training_set(self, table: Any) -> tuple[Any, Any]:
        """The features and labels to train a model on, given the table that this was fitted on.

        Leaves out rows without a label, rows that a step dropped, and the `supervised_share`. The labels are
        None if the fit had no target.
        """
        from .fitting.training_set import whole_training_set

        with open_training_table(table, self._version.spec) as opened:
            return whole_training_set(self._runtime, opened)

    def refit(
        self, data: Any, *, datasets: Mapping[str, Any] | None = None, **overrides: Any
    ) -> "Featurizer":
        """A new version with this one's spec, column types and missing markers. `overrides` change the spec.

        >>> old = fit({"x": [2, 6]}, steps=[{"kind": "min_max"}], missing=[-999])
        >>> old.refit({"x": [0, 10, -999]}).transform([{"x": 5}]).tolist()
        [[0.5]]
        """
        from .fitting.refit import open_for_fit

        with open_for_fit(data, overrides, self._version) as (table, spec):
            return fit_table(table, spec, datasets)

    def drift(
        self,
        rows: Any,
        *,
        absent: Literal["error", "missing"] = "error",
        invalid: Literal["error", "missing"] = "error",
        ignore: Sequence[str] = (),
        **reading: Any,
    ) -> dict[str, Any]:
        """Compare rows, in any form that `transform` takes, with the training data's stored profile.

        >>> featurizer = fit({"metres": [1.5, 1.6, 1.7, 1.8] * 10}, steps=[{"kind": "standardize"}])
        >>> featurizer.drift({"metres": [150, 160, 170, 180] * 5})["drifted"]
        ['metres']
        """
        from .compare.drift import find_drift

        read = ReadOptions.from_arguments(reading) if reading else DEFAULT_OPTIONS
        opened = self._runtime.reader.open(rows, RowOptions(absent, invalid, (), read), LIBRARY_LIMITS)
        return find_drift(self._version, opened, ignore=ignore)

    def diff(self, other: "Featurizer") -> dict[str, Any]:
        """What changed from `other` to this version: inputs, outputs, steps and learned parameters.

        >>> steps = [{"kind": "standardize"}]
        >>> old, new = fit({"a": [1, 3], "b": [0, 2]}, steps), fit({"a": [1, 3], "b": [0, 8]}, steps)
        >>> new.diff(old)["outputs"]
        {'added': [], 'removed': [], 'reordered': False, 'changed': ['b']}
        """
        from .compare.diff import diff_versions

        return diff_versions(other._runtime, self._runtime)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the version as one safetensors file. An existing file is replaced only by a whole one."""
        with replacing(path) as file:
            file.write(self._runtime.artifact)

    def to_bytes(self) -> bytes:
        """What `save` writes. `featurizers.load` takes it too."""
        return self._runtime.artifact

    def to_sql(
        self, dialect: str, table: str = "input", carry: Sequence[str] = (), *, schema: str | None = None
    ) -> str:
        """One SELECT that gives the `carry` columns and then the features, for each row of `table`.

        The dialects are duckdb, postgres, sqlite and spark. The query takes typed columns and gives no warnings.
        `table` is one name, whatever it holds; `schema` may be `schema` or `catalog.schema`.
        """
        from .export.sql import to_sql

        return to_sql(self._runtime, dialect, table, carry, schema)

    def to_onnx(self) -> bytes:
        """An ONNX model with an input for each column, and the output `features`. It needs the `onnx` extra.

        The model takes typed columns and gives no warnings.
        """
        from .export.onnx import to_onnx

        return to_onnx(self._runtime)

    def __repr__(self) -> str:
        inputs = len(self._version.inputs)
        return f"<Featurizer {self.fingerprint[:12]}: {inputs} inputs, {self._runtime.plan.width} features>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Featurizer, (self._runtime.artifact,)


def fit_table(
    table: Table,
    spec: FitSpec,
    datasets: Mapping[str, Any] | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> Featurizer:
    """`fit`, for a table that is read and a spec that is parsed."""
    from .fitting.fit import fit_version  # a program that only transforms does not pay for it

    with ExitStack() as stack:
        version = fit_version(table, spec, datasets=table_opener(datasets, stack), progress=progress)
    emit(version.warnings, stacklevel=4)
    with collector_paused():
        artifact = dump_version(version, LIBRARY_LIMITS)
        del version  # so that the collector need not walk it
        return Featurizer(artifact)
