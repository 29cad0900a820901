"""F-max against the published example and against its definition, written as loops."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

import featurizers
from featurizers.text.counter import TermCounter
from featurizers.training import query
from tests.support.tables import assert_same_bits, dense, fit_one, learned, warning_codes

MODES = ["none", "max", "spread", "per_class", "class_scores"]
PEOPLE = {
    "shoes": [9, 9, 9, 5, 6, 5],
    "hair": [5, 10, 20, 15, 25, 25],
    "nose": [5, 5, 6, 5, 6, 5],
    "y": list("MMMWWW"),
}


def fmax(table, **options):
    return fit_one(table, {"kind": "fmax", **options}, target="y")


def test_the_published_example():
    featurizer = fmax(PEOPLE)
    found = learned(featurizer)
    assert featurizer.feature_names == ["shoes", "hair"]
    assert found["mean_f_measure"] == pytest.approx(0.3778300718072642, rel=1e-14)
    keys = ["feature", "recall", "precision", "f_measure", "contrast"]
    expected = {
        "M": ["shoes", 27 / 43, 27 / 78, 0.4462809917355372, 1.3226032190342898],
        "W": ["hair", 65 / 100, 65 / 97, 0.6598984771573604, 1.2531816950988357],
    }
    for label, figures in expected.items():
        assert found["classes"][label] == [pytest.approx(dict(zip(keys, figures, strict=True)), abs=1e-15)]


def counts_and_labels(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(4, 60, p=[0.5, 0.25, 0.15, 0.1])
    rates = random.gamma(0.7, 1, (4, 25)) * (random.random((4, 25)) < 0.6)
    rates[:, 3], rates[:, 4] = 0, [0, 6, 0, 0]  # a feature that never occurs, and an exclusive one
    return random.poisson(rates[labels]) * random.random((60, 25)), labels


def by_definition(counts, labels, keep_exclusive=True, mean_over="present"):
    """The F-measures, and each class's {feature: contrast}."""
    classes, features = range(labels.max() + 1), range(counts.shape[1])
    measure = np.zeros((len(classes), len(features)))
    for c in classes:
        for f in features:
            if total := counts[labels == c, f].sum():
                recall, precision = total / counts[:, f].sum(), total / counts[labels == c].sum()
                measure[c, f] = 2 * recall * precision / (recall + precision)
    having = {f: [c for c in classes if measure[c, f]] for f in features if counts[:, f].any()}
    mean = {f: measure[having[f] if mean_over == "present" else classes, f].mean() for f in having}
    overall = np.mean(list(mean.values()))
    chosen = [
        {f: measure[c, f] / mean[f] for f in having if measure[c, f] > max(mean[f], overall)} for c in classes
    ]
    for c in classes if keep_exclusive else ():
        largest = max(chosen[c].values(), default=1)
        chosen[c] = {f: largest for f in having if having[f] == [c] and measure[c, f] > overall} | chosen[c]
    return measure, [dict(sorted(each.items())) for each in chosen]


def expected_features(mode, counts, measure, chosen, exponent):
    union = sorted({f for each in chosen for f in each})
    if mode == "per_class":
        return {
            f"fmax:{c}:x:{f}": counts[:, f] * g**exponent
            for c, each in enumerate(chosen)
            for f, g in each.items()
        }
    if mode == "class_scores":
        return {
            f"fmax:{c}": sum(counts[:, f] * g**exponent for f, g in each.items())
            for c, each in enumerate(chosen)
        }
    weight = {
        "none": lambda f: 1,
        "max": lambda f: max(each.get(f, 0) for each in chosen),
        "spread": lambda f: measure[:, f].max() / measure[:, f].mean(),
    }[mode]
    return {f"x:{f}": counts[:, f] * weight(f) ** exponent for f in union}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"keep_exclusive": False}, {"mean_over": "all"}], ids=str)
def test_equal_to_the_definition(mode, form, options, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 8)
    (counts, labels), fresh = counts_and_labels(0), counts_and_labels(1)[0]
    featurizer = fmax({"x": form(counts), "y": labels}, contrast=mode, exponent=0.5, **options)
    expected = expected_features(mode, fresh, *by_definition(counts, labels, **options), 0.5)
    found = featurizer.transform({"x": form(fresh)})
    assert featurizer.feature_names == list(expected)
    assert sparse.issparse(found) == (form is sparse.csr_array and mode != "class_scores")
    np.testing.assert_allclose(dense(found), np.column_stack(list(expected.values())), rtol=1e-12)
    assert_same_bits(featurizer.transform({"x": form(fresh[7:8])}), dense(found)[7:8])
    assert featurizer.transform({"x": form(fresh[:0])}).shape == (0, len(expected))
    assert not dense(featurizer.transform({"x": form(fresh[:2] * 0)})).any()


