"""F-max's rivals against scikit-learn and Weka, and against their definitions written as loops."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.feature_selection import SelectKBest, VarianceThreshold, chi2
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score
from sklearn.svm import LinearSVC

import featurizers
from featurizers.training import query
from tests.support.tables import assert_same_bits, customers, dense, fit_one, learned

RANKERS = ["select_chi2", "select_information_gain", "select_symmetrical_uncertainty", "select_relieff"]
both_forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def select(kind, values, labels, **options):
    table = values if isinstance(values, dict) else {"x": values}
    return fit_one(table | {"y": labels}, {"kind": kind, **options}, target="y")


def scores(featurizer):
    return np.array(list(learned(featurizer)["scores"].values()))


def positions(names):
    return [int(name.split(":")[1]) for name in names]


def counts_and_labels(seed=0, rows=120, width=20, classes=4):
    random = np.random.default_rng(seed)
    labels = (classes * random.random(rows) ** 2).astype(int)
    rates = random.gamma(0.5, 1, (classes, width)) * np.geomspace(0.1, 1.5, width)
    return np.minimum(random.poisson(rates[labels]), 5).astype(float), labels


@both_forms
def test_chi2_equals_scikit_learn(form, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 8)
    counts, labels = counts_and_labels()
    featurizer, peer = (
        select("select_chi2", form(counts), labels, k=6),
        SelectKBest(chi2, k=6).fit(counts, labels),
    )
    np.testing.assert_allclose(scores(featurizer), np.nan_to_num(peer.scores_), rtol=1e-12)
    assert_same_bits(featurizer.transform({"x": form(counts)}), peer.transform(counts))
    assert positions(learned(featurizer)["selected"]) == np.argsort(-scores(featurizer))[:6].tolist()


@both_forms
def test_information_scores_equal_scikit_learn(form):
    counts, labels = counts_and_labels()
    levels = (counts if form is np.asarray else counts > 0).astype(int).T
    gain = [mutual_info_score(labels, column) / np.log(2) for column in levels]
    uncertainty = [normalized_mutual_info_score(labels, column) for column in levels]
    for kind, expected in [
        ("select_information_gain", gain),
        ("select_symmetrical_uncertainty", uncertainty),
    ]:
        np.testing.assert_allclose(scores(select(kind, form(counts), labels)), expected, atol=1e-13)


def test_information_gain_bins_many_values_and_gives_missing_a_level():
    values, labels = load_wine(return_X_y=True)
    values = values + np.random.default_rng(0).normal(0, 1e-6, values.shape)
    values[:30, 2] = np.nan
    cuts = np.nanquantile(values, [0.25, 0.5, 0.75], axis=0).T
    bins = [
        np.where(x == x, np.searchsorted(edges, x, "right"), -1)
        for x, edges in zip(values.T, cuts, strict=True)
    ]
    expected = [mutual_info_score(labels, column) / np.log(2) for column in bins]
    np.testing.assert_allclose(scores(select("select_information_gain", values, labels, bins=4)), expected)


def relieff_by_definition(values, labels, neighbors):
    values = np.where(values == values, values, np.nanmean(values, axis=0))
    scaled = values / np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), 1)
    weights, probes = np.zeros(values.shape[1]), range(len(values))
    for probe in probes:
        differences = np.abs(scaled - scaled[probe])
        nearest = [row for row in np.argsort(differences.sum(axis=1).round(9), kind="stable") if row != probe]
        for label in set(labels):
            if rows := [row for row in nearest if labels[row] == label][:neighbors]:
                share = (
                    -1
                    if label == labels[probe]
                    else np.sum(labels == label) / np.sum(labels != labels[probe])
                )
                weights += share * differences[rows].mean(axis=0)
    return weights / len(probes)


@both_forms
@pytest.mark.parametrize("neighbors", [1, 10, 50])
def test_relieff_equals_its_definition(form, neighbors):
    values, labels = counts_and_labels(1, rows=80)
    values[::2] *= -1
    values[5, 1], values[6, 19], values[:, 7], labels[0] = np.nan, np.nan, 3, 9  # and a class of one row
    found = scores(select("select_relieff", form(values), labels, neighbors=neighbors))
    np.testing.assert_allclose(found, relieff_by_definition(values, labels, neighbors), atol=1e-12)


def test_relieff_equals_weka():
    """ReliefFAttributeEval of Weka 3.6.14, with its defaults."""
    expected = [
        0.119237429926, 0.070845561242, 0.040611782699, 0.057372897295, 0.042698402691, 0.103929258396,
        0.168206888058, 0.071834608296, 0.061672299172, 0.110854392553, 0.100941142211, 0.180978816004,
        0.161685951044,
    ]  # fmt: skip
    found = scores(select("select_relieff", *load_wine(return_X_y=True)))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_consistency_finds_the_subset_that_weka_finds():
    """ConsistencySubsetEval with GreedyStepwise, of Weka 3.6.14."""
    values, labels = load_wine(return_X_y=True)
    featurizer = select("select_consistency", (values > np.median(values, axis=0)).astype(float), labels)
    assert positions(featurizer.feature_names) == [0, 1, 4, 6, 8, 9, 10, 12]


def conflicts(levels, labels, features):
    groups = {}
    for row, label in zip(levels[:, sorted(features)], labels, strict=True):
        groups.setdefault(row.tobytes(), Counter())[label] += 1
    mixed_pairs = sum(a * b for each in groups.values() for a, b in combinations(each.values(), 2))
    return len(labels) - sum(max(each.values()) for each in groups.values()), mixed_pairs


def consistency_by_definition(levels, labels, slack=0):
    everything, chosen = range(levels.shape[1]), []
    allowed = conflicts(levels, labels, everything)[0] + slack
    while conflicts(levels, labels, chosen)[0] > allowed:
        chosen.append(min(everything, key=lambda feature: conflicts(levels, labels, [*chosen, feature])))
    for feature in chosen[::-1]:
        if conflicts(levels, labels, set(chosen) - {feature})[0] <= allowed:
            chosen.remove(feature)
    return chosen


@both_forms
@pytest.mark.parametrize(("seed", "tolerance"), [(0, 0), (1, 0), (2, 0.125), (3, 0)])
def test_consistency_equals_its_definition(form, seed, tolerance):
    counts, labels = counts_and_labels(seed, rows=80, width=14, classes=5)
    counts[:8, 13] = np.nan
    levels = np.nan_to_num(counts, nan=-1) if form is np.asarray else counts > 0
    featurizer = select("select_consistency", form(counts), labels, tolerance=tolerance)
    chosen = consistency_by_definition(levels, labels, tolerance * 80)
    assert positions(learned(featurizer)["selected"]) == chosen
    added = [
        conflicts(levels, labels, set(chosen) - {f})[0] - conflicts(levels, labels, chosen)[0]
        for f in range(14)
    ]
    np.testing.assert_allclose(scores(featurizer) * 80, added)
    assert len(select("select_consistency", form(counts), labels, max_features=2).feature_names) == 2


@pytest.mark.parametrize(
    ("kind", "options"), [("select_relieff", {"k": 2, "probes": 100}), ("select_consistency", {})]
)
def test_a_sample_finds_features_that_matter_only_together(kind, options):
    bits = np.random.default_rng(0).integers(0, 2, (3000, 7))
    featurizer = select(kind, bits, bits[:, 2] ^ bits[:, 5], max_rows=500, **options)
    assert featurizer.feature_names == ["x:2", "x:5"]
    assert (learned(featurizer)["sampled"], learned(featurizer)["sample_size"]) == (True, 500)


@both_forms
@pytest.mark.parametrize("threshold", [0, 0.3])
def test_variance_equals_scikit_learn(form, threshold):
    values, _ = counts_and_labels()
    values[:, 0], values[:, 1], values[3, 19] = 0, 2, np.nan
    featurizer = fit_one({"x": form(values)}, {"kind": "select_variance", "threshold": threshold})
    assert_same_bits(
        featurizer.transform({"x": form(values)}), VarianceThreshold(threshold).fit_transform(values)
    )
    np.testing.assert_allclose(scores(featurizer), np.nanvar(values, axis=0))


def test_variance_is_judged_beyond_rounding():
    table = {"noise": [0.3, 0.1 + 0.2], "tiny": [1e-200, 2e-200], "huge": [1e200, -1e200], "edge": [0.1, 0.8]}
    assert fit_one(table, {"kind": "select_variance"}).feature_names == ["tiny", "huge", "edge"]
    assert fit_one(table, {"kind": "select_variance", "threshold": 0.1225}).feature_names == ["huge"]


@pytest.mark.parametrize("kind", RANKERS)
def test_ties_go_to_the_earlier_and_a_large_k_keeps_all(kind):
    table, labels = {"flat": [0] * 6, "b": [0, 0, 0, 1, 2, 2], "a": [0, 0, 0, 1, 2, 2]}, list("xxxyyy")
    assert select(kind, table, labels, k=1).feature_names == ["b"]
    everything = select(kind, table, labels, k=99)
    assert (everything.feature_names, scores(everything)[0]) == (["flat", "b", "a"], 0)


@pytest.mark.parametrize("kind", RANKERS)
def test_a_feature_scores_the_same_beside_other_forms(kind):
    counts, labels = counts_and_labels()
    counts[:, 12:] = counts[:, 12:] > 0
    mixed = {"a": counts[:, :12], "b": sparse.csr_array(counts[:, 12:])}
    np.testing.assert_allclose(
        scores(select(kind, mixed, labels)), scores(select(kind, counts, labels)), atol=1e-13
    )


@pytest.mark.parametrize("kind", [*RANKERS, "select_consistency", "select_variance", "fmax"])
def test_selectors_take_indicators_and_terms_and_leave_values_alone(kind):
    rows = [
        {key: row[key] for key in ("visits", "member", "city", "review", "outcome")} for row in customers()
    ]
    steps = [{"kind": "passthrough", "columns": ["visits", "member"]}, {"kind": "one_hot"}, {"kind": "tfidf"}]
    before, after = (
        featurizers.fit(rows, steps=each, target="outcome") for each in (steps, [*steps, {"kind": kind}])
    )
    assert after.spec["steps"][-1]["columns"] == ["visits", "member", "city", "review"]
    kept = [before.feature_names.index(name) for name in after.feature_names]
    assert kept == sorted(kept)
    LinearSVC().fit(after.transform(rows), [row["outcome"] for row in rows])  # it refuses 64-bit indices
    assert_same_bits(after.transform(rows), dense(before.transform(rows))[:, kept])


@pytest.mark.parametrize(
    ("kind", "table", "labels", "message"),
    [
        ("select_chi2", {"a": [1, -1]}, "xy", "'a' has negative values"),
        ("select_variance", {"a": [1, 1]}, "xy", "No feature has a variance over 0"),
        ("select_consistency", {"a": [1, 1, 2, 2]}, "xyxy", "no better than"),
        *((kind, {"a": [1, 2]}, "xx", "class") for kind in [*RANKERS, "select_consistency"]),
    ],
)
def test_refusals_say_what_to_change(kind, table, labels, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        select(kind, table, list(labels))
