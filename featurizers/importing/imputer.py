"""`SimpleImputer`. A version has one kind of gap, and scikit-learn as many as there are `missing_values`."""

from numbers import Real
from typing import Any

import numpy as np

from ..core.labels import number_label
from ..formats.cells.numbers import PLAIN
from ..formats.cells.values import native
from ..steps.columns.impute import Fills, Impute
from ..steps.derived.map_values import Keys, MapValues
from .builder import Builder, Column
from .refusal import Unsupported

FILLED = object()  # the gap of a column that has none left
_STRATEGIES: dict[Any, Any] = {"mean": "mean", "median": "median", "most_frequent": "mode"}


def is_gap(value: Any) -> bool:
    return native(value) is None


def simple_imputer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    marker = fitted.missing_values
    if not is_gap(marker):
        columns = _with_marker_missing(marker, builder, columns)
    # A column without any value in training is left out.
    kept = [at for at, each in enumerate(fitted.statistics_) if each is None or not is_gap(each)]
    kept = list(range(len(columns))) if fitted.keep_empty_features else kept
    statistics = fitted.statistics_[kept].astype(getattr(fitted, "_fill_dtype", fitted.statistics_.dtype))
    fills = dict(zip(kept, statistics.tolist(), strict=True))
    flagged = fitted.indicator_.features_.tolist() if fitted.add_indicator else []
    # Among objects, None is a value like any other unless `missing_values` says otherwise.
    passes_none = isinstance(marker, float) and is_gap(marker) and fitted.statistics_.dtype == object
    results, flags, values = dict(enumerate(columns)), {}, dict[int, float | str]()
    for at in sorted({*kept, *flagged}):
        column, fill = columns[at], fills.get(at)
        strings = builder.feature(column).form == "strings"
        if is_gap(marker) and not (is_gap(column.gap) or column.gap is FILLED):
            raise Unsupported(f"an imputer before it fills {column.name!r} with a value of another type")
        if passes_none and column.gap is None:
            if at in flagged:
                raise Unsupported(f"it tells None from NaN in {column.name!r}. Make the gaps alike")
        elif isinstance(fill, str if strings else Real | np.bool_):
            values[at] = fill if isinstance(fill, str) else float(fill)
        elif isinstance(fill, str) and PLAIN.fullmatch(fill.strip()):
            raise Unsupported(
                f"it fills the numbers of {column.name!r} with the string {fill!r}. Use a number"
            )
        else:  # a fill of another type than the column's, which an encoder may take as one more level
            results[at] = column._replace(gap=fill)
            values.update({at: "" if strings else 0.0} if at in flagged else {})
    if taken := list(values):
        unfilled = [results[at] for at in taken if at in fills and results[at] is not columns[at]]
        with builder.holding(unfilled):
            made = builder.add(
                _step(fitted, values[taken[0]]),
                [columns[at] for at in taken],
                lambda group, _: Fills([values[taken[each]] for each in group]),
            )
        for at, (filled, *flag) in zip(taken, made, strict=True):
            flags[at] = flag
            results[at] = filled._replace(gap=FILLED) if results[at] is columns[at] else results[at]
    return [results[at] for at in kept] + [flags[at][0] for at in flagged]


def _step(fitted: Any, fill: float | str) -> Impute:
    if fitted.strategy == "constant":
        return Impute(strategy="constant", value=fill, indicator=fitted.add_indicator)
    if fitted.strategy not in _STRATEGIES:
        return Impute(indicator=fitted.add_indicator)  # a function, whose results are all that counts
    return Impute(strategy=_STRATEGIES[fitted.strategy], indicator=fitted.add_indicator)


def _with_marker_missing(marker: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    strings = isinstance(marker, str)
    key = str(marker) if strings else float(marker)
    if any(each.gap is None for each in columns):
        raise Unsupported(f"it tells {marker!r} from None, and a version has one kind of missing value")
    taken = [at for at, each in enumerate(columns) if (builder.feature(each).form == "strings") == strings]
    if not taken:
        return columns
    step = MapValues(mapping={key if isinstance(key, str) else number_label(key): None}, keep_unlisted=True)
    made = builder.replace(
        step, [columns[at] for at in taken], lambda at, _: Keys([[key]] * len(at), [0] * len(at))
    )
    marked = dict(zip(taken, made, strict=True))
    return [marked.get(at, each) for at, each in enumerate(columns)]
