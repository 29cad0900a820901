"""MDLP, CAIM, ChiMerge and the adaptive quantizer: against Weka's and R's cuts, and against their rules."""

import json
import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import datasets
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import featurizers
from featurizers.steps.discretization.bin_adaptive import Interval, by_classifier
from tests.support.tables import columns_of, fit_one, learned, warning_codes

REFERENCE = json.loads(Path(__file__).with_name("discretization_cuts.json").read_text())
SUPERVISED = ["bin_mdlp", "bin_caim", "bin_chimerge", "bin_adaptive"]
R_CHIMERGE = {"kind": "bin_chimerge", "variant": "r", "max_bins": None}


@cache
def real(name):
    return columns_of(getattr(datasets, f"load_{name}")())


def edges_of(x, y, step, **options):
    return learned(fit_one({"x": x, "y": y}, step, target="y", task="classification", **options), "x")[
        "edges"
    ]


def assert_cuts(found, expected):
    assert found == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("name", ["iris", "wine"])
@pytest.mark.parametrize("method", ["mdlp", "caim", "0.10", "0.05", "0.01"])
def test_cuts_equal_weka_and_r(name, method):
    step = {"kind": f"bin_{method}"} if method.isalpha() else R_CHIMERGE | {"alpha": float(method)}
    found = learned(fit_one(real(name), step, target="label"))["columns"]
    assert len(found) == len(REFERENCE[name])
    for entry in REFERENCE[name]:
        assert_cuts(found[entry["column"]]["edges"], (entry | entry["chimerge_r"])[method])


@pytest.mark.parametrize("case", REFERENCE["ties"])
def test_ties_fall_as_in_weka_and_r(case):
    assert_cuts(edges_of(case["x"], case["y"], case["step"]), case["edges"])


def test_kerbers_table():
    featurizer = fit_one(real("iris"), {"kind": "bin_chimerge", "alpha": 0.1}, target="label")
    found = learned(featurizer, "sepal length (cm)")
    assert_cuts(found["edges"], REFERENCE["kerber"]["edges"])
    assert found["class_counts"] == REFERENCE["kerber"]["class_counts"]


def midpoints(x):
    return [(a + b) / 2 for a, b in pairwise(sorted(set(x)))]


def bits(y):
    return -sum(count / len(y) * math.log2(count / len(y)) for count in Counter(y).values())


def naive_mdlp(x, y):
    def cost(cut):
        return round(sum(len(side) * bits(side) for side in (y[x < cut], y[x > cut])), 9)

    if not midpoints(x):
        return []
    cut = min(midpoints(x), key=cost)
    left, right = y[x < cut], y[x > cut]
    k, k1, k2 = (len(set(each)) for each in (y, left, right))
    delta = math.log2(3**k - 2) - (k * bits(y) - k1 * bits(left) - k2 * bits(right))
    if bits(y) - cost(cut) / len(y) <= (math.log2(len(y) - 1) + delta) / len(y):
        return []
    return [*naive_mdlp(x[x < cut], left), cut, *naive_mdlp(x[x > cut], right)]


def naive_caim(x, y):
    def score(cuts):
        bins = np.searchsorted(sorted(cuts), x)
        parts = [y[bins == each] for each in range(len(cuts) + 1)]
        return sum(Fraction(int(np.bincount(part).max()) ** 2, len(part)) for part in parts) / len(parts)

    cuts, last = [], 0
    while free := [cut for cut in midpoints(x) if cut not in cuts]:
        best = max(free, key=lambda cut: score([*cuts, cut]))
        if score([*cuts, best]) <= last and len(cuts) + 1 >= len(set(y)):
            break
        cuts.append(best)
        last = score(cuts)
    return sorted(cuts)


