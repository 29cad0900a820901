"""Row summaries, percentiles and forest features against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.preprocessing import QuantileTransformer

import featurizers
from featurizers.errors import FitError, InvalidSpec
from tests.support.tables import (
    assert_same_bits,
    dense,
    fit_one,
    learned,
    transform_with_warnings,
)

DIGITS = load_digits().data
CANCER = load_breast_cancer()
RAGGED = [row[row > 0].tolist() for row in DIGITS[:40]]
STATS = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "std": np.std,
    "median": np.median,
    "mode": lambda row: stats.mode(row).mode,
    "variance": np.var,
    "length": len,
    "sum": np.sum,
    "skewness": lambda row: stats.skew(row, bias=False),
    "kurtosis": stats.kurtosis,
    "p25": lambda row: np.percentile(row, 25),
    "p99.5": lambda row: np.percentile(row, 99.5),
}


def fit(rows, kind, **step):
    return fit_one({"v": rows}, {"kind": kind, "columns": ["v"], "keep": False, **step})


def summarize(rows, kind, **step):
    return fit(rows, kind, **step).transform({"v": rows})


def test_skewness_and_kurtosis_of_the_worked_example():
    found = summarize([[5, 10, 2, 17, 6]], "describe", stats=["skewness", "kurtosis"])
    np.testing.assert_allclose(found, [[1.0443782458520923, -0.7806861216306524]], rtol=1e-14)


def test_describe_equals_scipy_for_varying_lengths_and_for_gaps():
    found = summarize(RAGGED, "describe", stats=list(STATS))
    np.testing.assert_allclose(found, [[stat(row) for stat in STATS.values()] for row in RAGGED], atol=1e-12)
    with_gaps = np.where(DIGITS[:40] > 0, DIGITS[:40], np.nan)
    assert_same_bits(summarize(with_gaps, "describe", stats=list(STATS)), found)


def test_describe_of_empty_short_and_flat_rows():
    found = summarize(
        [[], [1, 3], [0.1] * 3], "describe", stats=["length", "sum", "std", "skewness", "kurtosis"]
    )
    np.testing.assert_allclose(found, [[0, 0, *[np.nan] * 3], [2, 4, 1, np.nan, -2], [3, 0.3, 0, 0, 0]])


@pytest.mark.parametrize("scale", [1e-300, 1e307])
def test_describe_at_the_ends_of_float64(scale):
    row, names = np.array([[5.0, 10, 2, 17, 6]]), ["mean", "std", "skewness"]
    expected = summarize(row, "describe", stats=names) * [scale, scale, 1]
    np.testing.assert_allclose(summarize(row * scale, "describe", stats=names), expected)


def test_several_vectors_are_summed_up_together():
    table = {"u": [[1, 2], [], [9]], "v": [[3], [4, 6], []]}
    featurizer = fit_one(table, {"kind": "describe", "columns": ["u", "v"], "stats": ["length", "mean"]})
    assert featurizer.transform(table).tolist() == [[3, 2], [2, 5], [1, 9]]


@pytest.mark.parametrize("kind", ["describe", "kl_divergence", "distribution_fit"])
def test_long_vectors_have_the_same_bits_alone(kind):
    rows = [np.random.default_rng(at).normal(size=size) for at, size in enumerate([20_000, 9, 20_000])]
    featurizer = fit(rows, kind)
    assert_same_bits(featurizer.transform({"v": rows[2:]}), featurizer.transform({"v": rows})[2:])


@pytest.mark.parametrize("names", [["average"], ["p101"], ["min", "min"], []])
def test_unknown_statistics_are_refused(names):
    with pytest.raises(InvalidSpec):
        fit(RAGGED, "describe", stats=names)


def test_the_automatic_pipeline_describes_vectors_of_varying_length():
    featurizer = featurizers.fit({"v": RAGGED})
    assert featurizer.feature_names == [f"v_summary:{name}" for name in ("min", "max", "mean", "std")]
    assert np.isfinite(featurizer.transform({"v": [[1, 2], None]})).all()


@pytest.mark.parametrize("rows", [DIGITS[:40], RAGGED], ids=["fixed", "varying"])
def test_histogram_and_divergence_equal_scipy(rows):
    pooled, edges = np.histogram(np.concatenate(rows[:25]), 4)
    counts = np.array([np.histogram(row, edges)[0] for row in rows[25:]])
    unseen = {"v": rows[25:]}
    assert fit(rows[:25], "histogram", bins=4).transform(unseen).tolist() == counts.tolist()
    shares = fit(rows[:25], "histogram", bins=4, normalize=True).transform(unseen)
    np.testing.assert_allclose(shares, counts / counts.sum(axis=1, keepdims=True))
    found = fit(rows[:25], "kl_divergence", bins=4).transform(unseen)
    np.testing.assert_allclose(found[:, 0], stats.entropy(counts, pooled + 1, axis=1))


def test_the_outer_bins_are_unbounded_and_gaps_are_skipped():
    rows = {"v": [[-99, 99, None, 5], []]}
    assert fit([[0, 10], [5]], "histogram", bins=2).transform(rows).tolist() == [[1, 2], [0, 0]]
    assert np.isnan(fit([[0, 10], [5]], "kl_divergence").transform(rows)[:, 0]).tolist() == [False, True]


def test_a_bin_for_each_value():
    training, rows = [[0, 255, 255], [0.5]], {"v": [[255, 255, 0], [-1, 7, 300, 0.5]]}
    featurizer = fit(training, "histogram", bins="values")
    assert featurizer.feature_names == ["histogram:0", "histogram:0.5", "histogram:255"]
    found, warnings = transform_with_warnings(featurizer, rows)
    assert found.tolist() == [[1, 0, 2], [0, 1, 0]]
    assert warnings["unseen_category", "histogram"]["rows"] == [1]
    expected = stats.entropy([[1, 0, 2, 0], [0, 1, 0, 3]], [2, 2, 3, 1], axis=1)
    np.testing.assert_allclose(fit(training, "kl_divergence", bins="values").transform(rows)[:, 0], expected)
    with pytest.raises(FitError, match="distinct values"):
        fit([np.arange(5000.0), [1]], "histogram", bins="values")


def two_normals(row):
    row = np.sort(row)
    cut = min(range(1, len(row)), key=lambda at: row[:at].var() * at + row[at:].var() * (len(row) - at))
    parts = row[:cut], row[cut:]
    spread = np.sqrt(sum(part.var() * len(part) for part in parts) / len(row))
    return lambda x: sum(len(part) * stats.norm.cdf(x, part.mean(), spread) for part in parts) / len(row)


@pytest.mark.parametrize(
    "family,fitted",
    [
        ("normal", lambda row: stats.norm(*stats.norm.fit(row)).cdf),
        ("student_t", lambda row: stats.t(3, np.median(row), stats.iqr(row) / 2 / stats.t.ppf(0.75, 3)).cdf),
        ("bimodal", two_normals),
    ],
)
def test_distribution_fit_is_the_kolmogorov_smirnov_distance(family, fitted):
    expected = [stats.kstest(row, fitted(row), method="asymp").statistic for row in RAGGED[:8]]
    np.testing.assert_allclose(summarize(RAGGED[:8], "distribution_fit", family=family)[:, 0], expected)


def test_the_distance_to_poisson_is_taken_at_every_count():
    counts = np.arange(40)
    expected = [
        np.abs(stats.ecdf(row).cdf.evaluate(counts) - stats.poisson.cdf(counts, row.mean())).max()
        for row in DIGITS[:8]
    ]
    np.testing.assert_allclose(summarize(DIGITS[:8], "distribution_fit", family="poisson")[:, 0], expected)


def test_each_family_fits_its_own_sample_best():
    random, size = np.random.default_rng(0), 3000
    samples = {
        "normal": random.normal(5, 2, size),
        "poisson": random.poisson(3, size),
        "bimodal": random.normal(random.choice([0, 8], size)),
        "student_t": random.standard_t(3, size),
    }
    rows = np.array(list(samples.values()))
    distances = np.hstack([summarize(rows, "distribution_fit", family=family) for family in samples])
    assert distances.argmin(axis=0).tolist() == distances.argmin(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("quantiles", [1000, 50])
def test_percentile_equals_the_quantile_transformer(quantiles):
    training, unseen = CANCER.data[:385], CANCER.data[385:]
    found = fit(training, "percentile", quantiles=quantiles).transform({"v": unseen})
    peer = QuantileTransformer(n_quantiles=min(quantiles, 385)).fit(training)
    # scikit-learn's stored quantiles were linear, as ours are, until 1.10.
    if quantiles < 385 and tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10):
        peer.quantiles_ = np.quantile(training, peer.references_, axis=0)
    expected = peer.transform(unseen)
    # Rounding moves scikit-learn's quantiles off the ends of some ties.
    untied = (unseen[:, None] != training).all(axis=1)
    np.testing.assert_allclose(found[untied], expected[untied], atol=1e-9)


def test_tied_values_get_their_middle_rank():
    values = CANCER.data[:, 0].round()
    expected = (stats.rankdata(values) - 1) / (len(values) - 1)
    inner = (values > values.min()) & (values < values.max())
    np.testing.assert_allclose(summarize(values, "percentile")[inner, 0], expected[inner])


def test_commonness_of_categories_and_of_continuous_numbers():
    found = fit(list("aaaabbccd"), "percentile", by="commonness").transform({"v": [*"abdz", None]})
    np.testing.assert_allclose(found[:, 0], [1, 5 / 9, 1 / 9, 0, np.nan])
    values = CANCER.data[:, 0]
    counts, edges = np.histogram(values, 20)
    expected = [counts[counts <= count].sum() / len(values) for count in counts]
    rows = {"v": [0, edges[0], *(edges[1:] - 0.01), edges[-1], 99]}
    found = fit(values, "percentile", by="commonness").transform(rows)
    np.testing.assert_allclose(found[:, 0], [0, expected[0], *expected, expected[-1], 0])
    with pytest.raises(FitError, match="commonness"):
        fit(list("aab"), "percentile")


@pytest.mark.parametrize(
    "bunch,grow", [(CANCER, RandomForestClassifier), (load_diabetes(), RandomForestRegressor)]
)
def test_forest_features_equal_scikit_learn_also_at_the_thresholds(bunch, grow):
    model = grow(8, max_depth=4, random_state=5).fit(bunch.data[:300], bunch.target[:300])
    trees = [each.tree_ for each in model.estimators_]
    feature, threshold = (
        np.concatenate([getattr(t, key) for t in trees]) for key in ("feature", "threshold")
    )
    inner = np.flatnonzero(feature >= 0)
    on_edge = np.resize(bunch.data[300:], (len(inner), bunch.data.shape[1]))
    on_edge[np.arange(len(inner)), feature[inner]] = threshold[inner] * (1 + 1e-10 * (inner % 3 - 1))
    unseen = np.vstack([bunch.data[300:], on_edge])
    paths = model.decision_path(unseen)[0].toarray()
    conditions = unseen.astype(np.float32)[:, feature[inner]] <= threshold[inner]
    assert (conditions != (unseen[:, feature[inner]] <= threshold[inner])).any()  # float64 would be wrong
    table = {"v": bunch.data[:300], "y": bunch.target[:300]}
    for encode, expected in {
        "paths": paths,
        "leaves": paths[:, feature < 0],
        "conditions": conditions,
    }.items():
        featurizer = fit_one(
            table, {"kind": "forest_features", "trees": 8, "encode": encode}, target="y", seed=5
        )
        assert featurizer.sparse
        np.testing.assert_array_equal(dense(featurizer.transform({"v": unseen})), expected)
    assert learned(featurizer)["conditions"][0] == f"v:{feature[0]} <= {threshold[0]:.9g}"


def test_forest_features_of_a_sparse_block():
    rows, labels = sparse.csr_array(DIGITS[:300]), load_digits().target[:200]
    step = {"kind": "forest_features", "columns": ["v"], "trees": 3, "encode": "paths"}
    featurizer = fit_one({"v": rows[:200], "y": labels}, step, target="y")
    model = RandomForestClassifier(3, max_depth=4, random_state=0).fit(rows[:200], labels)
    np.testing.assert_array_equal(
        dense(featurizer.transform({"v": rows[200:]})), model.decision_path(rows[200:])[0].toarray()
    )


def test_a_gap_makes_a_row_of_forest_features_missing():
    table = {"v": CANCER.data[:, :2], "y": CANCER.target}
    featurizer = fit_one(table, {"kind": "forest_features", "trees": 2, "encode": "leaves"}, target="y")
    found = dense(featurizer.transform({"v": [[12, 20], [None, 20], [20, 20]]}))
    assert np.isnan(found[1]).all()
    assert found[[0, 2]].sum(axis=1).tolist() == [2, 2]
