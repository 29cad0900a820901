"""Turns what scikit-learn has fitted into a version."""

from typing import Any

from ..featurizer import Featurizer


def from_sklearn(fitted: Any, sample: Any) -> Featurizer:
    """A version with the parameters and the features of a fitted transformer, `Pipeline` or `ColumnTransformer`.

    `sample` is what `fitted.transform` takes, at best the training table. It gives the inputs their names, types
    and profiles. The import is refused if any of its features differs, or if a transformer has no counterpart.

    >>> from sklearn.preprocessing import StandardScaler
    >>> from_sklearn(StandardScaler().fit([[2], [6]]), [[2], [6]]).transform([{"x0": 5}]).tolist()
    [[0.5]]
    """
    from .version import import_version  # which loads scikit-learn

    return Featurizer(import_version(fitted, sample))
