"""Formulas against pandas, their rules for gaps, and what the parser refuses."""

import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

import featurizers
from featurizers.errors import FeaturizerError
from featurizers.formulas.functions import FUNCTIONS
from tests.support.tables import ROOT, assert_same_bits, fit_one, transform_with_warnings

NAN = math.nan
TABLE = {
    "a": [1.5, -2.0, 0.0, None, 7.0],
    "b": [2.0, 0.0, 0.0, 3.0, None],
    "city": ["Oslo", "ROME", None, "Kyoto", "Oslo"],
    "unit price": [10.0, 20.0, 30.0, 40.0, 50.0],
    "start": [
        "2025-01-01T00:00:00",
        "2025-03-01T12:00:00",
        None,
        "2024-12-31T23:00:00",
        "2025-06-01T00:00:00",
    ],
    "end": ["2025-01-01T00:01:30", "2025-03-02T12:00:00", "2025-01-01T00:00:00", None, "2025-05-31T00:00:00"],
    "label": ["x", "y", "x", "y", "x"],
}


def fitted(formula, table=TABLE, **options):
    return fit_one(table, {"kind": "expression", "features": {"result": formula}}, **options)


@pytest.mark.parametrize(
    ("formula", "expected", "warned"),
    [
        ("a - b", [-0.5, -2, 0, NAN, NAN], False),
        ("a / b", [0.75, NAN, NAN, NAN, NAN], True),
        ("1 / (a / b)", [4 / 3, NAN, NAN, NAN, NAN], True),
        ("min(a / b, 5)", [0.75, NAN, NAN, NAN, NAN], True),
        ("a / b if b != 0 else 0", [0.75, 0, 0, NAN, NAN], False),
        ("coalesce(a / b, -1)", [0.75, -1, -1, -1, -1], False),
        ("log(a)", [math.log(1.5), NAN, NAN, NAN, math.log(7)], True),
        ("a ** 0", [1, 1, 1, NAN, 1], False),
        ("a % 4", [1.5, 2, 0, NAN, 3], False),
        ("round(a)", [2, -2, 0, NAN, 7], False),
        ('round(col("unit price") / 3, 1)', [3.3, 6.7, 10, 13.3, 16.7], False),
        ("clip(a, 0, 2)", [1.5, 0, 0, NAN, 2], False),
        ("0 <= a < 2", [1, 0, 1, NAN, 0], False),
        ("a > 0 or b > 0", [1, 0, 0, NAN, NAN], False),
        ("is_missing(a) or a > 0", [1, 0, 0, 1, 1], False),
        ("not is_missing(a) and a > 0", [1, 0, 0, 0, 1], False),
        ("a not in [-2, 7]", [1, 0, 1, NAN, 0], False),
        ("a if a > 0 else None", [1.5, NAN, NAN, NAN, 7], False),
        ('lower(city) in ["rome", "kyoto"]', [0, 1, NAN, 1, 0], False),
        ('city + "!" == "Oslo!"', [1, 0, NAN, 0, 1], False),
        ('city[:2] == "Ky" or startswith(city, "RO")', [0, 1, NAN, 1, 0], False),
        ("len(city)", [4, 4, NAN, 5, 4], False),
        ("end - start", [90, 86_400, NAN, NAN, -86_400], False),
        ('start + 3600 >= "2025-01-01T02:00:00+01:00"', [1, 1, NAN, 0, 1], False),
    ],
)
def test_values_gaps_and_the_warning(formula, expected, warned):
    features, notices = transform_with_warnings(fitted(formula), TABLE)
    np.testing.assert_allclose(features[:, 0], expected, rtol=1e-15)
    assert (("non_finite", "result") in notices) == warned


def test_haversine_is_scikit_learns():
    points = np.random.default_rng(0).uniform([-90, -180], [90, 180], (2, 200, 2))
    table = dict(zip(["p", "q", "r", "s"], np.hstack(points).T, strict=True))
    expected = haversine_distances(*np.radians(points)).diagonal() * 6371.0088
    np.testing.assert_allclose(fitted("haversine(p, q, r, s)", table).transform(table)[:, 0], expected, 1e-11)


def test_later_steps_take_a_result_by_name_and_its_columns_are_only_inputs():
    formulas = {"sum": "a + b", "size": '"large" if sum > 0 else "small"'}
    steps = [
        {"kind": "expression", "features": formulas},
        {"kind": "one_hot", "columns": ["size"]},
        {"kind": "max_abs", "columns": ["sum"]},
    ]
    featurizer = featurizers.fit(TABLE, steps=steps, target="label")
    assert set(featurizer.input_schema["required"]) == {"a", "b"}
    found = dict(zip(featurizer.feature_names, featurizer.transform({"a": -1, "b": -6})[0], strict=True))
    assert found == {"sum": -2, "size=large": 0, "size=small": 1, "size=(missing)": 0}


def test_diff_names_only_the_changed_formula():
    old, new = (
        fit_one(TABLE, {"kind": "expression", "features": {"kept": "a * 2", "edited": edited}})
        for edited in ("a + b", "a - b")
    )
    assert new.diff(old)["outputs"]["changed"] == ["edited"]


