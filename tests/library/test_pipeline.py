"""How a pipeline picks, names and orders columns, and how it refuses."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

import featurizers
from benchmarks import workload
from featurizers import FeaturizerError, FeaturizerWarning, fit
from featurizers.core.limits import Limits
from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import parse_spec
from featurizers.versions.artifact import dump_version
from tests.support.tables import (
    assert_same_bits,
    customers,
    learned,
    transform_with_warnings,
    warning_codes,
)

ROWS = [
    {"b": 1, "city": "Oslo", "a": 10, "px": [1, 2], "note": "x", "y": "p"},
    {"b": 3, "city": "Rome", "a": 30, "px": [3, 6], "note": "x", "y": "q"},
]


def names(*steps, rows=ROWS, **options):
    return fit(rows, steps=list(steps), **options).feature_names


def refusal(*steps, rows=ROWS, **options):
    with pytest.raises(FeaturizerError) as caught:
        fit(rows, steps=list(steps), **options)
    return caught.value


def test_the_speed_workload_equals_scikit_learn_in_blocks_and_alone():
    training, batch = workload.make_table(3000), workload.make_table(20_000, seed=1)
    peer = workload.scikit_learn_pipeline().fit(training.to_pandas())
    ours = fit(training, steps=workload.STEPS)
    together = ours.transform(batch)
    workload.check_agreement(together, peer.transform(batch.to_pandas()))
    assert_same_bits(fit(training, steps=workload.STEP_A_COLUMN).transform(batch), together)
    for row in (0, 8191, 8192, 19_999):
        assert_same_bits(ours.transform(batch.slice(row, 1).to_pylist()), together[row : row + 1])


def test_outputs_follow_the_file_with_blocks_in_place_and_new_columns_last():
    steps = [
        {"kind": "impute", "columns": ["a", "b"], "indicator": True},
        {"kind": "one_hot", "columns": ["city"]},
        {"kind": "min_max", "columns": ["px"]},
    ]
    featurizer = fit(ROWS, steps=steps, target="y")
    assert featurizer.feature_names == [
        "b",
        "city=Oslo",
        "city=Rome",
        "a",
        "px:0",
        "px:1",
        "a_missing",
        "b_missing",
    ]
    assert featurizer.unused_columns == ["note"]
    assert [column["name"] for column in featurizer.inputs] == ["b", "city", "a", "px"]
    assert featurizer.transform([ROWS[1] | {"a": None}]).tolist() == [[3, 0, 1, 20, 1, 1, 1, 0]]


def test_keep_leaves_the_input_and_suffixes_the_result():
    assert names({"kind": "min_max", "columns": ["a"], "keep": True}) == ["a", "a_min_max"]
    assert names({"kind": "min_max", "columns": ["px"], "keep": True, "name": "s"}) == [
        *("px:0", "px:1", "px_s:0", "px_s:1")
    ]
    kept_string = {"kind": "one_hot", "columns": ["city"], "keep": True}
    assert names(kept_string) == ["city_one_hot=Oslo", "city_one_hot=Rome"]


def test_repeated_kinds_are_numbered():
    steps = [
        {"kind": "impute"},
        {"kind": "impute"},
        {"kind": "min_max", "name": "impute_3"},
        {"kind": "impute"},
    ]
    assert [step["name"] for step in fit(ROWS, steps=steps).spec["steps"]] == [
        *("impute", "impute_2", "impute_3", "impute_4")
    ]


def test_globs_are_fixed_at_fit_and_an_exact_name_wins():
    rows = [{"px_1": 1, "px_2": 2, "p[x]": 3, "px": 4, "q": 5}]
    featurizer = fit(rows, steps=[{"kind": "passthrough", "columns": ["px_*", "p[x]"]}])
    assert featurizer.spec["steps"][0]["columns"] == featurizer.feature_names == ["px_1", "px_2", "p[x]"]
    assert featurizer.transform([rows[0] | {"px_3": 9}]).tolist() == [[1, 2, 3]]


def test_scalers_skip_indicators_by_default_and_can_name_one_feature_of_a_block():
    one_hot = {"kind": "one_hot", "columns": ["city"]}
    assert fit(ROWS, steps=[one_hot, {"kind": "standardize"}]).spec["steps"][1]["columns"] == ["b", "a", "px"]
    named = fit(ROWS, steps=[one_hot, {"kind": "standardize", "columns": ["city=Rome"]}])
    assert named.transform(ROWS).tolist() == [[1, -1], [0, 1]]


def test_a_spec_may_spell_a_name_as_the_file_did():
    rows = [{"cafe\u0301": 1, " n ": 2, " y": "p", "id ": 3}]
    step = {"kind": "passthrough", "columns": ["cafe\u0301", " n "]}
    assert names(step, rows=rows, target=" y", ignore=["id "], types={" n ": "number"}) == ["caf\xe9", "n"]


def test_a_dropped_column_is_not_an_input():
    featurizer = fit(ROWS, steps=[{"kind": "drop", "columns": ["a", "px"]}, {"kind": "passthrough"}])
    assert featurizer.transform([{"b": 7}]).tolist() == [[7]]


def test_dense_and_sparse_columns_go_through_one_step_together():
    counts = sparse.random_array((30, 6), density=0.3, format="csr", rng=0)
    table = {"first": np.arange(30.0), "x": counts, "last": np.ones(30)}
    featurizer = fit(table, steps=[{"kind": "unit_length"}, {"kind": "center", "columns": ["last"]}])
    expected = normalize(np.column_stack([table["first"], counts.toarray(), table["last"]]))
    expected[:, -1] -= expected[:, -1].mean()
    found = featurizer.transform(table)
    assert featurizer.sparse and found.has_canonical_format
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-15)


def test_centring_a_sparse_block_names_the_option_that_avoids_it():
    error = refusal({"kind": "standardize", "columns": ["x"]}, rows=sparse.eye_array(3, format="csr"))
    assert error.code == "sparse_input" and "`center` to false" in error.detail


@pytest.mark.parametrize(
    ("step", "code", "words", "column"),
    [
        ({"kind": "min_max", "columns": ["cty"]}, "unknown_column", "Did you mean 'city'?", "cty"),
        ({"kind": "min_max", "columns": ["z*"]}, "unknown_column", "no column 'z*'", "z*"),
        ({"kind": "min_max", "columns": ["city"]}, "wrong_type", "one_hot", "city"),
        ({"kind": "one_hot", "columns": ["y"]}, "invalid_spec", "is the target", None),
        ({"kind": "bin_mdlp", "columns": ["note"]}, "wrong_type", "category column", "note"),
    ],
)
def test_a_step_that_cannot_run_is_named_with_its_column(step, code, words, column):
    error = refusal({"kind": "impute"}, step, target="y")
    assert (error.code, error.errors[0].get("column")) == (code, column)
    assert words in error.detail
    assert (error.errors[0]["pointer"], error.errors[0]["step"]) == ("/steps/1", step["kind"])


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        ({"steps": [{"kind": "standardise"}]}, "/steps/0", "Did you mean 'standardize'?"),
        ({"steps": [{"kind": "bin_width", "bin": 3}]}, "/steps/0/bin", "Did you mean 'bins'?"),
        ({"steps": [{"kind": "bin_width", "bins": 0}]}, "/steps/0/bins", "greater than or equal to 1"),
        ({"steps": [{"kind": "impute", "value": [1]}]}, "/steps/0/value", "valid number"),
        ({"steps": [{"kind": "impute", "value": 1}]}, "/steps/0", "strategy constant"),
        ({"steps": [{"kind": "bin_width", "bins": True}]}, "/steps/0/bins", "whole number"),
        ({"steps": [{"kind": "drop"}]}, "/steps/0/columns", "required"),
        ({"steps": ["impute"]}, "/steps/0", "object with a `kind`"),
        ({"steps": [{"kind": "impute", "name": "x"}] * 2}, "/steps/1/name", "Two steps"),
        ({"ignor": ["a"]}, "/ignor", "Did you mean 'ignore'?"),
        ({"ignore": ["A"]}, "/ignore/0", "Did you mean 'a'?"),
        ({"target": "label"}, "/target", "no column 'label'"),
        ({"task": "regression"}, "", "needs a `target`"),
    ],
)
def test_a_bad_spec_gets_a_pointer_and_advice(spec, pointer, words):
    with pytest.raises(FeaturizerError) as caught:
        fit(ROWS, **spec)
    assert caught.value.errors[0]["pointer"] == pointer
    assert words in caught.value.detail


def test_outputs_must_be_numeric_unique_and_not_none():
    assert refusal({"kind": "impute", "columns": ["city"]}).code == "output_not_numeric"
    assert refusal({"kind": "drop", "columns": ["a"]}).code == "no_features"
    flagged = {"kind": "impute", "columns": ["a"], "indicator": True}
    assert refusal(flagged, rows=[{"a": 1, "a_missing": 0}]).code == "duplicate_feature"
    assert refusal(flagged, rows=[{"a": 1, "a_missing": 0}], target="a_missing").code == "duplicate_feature"
    assert names(flagged, rows=[{"a": 1, "a_missing": 0}], ignore=["a_missing"]) == ["a", "a_missing"]


@pytest.mark.parametrize("kind", ["passthrough", "impute", "one_hot", "min_max", "standardize", "bin_width"])
@pytest.mark.parametrize("gap", [None, np.inf])
def test_a_column_with_no_values_fails_by_name(kind, gap):
    error = refusal({"kind": kind, "columns": ["x"]}, rows=[{"x": gap, "z": 1}, {"x": None, "z": 2}])
    assert error.errors[0]["column"] == "x" and "no values" in error.detail


@pytest.mark.parametrize(("limit", "most"), [("max_features", 6), ("max_version_bytes", 1000)])
def test_a_fit_over_a_limit_names_its_setting(limit, most):
    limits, spec = (
        Limits(**{limit: most}),
        parse_spec({"steps": [{"kind": "bin_width", "encode": "one_hot"}]}),
    )
    with pytest.raises(FeaturizerError, match=f"setting {limit}"):
        dump_version(fit_version(read_table(ROWS), spec, limits=limits), limits)


def test_transform_warns_with_counts_and_row_numbers_across_blocks():
    featurizer = fit({"x": [0, 1e-300], "z": [0, None]}, steps=[{"kind": "min_max"}])
    x, z = np.zeros(70_000), np.zeros(70_000)
    x[[5, 9000, 69_999]], x[40_000], x[100:130], z[7], z[8] = np.nan, 1e300, -1, np.nan, -np.inf
    features, warnings = transform_with_warnings(featurizer, {"x": x, "z": z})
    assert {key: (each["count"], each["rows"]) for key, each in warnings.items()} == {
        ("unexpected_missing", "x"): (3, [5, 9000, 69_999]),
        ("out_of_range", "x"): (31, list(range(100, 120))),
        ("non_finite", "x"): (1, [40_000]),
        ("non_finite", "z"): (1, [8]),
    }
    assert np.isnan(features[[40_000, 8], [0, 1]]).all()


def test_warnings_reach_python_callers():
    featurizer = fit({"c": ["a", "b"]}, steps=[{"kind": "one_hot"}])
    with pytest.warns(FeaturizerWarning, match="unseen_category") as caught:
        featurizer.transform({"c": ["a", "z"]})
    assert (caught[0].message.notice["rows"], caught[0].filename) == ([1], __file__)


def test_infinity_in_training_is_missing_with_a_warning():
    featurizer = fit({"x": [2, np.inf, 6]}, steps=[{"kind": "standardize"}])
    assert (learned(featurizer, "x")["mean"], warning_codes(featurizer)) == (4, ["non_finite"])


def test_columns_are_matched_by_name():
    featurizer = fit([{"a": 1, "b": 2, "label": 0}], steps=[{"kind": "passthrough"}], target="label")
    assert featurizer.transform([{"b": 5, "extra": "?", "a": 4}]).tolist() == [[4, 5]]
    assert np.isnan(featurizer.transform([{"a": None, "b": None}])).all()


def test_the_fingerprint_follows_what_is_computed_and_nothing_else():
    steps = [{"kind": "standardize", "columns": ["income"]}]
    fingerprint = fit(customers(), steps=steps).fingerprint
    assert fit(customers(), steps=steps, description="Another name", dataset="id").fingerprint == fingerprint
    assert fit(customers()[1:], steps=steps).fingerprint != fingerprint
    assert fit(customers(), steps=[steps[0] | {"center": False}]).fingerprint != fingerprint
    assert fit(customers(), steps=steps, missing=["-999"]).fingerprint != fingerprint


def test_order_statistics_sample_beyond_sample_rows_and_say_so():
    values = np.random.default_rng(0).normal(size=20_000)
    rare = np.where(np.arange(20_000) % 4000 == 1, np.arange(20_000), np.nan)
    featurizer = fit(
        {"x": values, "rare": rare}, steps=[{"kind": "impute"}, {"kind": "standardize"}], sample_rows=2000
    )
    impute, standardize = featurizer.parameters["steps"]
    assert (impute["sampled"], impute["sample_size"], standardize["sampled"]) == (True, 2000, False)
    assert impute["columns"]["x"]["value"] == pytest.approx(np.median(values), abs=0.1)
    assert impute["columns"]["rare"]["value"] == 8001
    assert standardize["columns"]["x"]["mean"] == pytest.approx(values.mean(), rel=1e-12)


def test_a_featurizer_pickles_as_its_stored_form():
    import pickle

    featurizer = fit(ROWS, steps=[{"kind": "min_max"}])
    assert pickle.loads(pickle.dumps(featurizer)).to_bytes() == featurizer.to_bytes()
    assert featurizers.load(featurizer.to_bytes()).feature_names == featurizer.feature_names
