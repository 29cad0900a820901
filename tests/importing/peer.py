"""A table, rows that it lacks, and the comparison of an imported version with scikit-learn on them."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils.fixes import parse_version

import featurizers
from tests.support.tables import dense

# Earlier releases round Yeo-Johnson in another way, and cannot fill pandas' str or join today's polars frames.
RECENT = pytest.mark.skipif(
    parse_version(sklearn.__version__).release < (1, 9), reason="needs scikit-learn 1.9"
)
NUMBERS = ["age", "income", "visits"]
WORDS = [
    "good",
    "tea",
    "Café",
    "the",
    "a",
    "very",
    "slow",
    "naïve",
    "東京都",
    "हिन्दी",
    "İstanbul",
    "no_2",
    "it's",
]


def table(rows=120, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, rows),
            "income": random.lognormal(10, 1, rows).round(2),
            "visits": random.poisson(1.0, rows).astype(float),
            "score": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "city": random.choice(["Oslo", "Rome", " Rome", "NA", "1.0", "1", ""], rows),
            "plan": random.choice(["basic", "pro", "team", "trial"], rows, p=[0.6, 0.33, 0.04, 0.03]),
            "zone": random.choice([3, 10, 200, -1], rows),
            "member": random.random(rows) < 0.4,
            "note": [" ".join(random.choice(WORDS, random.integers(7))) for _ in range(rows)],
            "joined": pd.date_range("2020-01-01", periods=rows),
        }
    )
    frame.loc[random.random(rows) < 0.15, "plan"] = np.nan
    return frame


def labels(frame):
    return ((frame["age"] > 40) ^ (frame["plan"] == "pro") ^ (frame["visits"] > 2)).astype(int)


STRANGE_NUMBERS = [np.nan, 0.0, -1.0, 0.5, 1.0, 2.0, 7.0, 18.0, 1e-8, 1e-17, -300.0, 1e7]
STRANGE_LEVELS = [np.nan, "Lima", "oslo", "Oslo ", "\xa0pro", " ", "", "1.00", "null", "Rome\u0301"]
STRANGE_TEXTS = [
    "",
    " GOOD  tea,\tvery very\nvery good ",
    "cafe\u0301 CAFÉ ﬁne tea\xa0tea te\u200ba",
    "東京 東京都 हिन्दी İSTANBUL ΟΔΟΣ",
    "it's a no_2 ² x",
]


def fresh_rows():
    """New rows, and then each of some with one strange value."""
    frame = table(30, seed=1).astype(dict.fromkeys([*NUMBERS, "zone"], float))
    strange = dict.fromkeys([*NUMBERS, "score", "zone"], STRANGE_NUMBERS) | {"note": STRANGE_TEXTS}
    changes = [
        (name, value)
        for name, values in (strange | dict.fromkeys(["city", "plan"], STRANGE_LEVELS)).items()
        for value in values
    ]
    changed = frame.iloc[np.arange(len(changes)) % len(frame)].reset_index(drop=True)
    for row, (name, value) in enumerate(changes):
        changed.loc[row, name] = value
    return pd.concat([frame, changed], ignore_index=True)


def answered(fitted, rows):
    """The positions of the rows for which scikit-learn gives features, and those features."""

    def halves(positions):
        try:
            found = fitted.transform(rows.iloc[positions] if hasattr(rows, "iloc") else rows[positions])
        except (ValueError, TypeError):
            parts = np.array_split(positions, 2) if len(positions) > 1 else []
            return [pair for part in parts for pair in halves(part)]
        return [(positions, np.asarray(dense(found), dtype=float))]

    with warnings.catch_warnings(action="ignore"):
        positions, features = zip(*halves(np.arange(rows.shape[0])), strict=True)
    return np.concatenate(positions), np.vstack(features)


def assert_agrees(featurizer, fitted, rows):
    positions, expected = answered(fitted, rows)
    assert len(positions) > rows.shape[0] / 3
    found = dense(featurizer.transform(rows))[positions]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def imported(transformer, sample, target=None, rows=None):
    """Fits the transformer, and checks the stored form of its import on the sample and on further rows."""
    with warnings.catch_warnings(action="ignore"):
        fitted = transformer.fit(sample, target)
        is_sparse = sparse.issparse(fitted.transform(sample))
    featurizer = featurizers.load(featurizers.from_sklearn(fitted, sample).to_bytes())
    assert featurizer.sparse == is_sparse
    assert_agrees(featurizer, fitted, sample)
    if rows is not None:
        assert_agrees(featurizer, fitted, rows)
    return featurizer


def typical():
    """Nested, with `age` used three times and `plan` twice, a weight, a selector and a remainder."""
    numbers = Pipeline([("fill", SimpleImputer(add_indicator=True)), ("scale", pre.StandardScaler())])
    curves = ColumnTransformer(
        [
            ("spline", pre.SplineTransformer(n_knots=3, extrapolation="linear"), ["age"]),
            ("bins", pre.KBinsDiscretizer(3, strategy="uniform"), ["age", "visits"]),
            ("rank", pre.QuantileTransformer(n_quantiles=20, output_distribution="normal"), ["income"]),
            ("any", pre.Binarizer(), ["visits"]),
        ]
    )
    levels = pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=8, drop="first")
    columns = ColumnTransformer(
        [
            ("numbers", numbers, ["score", "age"]),
            ("curves", curves, NUMBERS),
            ("levels", levels, ["city", "plan", "zone"]),
            ("mean", pre.TargetEncoder(), ["plan"]),
            ("unused", "drop", ["note", "joined"]),
        ],
        remainder="passthrough",
        transformer_weights={"levels": 0.5},
    )
    return Pipeline([("columns", columns), ("select", VarianceThreshold(0.02))])
