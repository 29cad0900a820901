"""Tables and comparisons that many tests share."""

import csv
import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

import featurizers
from featurizers.core.limits import LIBRARY_LIMITS
from featurizers.core.notices import Report
from featurizers.formats.rows.reader import RowOptions

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
CUSTOMER_NUMBERS = ["age", "income", "height", "visits", "lat", "lon"]


@cache
def _customers():
    with (EXAMPLES / "customers.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    parsed = [*CUSTOMER_NUMBERS, "member", "signal", "purchases"]
    return [
        {key: (json.loads(cell) if key in parsed else cell) if cell else None for key, cell in row.items()}
        for row in rows
    ]


def customers():
    """examples/customers.csv as fresh records. The target is `outcome`."""
    return [dict(row) for row in _customers()]


def columns_of(bunch):
    """One of scikit-learn's bundled data sets as a dict of columns, with the target as `label`."""
    return {**dict(zip(map(str, bunch.feature_names), bunch.data.T, strict=True)), "label": bunch.target}


def dense(features):
    return features.toarray() if sparse.issparse(features) else np.asarray(features)


def assert_same_bits(found, expected):
    found, expected = dense(found), dense(expected)
    np.testing.assert_array_equal(found, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(found) & (found == 0), np.signbit(expected) & (expected == 0))


def fit_one(table, step, **options):
    """Fit a pipeline of one step."""
    return featurizers.fit(table, steps=[step], **options)


def learned(featurizer, column=None, step=-1):
    """A step's parameters, or those of one of its columns."""
    parameters = featurizer.parameters["steps"][step]
    return parameters if column is None else parameters["columns"][column]


def transform_with_warnings(featurizer, rows, **options):
    """The dense features, and the warnings by (code, column)."""
    runtime, report = featurizer._runtime, Report()
    features = runtime.run(runtime.reader.open(rows, RowOptions(**options), LIBRARY_LIMITS), report)
    return dense(features), {(each["code"], each["column"]): each for each in report.notices}


def warning_codes(featurizer):
    """The codes of the fit's warnings."""
    return [each["code"] for each in featurizer.warnings]
