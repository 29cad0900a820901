"""What a refit takes over from the version before it. `overrides` are keys of a fit spec, and win."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..core.limits import DEFAULT_LIMITS, Limits
from ..core.table import Table
from ..errors import InvalidSpec
from ..formats.datasets.opening import open_training_table
from ..formats.sources.elsewhere import local_copy
from ..spec import FitSpec, parse_spec
from ..versions.version import Version


def inherited_spec(base: Version, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Enough to open the new table. What the old spec says of columns waits until its columns are known."""
    if base.imported_from and overrides.get("steps") is None and overrides.get("preset") is None:
        raise InvalidSpec(
            f"This version was imported from {base.imported_from}, and its steps would learn other features "
            "here. Fit the pipeline there again and import that, or give `steps` or a `preset` to start afresh.",
            code="imported_version",
        )
    spec = base.spec.model_dump(mode="json", exclude={"types", "missing"})
    if overrides.get("target", base.spec.target) != base.spec.target:
        spec |= dict.fromkeys(("task", "target_bins", "supervised_share"))
    if overrides.get("preset") is not None:
        del spec["steps"]
    return {**spec, **overrides}


def refit_spec(
    base: Version, overrides: Mapping[str, Any], table: Table, limits: Limits = DEFAULT_LIMITS
) -> dict[str, Any]:
    """The old spec as written, with the old types and missing markers of the columns that `table` has."""
    spec = inherited_spec(base, overrides)
    markers = {column.name: {*column.missing_markers} for column in table.inputs}
    types = base.spec.types | {column.name: column.type for column in base.inputs}
    kept_types = {name: kind for name, kind in types.items() if name in markers}
    spec["types"] = kept_types | parse_spec(spec, limits).types
    if "ignore" not in overrides:
        spec["ignore"] = [name for name in base.spec.ignore if name in markers]
    if "missing" not in overrides:
        learned = {column.name: column.missing_markers for column in base.inputs}
        for name, known in markers.items():
            known.update(base.spec.markers_for(name), learned.get(name, ()))
        if len(set(map(frozenset, markers.values()))) == 1:
            spec["missing"] = sorted(next(iter(markers.values())))
        else:
            spec["missing"] = {name: sorted(known) for name, known in markers.items() if known}
    return spec


@contextmanager
def open_for_fit(
    source: Any,
    written: Mapping[str, Any],
    base: Version | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[tuple[Table, FitSpec]]:
    """The table and the spec of a fit. A refit of `base` reads twice: first to learn the table's columns."""
    with local_copy(source) as source:
        if base is not None:
            source = (
                list(source) if isinstance(source, Iterator) else source
            )  # a generator gives its rows once
            with open_for_fit(source, inherited_spec(base, written), None, progress) as (table, _):
                written = refit_spec(base, {"dataset": None, **written}, table)
            del table
        spec = parse_spec(written)
        with open_training_table(source, spec, progress) as table:
            yield table, spec
