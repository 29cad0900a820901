"""Versions, each with rows that are hard for an export. A case is a function that gives both."""

from bisect import bisect_left
from datetime import datetime, timedelta
from functools import cache
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import featurizers
from featurizers.export.lowering import CannotExport
from featurizers.formulas.functions import FUNCTIONS
from featurizers.steps.columns.datetime_parts import Part
from tests.export.options import OPTIONS
from tests.support.runtimes import awkward_customers
from tests.support.tables import customers

ODD_TEXTS = [
    *("it's", "''", 'say "hi"', "`tick`", "back\\slash", "ends in \\", "\\'", "\\u0041", "[square]", "a.b"),
    *("-- dashes", "/* open", "close */", "semi;colon", "'); SELECT 1; --", "#hash", "$$", "$1", "?", ":name"),
    *("%s", "100%", "{0}", "{", "two\nlines", "carriage\rreturn", "tab\there", "bell\x07", "a\u2028b"),
    *("NULL", "select", "source", "v0", "layer0", "item", "place", "t0", "(missing)", "(other)"),
    *("Straße", "İstanbul", "ΟΔΟΣ", "café", "東京", "🙂", "tag\U000e0041"),
]  # fmt: skip
NUMBERS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    2.0,
    -2.0,
    2.5,
    3.0,
    -7.0,
    0.1,
    8.0,
    1000.0,
    1e-9,
    1 + 1e-8,
    709.9,
]
NUMBERS += [-745.5, 2.0**53, 1e154, -1e200, 1.7e308, -1.7e308, 1e-200, 5e-324, np.inf, np.nan]

CASES = {}


def case(function):
    CASES[function.__name__] = cache(function)
    return CASES[function.__name__]


