"""A pipeline as a scikit-learn transformer."""

import re
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .core.blocks import Block
from .core.limits import LIBRARY_LIMITS
from .core.table import Table
from .errors import FitError, InvalidData, InvalidSpec, nearest_hint
from .featurizer import fit_table
from .formats.cells.values import clean
from .formats.datasets.in_memory import read_table
from .spec import Preset, parse_spec, with_names
from .step import Step
from .steps import kind_names, step_class

__all__ = ["FeaturizerTransformer"]

_SUPERVISED = ("linear", "trees")
_UNNAMED = re.compile(r"^x(\d+)(?=$|[=:_])")


class FeaturizerTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `steps` on X, and on y if a step is supervised. Every row in gives one row out.

    X is a data frame, an Arrow table, records, or an array, whose columns are x0, x1, ... A sparse matrix is
    one vector column, x. Each step's parameters are nested ones, `<step name>__<parameter>`.

    Parameters
    ----------
    steps : list of dict, default=None
        As in a fit spec. With None, `preset` chooses them from the data.
    preset : {"linear", "trees", "basic"}, default=None
        None is basic. The other two learn from y if it is given.
    ignore, types, missing, date_order, task, target_bins, sample_rows : default=None
        The keys of a fit spec.
    datasets : dict, default=None
        The further tables that steps name, such as `idf_dataset`.
    absent, invalid : {"error", "missing"}, default="error"
        What an absent column and an unreadable cell are at transform.
    sparse_output : bool, default=None
        With None the output is sparse if a step makes it so. `set_output` needs a dense one.
    random_state : int, RandomState or None, default=0
        The spec's `seed`.

    Attributes
    ----------
    featurizer_ : Featurizer
        The fitted pipeline, to save or to import into the service.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns of X had names.

    Examples
    --------
    >>> transformer = FeaturizerTransformer([{"kind": "bin_quantile"}]).set_params(bin_quantile__bins=2)
    >>> transformer.fit_transform([[1], [2], [30], [40]]).ravel()
    array([0., 0., 1., 1.])
    """

    preset: Preset | None = None  # for pickles from before this parameter

    def __init__(
        self,
        steps: Sequence[Mapping[str, Any]] | None = None,
        *,
        preset: Preset | None = None,
        ignore: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        missing: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        date_order: str | None = None,
        task: Literal["classification", "regression"] | None = None,
        target_bins: int | None = None,
        sample_rows: int | None = None,
        datasets: Mapping[str, Any] | None = None,
        absent: Literal["error", "missing"] = "error",
        invalid: Literal["error", "missing"] = "error",
        sparse_output: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.steps = steps
        self.preset = preset
        self.ignore = ignore
        self.types = types
        self.missing = missing
        self.date_order = date_order
        self.task = task
        self.target_bins = target_bins
        self.sample_rows = sample_rows
        self.datasets = datasets
        self.absent = absent
        self.invalid = invalid
        self.sparse_output = sparse_output
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        written = self._given("steps", "preset", "ignore", "types", "missing", "date_order", "sample_rows")
        seeded = isinstance(self.random_state, Integral)
        written["seed"] = (
            self.random_state if seeded else check_random_state(self.random_state).randint(2**31)
        )
        spec, named = parse_spec(written), _has_names(X)
        if not named:
            X = _as_array(X, least_rows=1)
        table = read_table(X, spec, LIBRARY_LIMITS)
        names = [column.name for column in table.inputs]
        if any(step.needs for step in spec.steps or []) or (y is not None and spec.preset in _SUPERVISED):
            table = _Labelled(table, self._labels(y, table))
            spec = parse_spec(
                {**written, **self._given("task", "target_bins"), "target": table.inputs[-1].name}
            )
        try:
            self.featurizer_ = fit_table(table, spec, self.datasets)
        except FitError as error:
            if not sparse.issparse(X):
                raise
            detail = f"X is sparse, so it is one vector column, 'x'. {error.detail}"
            raise FitError(detail, code=error.code, errors=error.errors) from None
        self.n_features_in_ = len(names) if named else X.shape[1]
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def transform(self, X: Any) -> Any:
        """Named columns are matched by name, in any order; those of an array by position."""
        check_is_fitted(self)
        if not (hasattr(self, "feature_names_in_") and _has_names(X)):
            X = self._by_position(X)
        features = self.featurizer_.transform(X, absent=self.absent, invalid=self.invalid)
        if self.sparse_output is None or self.sparse_output == self.featurizer_.sparse:
            return features
        return sparse.csr_array(features) if self.sparse_output else features.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """After a fit on an array, `input_features` stand in for x0, x1, ..."""
        check_is_fitted(self)
        names = self.featurizer_.feature_names
        if input_features is not None:
            given = list(input_features)
            if hasattr(self, "feature_names_in_"):
                if list(map(clean, given)) != list(self.feature_names_in_):
                    raise ValueError("input_features is not equal to feature_names_in_.")
            elif len(given) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), "
                    f"got {len(given)}."
                )
            else:
                by_position = dict(enumerate(map(str, given)))
                names = [_UNNAMED.sub(lambda at: by_position.get(int(at[1]), at[0]), name) for name in names]
        return np.array(names, dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=deep)
        if deep:
            for name, step in self._steps_by_name().items():
                for key, field in step_class(step["kind"]).model_fields.items():
                    if key not in ("kind", "name"):
                        default = (
                            None if field.is_required() else field.get_default(call_default_factory=True)
                        )
                        params[f"{name}__{key}"] = step.get(key, default)
        return params

    def set_params(self, **params: Any) -> Self:
        """Setting a step's parameter replaces `steps` with a copy: the list that was given stays as it is."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        nested = {key: value for key, value in params.items() if "__" in key}
        if nested:
            known = [key for key in self.get_params() if "__" in key]
            steps = {name: dict(step) for name, step in self._steps_by_name().items()}
            for key, value in nested.items():
                if key not in known:
                    raise InvalidSpec(f"Invalid parameter {key!r} for these steps.{nearest_hint(key, known)}")
                name, _, parameter = key.rpartition("__")
                steps[name][parameter] = value
            self.steps = list(steps.values())
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        steps = [step_class(step["kind"]).model_construct(**step) for step in self._steps_by_name().values()]
        tags.input_tags.sparse = all("sparse" in step.forms for step in steps)
        tags.target_tags.required = any(step.needs for step in steps)
        return tags

    def _given(self, *keys: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def _steps_by_name(self) -> dict[str, Mapping[str, Any]]:
        """Empty if `steps` is malformed, which scikit-learn leaves to `fit` to report."""
        steps = self.steps if isinstance(self.steps, list | tuple) else []
        if not all(isinstance(step, Mapping) and str(step.get("kind")) in kind_names() for step in steps):
            return {}
        try:
            named = with_names([Step(kind=step["kind"], name=step.get("name")) for step in steps])
        except ValueError:
            return {}
        return {str(each.name): step for each, step in zip(named, steps, strict=True)}

    def _labels(self, y: Any, table: Table) -> Table:
        if y is None:
            raise InvalidData("A supervised step requires y to be passed, but the target y is None.")
        name, taken = clean(str(getattr(y, "name", None) or "target")), {each.name for each in table.inputs}
        while name in taken:
            name += "_"
        is_series = hasattr(y, "name") and len(y.shape) == 1  # it may say that its values are categories
        labels = read_table({name: y if is_series else column_or_1d(y, warn=True)}, limits=LIBRARY_LIMITS)
        if labels.rows != table.rows:
            raise InvalidData(f"X has {table.rows:,} rows, but y has {labels.rows:,}.")
        return labels

    def _by_position(self, X: Any) -> Any:
        had_names, me = hasattr(self, "feature_names_in_"), type(self).__name__
        if had_names:
            message = f"X does not have valid feature names, but {me} was fitted with feature names"
            warnings.warn(message, stacklevel=3)
        elif _has_names(X):
            warnings.warn(f"X has feature names, but {me} was fitted without feature names", stacklevel=3)
        X = _as_array(X, least_rows=0)
        if X.shape[1] != self.n_features_in_:
            raise InvalidData(
                f"X has {X.shape[1]} features, but {me} is expecting {self.n_features_in_} features as input."
            )
        if not had_names:
            return X
        return dict(zip(self.feature_names_in_, (X.toarray() if sparse.issparse(X) else X).T, strict=True))


class _Labelled:
    """A table with one more column, y."""

    def __init__(self, table: Table, labels: Table) -> None:
        self._table, self._labels = table, labels
        self.rows, self.read_as = table.rows, table.read_as
        self.inputs = [*table.inputs, *labels.inputs]
        self.warnings = [*table.warnings, *labels.warnings]

    def _holder(self, name: str) -> Table:
        return self._labels if name == self.inputs[-1].name else self._table

    def check_usable(self, name: str) -> None:
        self._holder(name).check_usable(name)

    def read(self, names: Sequence[str], start: int, stop: int) -> list[Block]:
        return [self._holder(name).read([name], start, stop)[0] for name in names]


def _has_names(X: Any) -> bool:
    """As in scikit-learn, a frame whose labels are all numbers is only an array."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], Mapping)
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        return any(isinstance(name, str) for name in X.columns)
    return (isinstance(X, Mapping) and not sparse.issparse(X)) or hasattr(X, "schema")


def _as_array(X: Any, least_rows: int) -> Any:
    # NumPy would turn the numbers of a mixed list into strings.
    dtype = object if isinstance(X, list | tuple) else None
    return check_array(
        X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False, ensure_min_samples=least_rows
    )
