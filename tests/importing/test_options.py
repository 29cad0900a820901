"""The kind and the options that imported versions use, when they are fitted here."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import preprocessing as pre
from sklearn.feature_extraction.text import TfidfVectorizer

import featurizers
from featurizers.errors import InvalidArtifact
from featurizers.versions.artifact import dump_version
from tests.importing.peer import NUMBERS, fresh_rows, table
from tests.support.tables import dense

TABLE, FRESH = table(), fresh_rows().dropna()


def features(*steps, rows=FRESH):
    return featurizers.fit(TABLE, list(steps)).transform(rows)


def test_arrange_orders_and_renames_across_forms():
    arrange = {
        "kind": "arrange",
        "columns": ["age", "note:tea", "member", "plan"],
        "names": {"plan=pro": "pro"},
    }
    steps = [{"kind": "bag_of_words", "columns": ["note"]}, {"kind": "one_hot", "columns": ["plan"]}]
    plain = featurizers.fit(TABLE, [*steps, {"kind": "passthrough", "columns": ["age", "member"]}])
    arranged = featurizers.fit(TABLE, [*steps, arrange, {"kind": "drop", "columns": ["note", "plan=t*"]}])
    assert arranged.feature_names == ["age", "note:tea", "member", "plan=basic", "pro", "plan=(missing)"]
    at = [plain.feature_names.index(name.replace("pro", "plan=pro")) for name in arranged.feature_names]
    np.testing.assert_array_equal(dense(arranged.transform(FRESH)), dense(plain.transform(FRESH))[:, at])


def test_arrange_copies_a_category_and_sets_the_form():
    copy = {"kind": "arrange", "columns": ["plan"], "names": {"plan": "again"}, "keep": True}
    encoders = [{"kind": "ordinal", "columns": ["plan"]}, {"kind": "one_hot", "columns": ["again"]}]
    last = {"kind": "arrange", "columns": ["plan", "again"], "form": "sparse"}
    found = features(copy, *encoders, last, rows={"plan": ["pro"]})
    assert sparse.issparse(found) and found.toarray().tolist() == [[1, 0, 1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("names", "message"),
    [({"agee": "a"}, "Did you mean 'age'"), ({"age": "visits"}, "'visits' would be made twice")],
)
def test_arrange_refuses_wrong_names(names, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        features({"kind": "arrange", "columns": NUMBERS, "names": names})


def test_sparse_one_hot():
    step = {"kind": "one_hot", "columns": ["plan", "zone"], "min_count": 9}
    np.testing.assert_array_equal(features(step | {"sparse": True}).toarray(), features(step))


def test_normal_percentiles():
    step = {"kind": "percentile", "columns": NUMBERS}
    least = 1e-7 - np.spacing(1)
    expected = stats.norm.ppf(features(step).clip(least, 1 - least))
    np.testing.assert_allclose(features(step | {"distribution": "normal"}), expected, rtol=1e-13, atol=1e-15)


def test_max_abs_clips():
    step = {"kind": "max_abs", "columns": NUMBERS}
    assert abs(features(step)).max() > 1
    np.testing.assert_array_equal(features(step | {"clip": True}), features(step).clip(-1, 1))


@pytest.mark.parametrize("norm", ["l1", "l2", "max"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_min_norm(norm, form):
    rows = np.array([[3, -4], [0.1, 0.2], [0, 0], [3e300, -4e300], [np.nan, 2]])
    step = {"kind": "unit_length", "columns": ["x*"], "norm": norm, "min_norm": 0.5}
    unit = pre.normalize(rows[:1], norm)[0]
    found = dense(featurizers.fit(form(rows), [step]).transform(form(rows)))
    np.testing.assert_allclose(found, [unit, rows[1], rows[2], unit, [np.nan, 1]])


def test_a_threshold_keeps_a_block_sparse():
    counts = {"kind": "bag_of_words", "columns": ["note"]}
    found = features(counts, {"kind": "threshold", "columns": ["note"], "at": 2})
    np.testing.assert_array_equal(found.toarray(), features(counts).toarray() >= 2)
    assert found.data.all()


def test_a_stored_version_cannot_bring_a_slow_pattern():
    version = featurizers.from_sklearn(TfidfVectorizer().fit(["aa"]), ["aa"])._version
    (state,) = version.steps[0].states
    assert version.assembly  # laid out already, so the change below is first checked on loading
    version.steps[0].states[0] = replace(state, splitting=replace(state.splitting, pattern="(?:a+)+"))
    with pytest.raises(InvalidArtifact, match="a word is a plain run"):
        featurizers.load(dump_version(version))