@pytest.mark.parametrize(
    ("formula", "position", "words"),
    [
        ("a + citty", 5, "city"),
        ("a + label", 5, "target"),
        ("a * city", 1, "needs a number"),
        ("1 + log(city)", 5, "needs a number"),
        ("a if b else 0", 6, "true or false"),
        ("start + end", 1, "a date"),
        ("a + city.lower()", 5, "dot"),
        ("a.__class__", 1, "dot"),
        ('__import__("os")', 1, "no function"),
        ("a + lg(b)", 5, "log"),
        ("(lambda: a)()", 2, "not allowed"),
        ("[x for x in a]", 1, "not allowed"),
        ("a ^ 2", 1, "**"),
        ("unit price * 2", 6, "col("),
        ("a + 1e999", 5, "finite"),
        ("a # note", 3, "comment"),
        ("-" * 101 + "a", 101, "100 deep"),
        ("a + " * 1000 + "a", 4001, "4,000"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_mistake_is_refused_with_its_position(formula, position, words):
    with pytest.raises(FeaturizerError, match=rf"At character {position}\b") as refusal:
        fitted(formula, target="label")
    assert words in str(refusal.value)


def test_the_page_lists_every_function():
    page = (ROOT / "docs" / "formulas.md").read_text()
    assert [name for name in FUNCTIONS if f"`{name}`" not in page and f"`{name}(" not in page] == []


UNARY = {
    **{name: getattr(np, name) for name in ("log", "log1p", "exp", "sqrt", "floor", "ceil", "sin", "cos")},
    "abs": np.abs,
    "round": np.round,
    "atan": np.arctan,
    "asin": np.arcsin,
    "-": np.negative,
}
BINARY = {
    "({} + {})": pd.Series.add,
    "({} - {})": pd.Series.sub,
    "({} * {})": pd.Series.mul,
    "({} / {})": pd.Series.div,
    "min({}, {})": np.minimum,
    "max({}, {})": np.maximum,
    "coalesce({}, {})": pd.Series.fillna,
}
TESTS = {"<": pd.Series.lt, ">=": pd.Series.ge, "==": pd.Series.eq, "!=": pd.Series.ne}


def random_formula(pick, frame, depth):
    """Its text, and its values by pandas."""
    if depth == 0:
        if (name := pick.choice([*frame, *frame, None])) is not None:
            return name, frame[name]
        return str(number := pick.choice([0, 1, 2.5, 10])), pd.Series(float(number), frame.index)
    (a, x), (b, y), (c, z) = (random_formula(pick, frame, pick.randrange(depth)) for _ in range(3))
    name = pick.choice([*UNARY, *BINARY, *BINARY, *TESTS])
    if name in UNARY:
        text, values = f"{name}({a})", UNARY[name](x)
    elif name in BINARY:
        text, values = name.format(a, b), BINARY[name](x, y)
    else:
        text, values = f"({c} if {a} {name} {b} else {a})", z.where(TESTS[name](x, y), x)
        values = values.where(x.notna() & y.notna())
    return text, values.where(np.isfinite(values))


@pytest.mark.parametrize("seed", range(5))
def test_random_formulas_equal_pandas_alone_and_in_a_batch(seed):
    pick, generator = random.Random(seed), np.random.default_rng(seed)
    cells = generator.choice([0, 1, -1, 0.5, 2.5, 700, 1e200, NAN, *generator.normal(size=12)], (40, 3))
    frame = pd.DataFrame(cells, columns=["x", "y", "z"])
    with np.errstate(all="ignore"):
        cases = [random_formula(pick, frame, 4) for _ in range(60)]
    formulas = {f"f{at}": f"{text} + 0 * coalesce(x, 0)" for at, (text, _) in enumerate(cases)}
    featurizer = fit_one(frame, {"kind": "expression", "features": formulas})
    features = featurizer.transform(frame)
    for found, (text, expected) in zip(features.T, cases, strict=True):
        np.testing.assert_array_equal(found, expected, err_msg=text)
    assert_same_bits(np.vstack([featurizer.transform(row) for row in frame.to_dict("records")]), features)


def test_any_string_of_tokens_fits_or_is_refused_with_a_position():
    pick, outcomes = random.Random(0), set()
    operands = [
        "a",
        "b",
        "city",
        "start",
        "1",
        "0.5",
        '"Oslo"',
        '""',
        "None",
        "True",
        "[1, 2]",
        "(a > 0)",
        "é",
    ]
    operators = [
        *"+-*/%<,.:=@",
        "**",
        "//",
        "==",
        " and ",
        " or ",
        " in ",
        " if ",
        " else ",
        " is ",
        "\n",
        "\\",
    ]
    wrappers = ["{}"] * 30 + ["({})", "not {}", "-{}", "{}[:2]", "f'{{{}}}'", "{})", "col({})", "\0{}"]
    wrappers += [f"{name}({{}})" for name in FUNCTIONS]

    def tokens(depth):
        if depth == 0:
            return pick.choice(operands)
        parts = [tokens(pick.randrange(depth)) for _ in range(pick.randint(1, 3))]
        return pick.choice(wrappers).format(pick.choice([*operators, ",", ",", "+"]).join(parts))

    for _ in range(1500):
        steps = [{"kind": "expression", "features": {"result": (formula := tokens(3)), "kept": "a"}}]
        try:
            features = featurizers.fit(TABLE, steps=steps).transform(TABLE)
        except FeaturizerError as refusal:
            assert "At character" in str(refusal) or "'result'" in str(refusal), (formula, str(refusal))
            outcomes.add("refused")
        else:
            assert not np.isinf(features).any(), formula
            outcomes.add("fitted")
    assert outcomes == {"fitted", "refused"}