def naive_chimerge(x, y, variant, alpha, max_bins):
    @cache
    def chi_square(*pair):
        observed = [[count + (Fraction(1, 10_000) if variant == "r" else 0) for count in row] for row in pair]
        total, rows = 0, sum(map(sum, observed))
        for row in observed:
            for count, column in zip(row, zip(*observed, strict=True), strict=True):
                expected = Fraction(sum(row) * sum(column), rows)
                total += (count - expected) ** 2 / max(expected, 0 if variant == "r" else Fraction(1, 2))
        return float(f"{float(total):.11e}")

    classes, cuts = sorted(set(y)), midpoints(x)
    table = [tuple(int(np.sum((x == value) & (y == each))) for each in classes) for value in sorted(set(x))]
    critical = stats.chi2.ppf(1 - alpha, len(classes) - 1)
    while cuts:
        lowest, at = min((chi_square(*pair), at) for at, pair in enumerate(pairwise(table)))
        if lowest > critical and len(table) <= (max_bins or len(table)):
            break
        table[at : at + 2] = [tuple(map(sum, zip(*table[at : at + 2], strict=True)))]
        del cuts[at]
    return cuts


def tied_columns(seed):
    """From a few values to none tied, from noise to clean stretches, and a mirror image, which ties cuts."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(2 * random.integers(6, 30)) % random.integers(2, 6))
    columns = [
        np.round((y * signal + random.normal(size=len(y))) * grain)
        for signal in (0, 1, 4)
        for grain in (0.5, 2, 6)
    ]
    columns.append(np.argsort(np.argsort(y + random.random(len(y)))) * 1.0)
    columns.append(np.abs(columns[-2]) * np.where(np.arange(len(y)) % 2, 1, -1))
    return {f"x{index}": column for index, column in enumerate(columns)}, y


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("step", "naive"),
    [
        ({"kind": "bin_mdlp"}, naive_mdlp),
        ({"kind": "bin_caim"}, naive_caim),
        ({"kind": "bin_chimerge", "variant": "kerber", "alpha": 0.2, "max_bins": None}, naive_chimerge),
        ({"kind": "bin_chimerge", "variant": "kerber", "alpha": 0.5, "max_bins": 3}, naive_chimerge),
        ({"kind": "bin_chimerge", "variant": "r", "alpha": 0.2, "max_bins": None}, naive_chimerge),
    ],
    ids=["mdlp", "caim", "kerber", "kerber-capped", "r"],
)
def test_random_tied_columns_follow_the_rules(step, naive, seed):
    columns, y = tied_columns(seed)
    found = learned(fit_one(columns | {"y": y}, step, target="y"))["columns"]
    options = {key: value for key, value in step.items() if key != "kind"}
    for name, x in columns.items():
        assert found[name]["edges"] == naive(x, y, **options), name


@pytest.mark.parametrize("kind", SUPERVISED)
def test_row_order_moves_no_cut(kind):
    columns, y = tied_columns(11)
    table, order = columns | {"y": y}, np.random.default_rng(0).permutation(len(y))
    before, after = (
        learned(fit_one(each, {"kind": kind}, target="y"))["columns"]
        for each in (table, {name: column[order] for name, column in table.items()})
    )
    assert any(before[name]["edges"] for name in columns)
    assert [before[name]["edges"] for name in columns] == [after[name]["edges"] for name in columns]


def test_mdlp_peels_a_long_periodic_column():
    x = np.arange(100_000.0)
    assert edges_of(x, x // 500 % 2, {"kind": "bin_mdlp"}) == list(np.arange(499.5, 99_999, 500))


@pytest.mark.parametrize("kind", ["bin_mdlp", "bin_caim", "bin_chimerge"])
def test_many_classes(kind):
    x = np.arange(9000.0)
    step = {"kind": kind} | ({"max_bins": None, "alpha": 0.999999} if kind == "bin_chimerge" else {})
    assert edges_of(x // 50, x // 150, step) == list(np.arange(2.5, 179, 3))
    if kind != "bin_chimerge":  # more classes than a byte holds
        assert edges_of(x, x // 30, step) == list(np.arange(29.5, 8999, 30))


@pytest.mark.parametrize("kind", SUPERVISED)
@pytest.mark.parametrize("closed", ["left", "right"])
def test_neighbouring_floats_are_parted(kind, closed):
    x = np.repeat([1.0, np.nextafter(1.0, 2)], 20)
    featurizer = fit_one({"x": x, "y": x > 1}, {"kind": kind, "closed": closed}, target="y")
    assert featurizer.transform({"x": x})[:, 0].tolist() == (x > 1).tolist()


@pytest.mark.parametrize("kind", SUPERVISED)
def test_gaps_in_the_column_and_the_labels_are_skipped(kind):
    x, y = list(range(40)), ["a"] * 20 + ["b"] * 20
    assert edges_of([*x, None, 19.2], [*y, "a", None], {"kind": kind}) == [19.5]


@pytest.mark.parametrize("kind", SUPERVISED)
def test_one_class_gives_no_cut(kind):
    assert edges_of(list(range(30)), ["a"] * 30, {"kind": kind}) == []


@pytest.mark.parametrize("encode", ["ordinal", "one_hot", "mean"])
def test_drop_uncut_selects(encode):
    table = {"noise": np.arange(40.0) % 2, "x": np.arange(40.0), "y": np.arange(40) // 20}
    step = {"kind": "bin_mdlp", "drop_uncut": True, "encode": encode}
    expected = fit_one(table, step | {"columns": ["x"]}, target="y")
    apart = [step | {"columns": [name]} for name in ("noise", "x")]
    for steps in ([step], apart):
        featurizer = featurizers.fit(table, steps=steps, target="y")
        assert featurizer.feature_names == expected.feature_names
        assert warning_codes(featurizer) == ["no_cuts"]
        np.testing.assert_array_equal(featurizer.transform(table), expected.transform(table))
    with pytest.raises(featurizers.FeaturizerError, match="no features"):
        fit_one(table, apart[0], target="y")


def test_chimerge_refuses_a_table_that_would_not_fit_in_memory():
    x = np.arange(40_000.0)
    with pytest.raises(featurizers.FeaturizerError, match=r"40,000 distinct values.*sample_rows"):
        edges_of(x, x % 1000, {"kind": "bin_chimerge"})


@pytest.mark.parametrize("cut_by", ["entropy", "classifier"])
def test_adaptive_finds_real_steps_and_seldom_cuts_noise(cut_by):
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 1500)
    y = random.random(1500) < np.array([0.05, 0.9, 0.5])[x.astype(int)]
    noise = {f"n{index}": random.normal(size=1500) for index in range(30)}
    step = {"kind": "bin_adaptive", "cut_by": cut_by}
    found = learned(fit_one({"x": x, "y": y, **noise}, step, target="y"))["columns"]
    assert found["x"]["edges"] == pytest.approx([1, 2], abs=0.05)
    assert sum(bool(found[name]["edges"]) for name in noise) <= 2
    assert edges_of(x, y, {**step, "max_bins": 2}) == found["x"]["edges"][:1]


@pytest.mark.parametrize("seed", range(3))
def test_adaptive_picks_the_cut_where_a_trained_classifier_scores_best(seed):
    random = np.random.default_rng(seed)
    x = np.sort(random.integers(0, 25, 301)).astype(float)
    y, folds = np.digitize(x + random.normal(0, 6, 301), [14, 22]), random.permutation(301) % 3
    model, cuts = DecisionTreeClassifier(class_weight="balanced"), np.unique(x)[:-1]
    predictions = (cross_val_predict(model, x[:, None] > cut, y, cv=PredefinedSplit(folds)) for cut in cuts)
    best = cuts[np.argmax([balanced_accuracy_score(y, each) for each in predictions])]
    assert by_classifier(Interval(x, y, folds)) == np.count_nonzero(x <= best)


def test_supervised_threshold_is_a_decision_stump():
    table = real("breast_cancer")
    found = learned(fit_one(table, {"kind": "threshold", "at": "supervised"}, target="label"))["columns"]
    for name in found:
        stump = DecisionTreeClassifier(criterion="entropy", max_depth=1)
        stump.fit(table[name][:, None], table["label"])
        assert found[name]["threshold"] == pytest.approx(stump.tree_.threshold[0], rel=1e-6)