def records(**columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def on_customers(*steps, target="outcome"):
    return featurizers.fit(customers(), list(steps), target=target), awkward_customers()


def formulas(rows, texts, *steps, **options):
    step = {"kind": "expression", "features": {f"f {text}"[:200]: text for text in texts}}
    return featurizers.fit(rows, [step, *steps], **options), rows


def chain_of_formulas(length):
    """Each formula reads the one before it, and needs a few subqueries."""
    chain = {f"x{at + 1}": f"log(x{at}) + 2" for at in range(length)}
    rows = records(x0=[0.5, 30.0, 1000.0, None])
    steps = [{"kind": "expression", "features": chain}, {"kind": "drop", "columns": list(chain)[:-1]}]
    return featurizers.fit(rows, steps), rows


def longest_chain(dialect):
    def is_refused(length):
        try:
            return not chain_of_formulas(length)[0].to_sql(dialect)
        except CannotExport:
            return True

    return bisect_left(range(64), True, lo=2, key=is_refused) - 1


@case
def every_primitive(hashes=False):
    """Of those that are not for text. ONNX has no `hash`."""
    steps = [
        {
            "kind": "forest_features",
            "columns": ["age", "income"],
            "trees": 2,
            "max_depth": 2,
            "encode": "paths",
            "keep": True,
        },
        {"kind": "threshold", "columns": ["forest_features"], "at": 0.5},
        {"kind": "kmeans", "columns": ["lat", "lon"], "k": 3},
        {"kind": "pca", "columns": ["signal"], "components": 2, "keep": True},
        {"kind": "unit_length", "columns": ["pca"]},
        {"kind": "log1p", "columns": ["income"]},
        {"kind": "bin_quantile", "columns": ["income"], "bins": 6, "encode": "mean"},
        {"kind": "datetime_parts", "parts": ["weekday", "hour", "epoch_seconds"]},
        {"kind": "text_length", "columns": ["review"], "unit": "characters"},
        {"kind": "drop", "columns": ["review"]},
        {"kind": "one_hot", "columns": ["city", "member"], "fold_case": True},
        {"kind": "target_encode", "columns": ["visits"]},
        {"kind": "hash" if hashes else "ordinal", "columns": ["plan"], **({"buckets": 4} if hashes else {})},
    ]
    return on_customers(*steps)


@case
def odd_column_names():
    rows = [{name: float(at * row) for at, name in enumerate(ODD_TEXTS, 1)} for row in range(3)]
    return featurizers.fit(rows, [{"kind": "standardize"}]), rows


def _odd_levels(levels, *steps):
    rows = records(level=levels, y=list(range(len(levels))))
    unseen = [each + end for each in levels[:12] for end in ("'", "\\", " ")] + [None, ""]
    fitted = featurizers.fit(rows, list(steps), target="y", task="regression", types={"level": "category"})
    return fitted, rows + records(level=unseen + [each.upper() for each in levels])


@case
def odd_levels():
    levels = [*ODD_TEXTS, "${spark.master}", "Oslo", "OSLO", "oslo", "x" * 70, "x" * 70 + "y", "é" * 300]
    return _odd_levels(levels, {"kind": "one_hot"})


@case
def odd_levels_in_any_case():
    return _odd_levels(ODD_TEXTS, {"kind": "one_hot", "fold_case": True})


@case
def odd_levels_in_a_long_table():
    """Many levels are looked up in an array."""
    return _odd_levels(
        [*ODD_TEXTS, "${spark.master}", *map("level {}".format, range(80))], {"kind": "ordinal"}
    )


@case
def odd_texts_in_formulas():
    rows = records(a=[*ODD_TEXTS, None], b=[None, *ODD_TEXTS[:20], *ODD_TEXTS[:19:-1]])
    texts = [f"a in {ODD_TEXTS[::2]!r}", "a == b", "len(a)", "len(a + b)", 'startswith(a, "\\\\")']
    texts += ['coalesce(a, b) + "\'" == "it\'s\'"', 'lower(a) in ["οδος", "null", "straße"]', "a[:2] == '--'"]
    return formulas(rows, texts, types={"a": "category", "b": "category"})


@case
def untidy_strings():
    rows = records(code=["12", "7", "0", "-3", "a b", "café", "1.5", "n/a", "unknown"])
    steps = [{"kind": "one_hot"}]
    served = [
        "12.0",
        "12.00",
        "12.000",
        "012.0",
        "0.0",
        "-3.0",
        "-0.0",
        " 7 ",
        "\t7\r\n",
        "\ufeff7",
        "7\u3000",
    ]
    served += ["a\xa0b", "a  b", "cafe\u0301", "1.50", " ", "\xa0", " unknown", "-999", "-999.0", "12.0\n"]
    fitted = featurizers.fit(rows, steps, types={"code": "category"}, missing=["unknown", "-999"])
    return fitted, rows + records(code=served)


@case
def strings_of_an_imported_pipeline():
    """scikit-learn neither trims nor composes them."""
    table = pd.DataFrame({"code": ["12", "12.0", " 7", "café"]})
    encoder = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    rows = records(code=[*table["code"], "7", "cafe\u0301", "12.00", None])
    return featurizers.from_sklearn(encoder.fit(table), table), rows


@case
def markers_among_numbers():
    rows = records(x=[1.0, 2.0, -999.0, 4.0, None])
    return featurizers.fit(rows, [{"kind": "impute", "indicator": True}], missing=["-999"]), rows


@case
def functions_of_one_number():
    texts = [f"{name}(x)" for name, each in FUNCTIONS.items() if each.usage in ("x", "degrees", "radians")]
    texts += ["round(x)", "round(x, 2)", "round(x, -2)", "-x", "x * pi()", "x / (1 + 1e-8)", "x + 1e-50"]
    texts += [f"x ** {power}" for power in (2, 3, -2, 0.5, -1, 0, 1.5)] + ["2 ** x", "(-2) ** x", "0 ** x"]
    texts += ["x / 0", "0 / x", "x * 1e300", "x * 1e-300", "x / 1e-300", "floor(log10(x))", "floor(log2(x))"]
    return formulas(records(x=NUMBERS), texts)


@case
def functions_of_two_numbers():
    texts = [
        f"x {sign} y" for sign in ("+", "-", "*", "/", "//", "%", "**", "<", "<=", "==", "!=", ">", ">=")
    ]
    texts += ["min(x, y)", "max(x, y, 1)", "clip(x, y, 3)", "atan2(x, y)", "coalesce(x / y, x * y, 7)"]
    texts += ["x if y > 0 else None", "is_missing(x) or x < y", "not (x > 0 and y > 0)", "x in [1, 2.5]"]
    texts += ["x * y / (x - y)", "exp(x) * y - exp(y)", "log(x) / log(y)", "(x > 0) + (y > 0)"]
    return formulas([{"x": x, "y": y} for x, y in product(NUMBERS, NUMBERS)], texts)


@case
def every_part_of_a_date():
    starts = [datetime(2021, 3, 14, 7), datetime(2021, 11, 7, 6), datetime(2021, 1, 1), datetime(1970, 1, 1)]
    starts += [datetime(1900, 3, 1), datetime(2000, 3, 1), datetime(2024, 12, 30), datetime(2300, 7, 1)]
    around = [timedelta(seconds=each) for each in (-86400, -1, -0.001, 0, 0.999, 3600, 5 * 3600)]
    moments = [start + shift for start in starts for shift in around]
    rows = records(at=[*moments, datetime(1, 1, 2), datetime(9999, 12, 30, 23, 59, 59), None])
    steps = [
        {"kind": "expression", "features": {"late": 'at >= "2021-01-01"', "age": 'at - "2021-01-01"'}},
        *(
            {"kind": "datetime_parts", "parts": list(get_args(Part)), "keep": keep, **zone}
            for keep, zone in [(True, {"timezone": "America/New_York", "name": "ny"}), (False, {})]
        ),
    ]
    return featurizers.fit(rows, steps), rows


@case
def edges_and_their_neighbours():
    edges = [-1e300, -2.5, 0.0, 1e-300, 0.1, 1 / 3, 1 + 1e-8, 123456.789e10]
    values = [np.nextafter(edge, way) for edge in edges for way in (-np.inf, edge, np.inf)]
    rows = records(left=values, right=values)
    steps = [{"kind": "bin_edges", "columns": [side], "edges": edges, "closed": side} for side in rows[0]]
    return featurizers.fit(rows, steps), rows


def _binned_after(step, columns):
    """Many bins, so that most training values are an edge."""
    return on_customers(step, {"kind": "bin_quantile", "columns": columns, "bins": 239})


@case
def bins_of_a_logarithm():
    return _binned_after({"kind": "log1p", "columns": ["visits", "height"]}, ["visits", "height"])


@case
def bins_of_a_power():
    return _binned_after({"kind": "power", "columns": ["visits", "height"]}, ["visits", "height"])


@case
def bins_of_a_projection():
    return _binned_after({"kind": "pca", "columns": ["signal"], "components": 2}, ["pca"])


@case
def percentiles_of_a_logarithm():
    return on_customers(
        {"kind": "log1p", "columns": ["visits", "age"]}, {"kind": "percentile", "columns": ["visits", "age"]}
    )


@case
def levels_of_a_logarithm():
    return on_customers({"kind": "log1p", "columns": ["visits"]}, {"kind": "one_hot", "columns": ["visits"]})


@case
def trees_of_a_logarithm():
    columns = ["visits", "height"]
    return on_customers(
        {"kind": "log1p", "columns": columns}, {"kind": "forest_features", "columns": columns, "trees": 2}
    )


@case
def rounded_logarithms():
    rows = records(x=[base**power for base in (2.0, 3.0, 10.0) for power in range(-3, 12)])
    steps = [
        {
            "kind": "round",
            "columns": ["x"],
            "log_base": base,
            "mode": mode,
            "keep": True,
            "name": f"{mode}{base}",
        }
        for base in (2, 3, 10)
        for mode in ("floor", "truncate", "nearest")
    ]
    return featurizers.fit(rows, steps), rows


@case
def norm_of_a_sparse_block():
    """Zeros stay zeros through a norm, though each term went through a logarithm."""
    forest = {"kind": "forest_features", "columns": ["age", "income"], "trees": 2, "max_depth": 2}
    later = [{"kind": kind, "columns": ["forest_features"]} for kind in ("log1p", "max_abs", "unit_length")]
    return on_customers(forest, *later)


CASES |= {name: cache(lambda steps=steps: on_customers(*steps)) for name, steps in OPTIONS.items()}