def test_exclusive_features_are_kept_unless_the_paper_is_followed():
    counts, labels = counts_and_labels(0)
    assert "x:4" in fmax({"x": counts, "y": labels}).feature_names
    assert "x:4" not in fmax({"x": counts, "y": labels}, keep_exclusive=False).feature_names


def test_class_lists_fall_by_f_measure_and_similarity_is_the_cosine():
    counts, labels = counts_and_labels(2)
    found, (measure, chosen) = learned(fmax({"x": counts, "y": labels})), by_definition(counts, labels)
    for c, each in enumerate(chosen):
        best = sorted(each, key=lambda f: -measure[c, f])
        assert [entry["feature"] for entry in found["classes"][str(c)]] == [f"x:{f}" for f in best]
    profiles = [counts[labels == c].mean(axis=0) for c in range(4)]
    similarity = [list(row.values()) for row in found["class_similarity"].values()]
    np.testing.assert_allclose(similarity, cosine_similarity(profiles))


@pytest.mark.parametrize("most", [1, 3, 4, 9, 99])
def test_max_features_takes_each_class_s_best_in_turn(most):
    counts, labels = counts_and_labels(2)
    measure, chosen = by_definition(counts, labels)
    lists = [sorted(each, key=lambda f: -measure[c, f]) for c, each in enumerate(chosen)]
    turns = list(dict.fromkeys(each[rank] for rank in range(25) for each in lists if rank < len(each)))
    featurizer = fmax({"x": counts, "y": labels}, max_features=most)
    assert featurizer.feature_names == [f"x:{f}" for f in sorted(turns[:most])]
    assert ("class_without_features" in warning_codes(featurizer)) == any(
        not {*turns[:most]} & {*each} for each in lists
    )


@pytest.mark.parametrize("mode", MODES)
def test_dense_and_sparse_inputs_mix(mode):
    counts, labels = counts_and_labels(0)
    mixed = {"a": counts[:, :9], "b": sparse.csr_array(counts[:, 9:20]), "c": counts[:, 20:], "y": labels}
    expected = fmax({"x": counts, "y": labels}, contrast=mode).transform({"x": counts})
    np.testing.assert_allclose(dense(fmax(mixed, contrast=mode).transform(mixed)), expected)


def test_missing_counts_as_zero_and_stays_missing_in_a_copy():
    gap, zero = (PEOPLE | {"nose": [value, 5, 6, 5, 6, 5]} for value in (None, 0))
    assert learned(fmax(gap)) == learned(fmax(zero))
    row = [{"shoes": None, "hair": 1, "nose": 1}]
    np.testing.assert_allclose(fmax(PEOPLE, contrast="max").transform(row), [[np.nan, 1.2531816950988357]])
    np.testing.assert_allclose(
        fmax(PEOPLE, contrast="class_scores").transform(row), [[0, 1.2531816950988357]]
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (PEOPLE | {"nose": [-1] * 6}, "'nose' has negative values.*min_max"),
        (PEOPLE | {"y": ["M"] * 6}, "class"),
        (PEOPLE | {"nose": [1e308] * 6}, "too large"),
        ({"a": [0, 0], "y": ["M", "W"]}, "Every value is zero"),
        # Equal sums that rounding tells apart.
        ({"a": [0.1, 0.2, 0.3, 0], "b": [0.15, 0, 0.15, 0], "y": list("MMWW")}, "No feature stands out"),
    ],
)
def test_refusals_say_what_to_change(table, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        fmax(table)


def test_a_wide_block_is_never_dense():
    counts = sparse.random_array((20_000, 5000), density=0.001, format="csr", rng=0)  # 800 MB if dense
    table = {"x": counts, "y": np.arange(20_000) % 5}
    tracemalloc.start()
    try:
        assert sparse.issparse(fmax(table, contrast="per_class").transform(table))
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_later_steps_reuse_the_counts_of_a_text(monkeypatch):
    sizes, count = [], TermCounter._count_many
    monkeypatch.setattr(
        TermCounter, "_count_many", lambda self, texts: sizes.append(len(texts)) or count(self, texts)
    )
    table = {"t": [f"the {word} {n}" for n in range(45) for word in ("goal", "paint")], "y": ["a", "b"] * 45}
    steps = [{"kind": "tfidf"}, {"kind": "fmax"}, {"kind": "select_chi2"}, {"kind": "select_variance"}]
    featurizers.fit(table, steps=steps, target="y", types={"t": "text"})
    assert sizes == [90]
