"""From a fitted scikit-learn object to a stored version that has been shown to agree with it."""

import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import sklearn
from scipy import sparse

from ..core.limits import LIBRARY_LIMITS
from ..core.notices import UnreadReport
from ..errors import Fault
from ..formats.cells.values import clean
from ..versions.artifact import dump_version
from ..versions.runtime import Runtime
from .builder import Builder, Column
from .imputer import is_gap
from .refusal import CannotImport, Unsupported
from .sample import Sample
from .transformers import convert, refusal, refuse_unknown

TOLERANCE = 1e-9
_SINGLE = (
    "scikit-learn works in float32 here, and a version in float64. Convert the sample to float64, and set any "
    "`dtype` option to that, if differences of this size do your model no harm."
)
_CAUSES = (
    "The usual causes are both None and NaN in one column, an infinity, and a result that rounding decides, such "
    "as a whitened component without variance or a bin's edge after PCA."
)


def import_version(fitted: Any, given: Any) -> bytes:
    if isinstance(fitted, type) or not hasattr(fitted, "fit"):
        raise CannotImport(
            f"A {type(fitted).__name__} is not a scikit-learn transformer. Pass the fitted object itself: no file "
            "or pickle is ever loaded."
        )
    refuse_unknown(fitted)
    sample = Sample(given)
    # Asking an encoder about unseen levels draws warnings that are not the caller's.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        expected = _transformed(fitted, given)
        builder = Builder(sample)
        columns = convert(fitted, builder, _columns_in(fitted, builder))
        try:
            if not columns:
                raise Unsupported("it gives no features")
            source = f"scikit-learn {sklearn.__version__}"
            version = builder.finish(columns, _names(fitted, columns), sparse.issparse(expected), source)
        except Unsupported as reason:
            raise refusal(fitted, (), str(reason)) from None
        LIBRARY_LIMITS.check("max_steps", len(version.steps), "The number of steps", "Join alike branches.")
        runtime = Runtime(dump_version(version, LIBRARY_LIMITS), LIBRARY_LIMITS)
        _check(runtime, sample, expected)
    return runtime.artifact


def _transformed(fitted: Any, given: Any) -> Any:
    try:
        # A transformer with copy=False would write into the caller's sample, and into what we have read of it.
        return fitted.transform(given.copy() if hasattr(given, "copy") else given)
    except Exception as error:
        raise CannotImport(
            f"The {type(fitted).__name__} cannot transform the sample, so there is nothing to check against. "
            f"{type(error).__name__}: {error}"
        ) from error


def _columns_in(fitted: Any, builder: Builder) -> list[Column]:
    """In the order of the fit. A ColumnTransformer finds a frame's columns by name, and needs only those it uses."""
    columns, trained = builder.inputs(), None
    while hasattr(fitted, "steps"):
        fitted = next((step for _, step in fitted.steps if step not in (None, "passthrough")), None)
    if hasattr(builder.sample.given, "columns"):
        trained = getattr(fitted, "feature_names_in_", None)
    if trained is None or not hasattr(fitted, "transformers_"):
        return columns
    by_name = {each.name: each for each in columns}
    return [by_name.get(clean(name), Column(name)) for name in trained]


def _names(fitted: Any, columns: list[Column]) -> list[str]:
    """scikit-learn's, or ours if it has none. A name that comes again is numbered."""
    names = [each.name for each in columns]
    with suppress(AttributeError, ValueError):
        names = [str(each) or "_" for each in fitted.get_feature_names_out()]
    taken, seen = set(names), Counter[str]()
    for at, name in enumerate(names):
        seen[name] += 1
        while seen[name] > 1 and names[at] in taken:
            names[at] = f"{name}_{seen[name]}"
            seen[name] += names[at] in taken
        taken.add(names[at])
    return names


def _check(runtime: Runtime, sample: Sample, expected: Any) -> None:
    advice = _SINGLE if "float32" in {*_dtypes(sample.given), *_dtypes(expected)} else _CAUSES
    found = runtime.run(runtime.reader.open(sample.rows, limits=LIBRARY_LIMITS), UnreadReport())
    expected = sparse.csr_array(expected) if sparse.issparse(expected) else _as_array(expected)
    if found.shape != expected.shape:
        raise CannotImport(f"The version gives the shape {found.shape}, and scikit-learn {expected.shape}.")
    rows, features = _differences(found, expected)
    if not len(rows):
        return
    row, name = int(rows[0]), runtime.feature_names[features[0]]
    detail = (
        f"The version differs from scikit-learn in {len(rows):,} of the sample's values. In row {row}, {name!r} is "
        f"{float(found[row, features[0]])!r} and not {float(expected[row, features[0]])!r}. {advice}"
    )
    raise CannotImport(detail, code="import_differs", errors=[Fault(detail=detail, column=name, row=row)])


def _dtypes(table: Any) -> set[str]:
    return {
        str(each).lower()
        for each in ([table.dtype] if hasattr(table, "dtype") else getattr(table, "dtypes", ()))
    }


def _as_array(table: Any) -> Any:
    if hasattr(table, "iloc"):
        return table.to_numpy(np.float64, na_value=np.nan)
    array = np.asarray(table)
    if array.dtype == object:
        array = np.where(np.frompyfunc(is_gap, 1, 1)(array).astype(bool), np.nan, array)
    return array.astype(np.float64, copy=False)


def _differences(found: Any, expected: Any) -> tuple[Any, Any]:
    """The rows and features of the values that are not within the tolerance."""
    if not sparse.issparse(found):
        return np.nonzero(~_agree(found, expected))  # type: ignore[return-value]
    rows, features = (found != expected).nonzero()
    wrong = ~_agree(found[rows, features], expected[rows, features]) if len(rows) else slice(0)
    return rows[wrong], features[wrong]


def _agree(found: Any, expected: Any) -> Any:
    return np.isclose(found, expected, TOLERANCE, TOLERANCE, equal_nan=True)
