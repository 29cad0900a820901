import json
import math

import numpy as np
import pytest
from scipy import sparse, stats

import featurizers
from featurizers.compare.shares import rose
from tests.analysis.false_alarms import alarms, fit_sample, levels, sample, with_gaps
from tests.support.tables import customers

WORDS = np.array([f"word{number}" for number in range(3000)])


def texts(random, rows, words=WORDS):
    drawn = words[np.minimum(random.zipf(1.3, (rows, 12)), len(words)) - 1]
    return [" ".join(row[:length]) for row, length in zip(drawn, random.integers(4, 13, rows), strict=True)]


def fit_column(values, kind="passthrough", **options):
    return featurizers.fit({"x": values}, [{"kind": kind, "columns": ["x"]}], **options)


def drift_of(featurizer, values):
    return featurizer.drift({"x": values})["columns"]["x"]


@pytest.mark.parametrize("training_rows", [178, 5000])
def test_fresh_samples_raise_an_alarm_in_at_most_one_batch_of_twenty(training_rows):
    assert alarms(training_rows, [40, 40, 200, 1000, 5000], trials=12).mean() <= 1 / 20


@pytest.mark.parametrize(("training_rows", "rows"), [(178, 40), (178, 5000), (5000, 40), (5000, 5000)])
def test_a_changed_unit_a_new_category_and_new_gaps_are_found_and_nothing_else(training_rows, rows):
    random = np.random.default_rng(1)
    featurizer, batch = fit_sample(random, training_rows), sample(random, rows)
    batch["normal1"] *= 2.54
    batch["normal4"][::4] = np.nan
    batch["few"][::4] = "brand new"
    report = featurizer.drift(batch)
    json.dumps(report, allow_nan=False)
    assert (report["rows"], report["drifted"]) == (rows, ["normal1", "normal4", "few"])
    unit, gaps, category = (report["columns"][name] for name in report["drifted"])
    assert "out_of_range" in unit["reasons"] and unit["out_of_range_rate"] > 0.8
    assert (unit["min"], unit["max"]) == (batch["normal1"].min(), batch["normal1"].max())
    assert (gaps["reasons"], gaps["missing_rate"], gaps["training_missing_rate"]) == (["missing"], 0.25, 0)
    assert "unseen" in category["reasons"]
    assert (category["unseen_rate"], category["unseen_examples"]) == (0.25, ["brand new"])


def test_psi_of_a_category_by_hand():
    featurizer = fit_column(["a"] * 50 + ["b"] * 30 + ["c"] * 20, "one_hot")
    by_hand = (
        (0.2 - 0.5) * math.log(0.2 / 0.5) + (0.6 - 0.2) * math.log(0.6 / 0.2) + -0.1 * math.log(0.2 / 0.3)
    )
    assert drift_of(featurizer, ["a"] * 2 + ["b"] * 2 + ["c"] * 6 + [None])["psi"] == pytest.approx(by_hand)


def test_psi_of_a_number_over_numpys_deciles():
    random = np.random.default_rng(2)
    training, batch = random.normal(size=1000), random.normal(0.5, size=700)
    edges = [-np.inf, *np.quantile(training, np.arange(1, 10) / 10), np.inf]
    before, after = (np.histogram(values, edges)[0] / len(values) for values in (training, batch))
    expected = stats.entropy(before, after) + stats.entropy(after, before)
    assert drift_of(fit_column(training), batch)["psi"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "table", [(0, 178, 9, 40), (30, 100, 260, 500), (900, 50_000, 70, 1000), (5, 9, 7, 7)]
)
def test_p_values_are_fishers(table):
    a, n, b, m = table
    expected = stats.fisher_exact([[a, n - a], [b, m - b]], "less").pvalue
    assert rose(a, n, b, m) == pytest.approx(expected, rel=1e-8)


def test_a_trivial_shift_in_a_huge_batch_is_no_drift_and_a_real_one_is():
    random = np.random.default_rng(3)
    featurizer = fit_column(with_gaps(random, random.normal(size=100_000), 0.10))
    slight = with_gaps(random, random.normal(0.05, size=300_000), 0.11)
    assert not drift_of(featurizer, slight)["drifted"]
    assert drift_of(featurizer, slight + 0.4)["reasons"] == ["value"]


def test_a_narrower_spread_is_found():
    random = np.random.default_rng(4)
    assert drift_of(fit_column(random.normal(size=2000)), random.normal(0, 0.5, 300))["reasons"] == ["value"]


def test_a_move_off_a_tied_value_is_found_either_way():
    featurizer = fit_column([0] * 50 + [1] * 900 + [2] * 50)
    for moved_to in (0, 2):
        assert drift_of(featurizer, [1] * 50 + [moved_to] * 50)["reasons"] == ["value"]


def test_many_small_moves_between_levels_are_found():
    random = np.random.default_rng(5)
    featurizer = fit_column(levels(random, 20_000, np.ones(300)), "one_hot", types={"x": "category"})
    assert drift_of(featurizer, levels(random, 20_000, np.resize([1, 3], 300)))["reasons"] == ["value"]


@pytest.mark.parametrize("distinct", [3000, 60_000])
def test_a_category_with_more_levels_than_are_listed(distinct):
    random = np.random.default_rng(6)

    def draw(rows):
        return [f"id{number}" for number in random.integers(0, distinct, rows)]

    steps = [{"kind": "one_hot", "max_categories": 2}]
    featurizer = featurizers.fit({"x": draw(40_000)}, steps, types={"x": "category"})
    fresh = drift_of(featurizer, draw(10_000))
    assert not fresh["drifted"]
    assert fresh["unseen_rate"] == pytest.approx(fresh["expected_unseen_rate"], abs=0.02)
    assert "unseen" in drift_of(featurizer, [f"other{number}" for number in range(500)])["reasons"]
    assert "value" in drift_of(featurizer, draw(250) + ["id7"] * 250)["reasons"]


def test_text_drifts_by_its_words_or_its_length():
    random = np.random.default_rng(7)
    training = texts(random, 500)
    featurizer = fit_column(training, "tfidf")
    fresh = drift_of(featurizer, texts(random, 3000))
    assert not fresh["drifted"] and not drift_of(featurizer, training)["drifted"]
    assert fresh["unknown_term_rate"] == pytest.approx(fresh["expected_unknown_term_rate"], abs=0.03)
    foreign = drift_of(featurizer, texts(random, 60, np.char.replace(WORDS, "word", "wort")))
    assert (foreign["reasons"], foreign["unknown_term_rate"]) == (["unknown_terms"], 1)
    assert foreign["unknown_term_examples"][0].startswith("wort")
    assert "length" in drift_of(featurizer, [text[:11] for text in texts(random, 60)])["reasons"]


@pytest.mark.parametrize("form", ["fixed", "varying", "sparse"])
def test_vectors_are_judged_by_rows_however_alike_a_rows_numbers_are(form):
    random = np.random.default_rng(8)

    def draw(rows, unit=1):
        matrix = unit * (random.normal(5, size=(rows, 1)) + random.normal(0, 0.1, (rows, 30)))
        if form == "sparse":
            return sparse.csr_array(matrix * (random.random(matrix.shape) < 0.3))
        lengths = random.integers(5, 31, rows) if form == "varying" else [30] * rows
        return {"x": [row[:length].tolist() for row, length in zip(matrix, lengths, strict=True)]}

    step = {"kind": "describe", "columns": ["x"]} if form == "varying" else {"kind": "passthrough"}
    featurizer = featurizers.fit(draw(200), [step])
    assert [featurizer.drift(draw(rows))["drifted"] for rows in (40, 1000)] == [[], []]
    (scaled,) = featurizer.drift(draw(40, unit=10))["columns"].values()
    assert {"mean", "spread", "out_of_range"} <= set(scaled["reasons"])


def test_every_type_from_a_saved_file_with_odd_batches():
    rows = customers()
    featurizer = featurizers.load(featurizers.fit(rows, target="outcome").to_bytes())
    assert featurizer.drift(rows)["drifted"] == featurizer.drift(rows[:1])["drifted"] == []
    empty = featurizer.drift([dict.fromkeys(rows[0])] * 50)
    json.dumps(empty, allow_nan=False)
    assert empty["drifted"] == [column["name"] for column in featurizer.inputs]
    assert {(each["psi"], *each["reasons"]) for each in empty["columns"].values()} == {(None, "missing")}


def test_a_batch_without_rows_or_without_a_column_is_refused():
    featurizer = fit_column([1, 2, 3] * 20)
    with pytest.raises(featurizers.FeaturizerError, match="no rows"):
        featurizer.drift([])
    with pytest.raises(featurizers.FeaturizerError, match="no column 'x'"):
        featurizer.drift([{"y": 1}] * 30)
    report = featurizer.drift([{"y": 1}] * 30, absent="missing")
    assert (report["drifted"], report["warnings"][0]["code"]) == (["x"], "absent_column")
