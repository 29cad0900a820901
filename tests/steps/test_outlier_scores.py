"""Each score against the scikit-learn model that it stands for, on rows that neither has seen."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, Birch, KMeans
from sklearn.covariance import EmpiricalCovariance, MinCovDet
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.tree import DecisionTreeClassifier

import featurizers
from featurizers.core.threads import single_threaded
from featurizers.errors import FitError
from tests.support.tables import assert_same_bits, fit_one, learned, warning_codes

SEED = 3
LOADERS = {"wine": load_wine, "cancer": load_breast_cancer, "digits": load_digits}
MODELS = ["kmeans", "mixture", "density", "svm", "forest", "autoencoder", "dbscan", "birch", "tree"]
KINDS = ["mahalanobis", *(f"outlier_{model}" for model in MODELS)]
QUICK = {"outlier_forest": {"trees": 20}, "outlier_autoencoder": {"max_iter": 25}}
every_kind = pytest.mark.parametrize("kind", KINDS)
every_table = pytest.mark.parametrize("table", LOADERS)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with single_threaded():
        yield


@cache
def split(table):
    rows = np.random.default_rng(0).permutation(LOADERS[table]().data)[:600]
    return rows[: len(rows) * 2 // 3], rows[len(rows) * 2 // 3 :]


def standardized(table):
    return map(StandardScaler().fit(split(table)[0]).transform, split(table))


def fit(rows, kind, **options):
    return fit_one({"v": rows}, {"kind": kind, "keep": False, **QUICK.get(kind, {}), **options}, seed=SEED)


@cache
def fitted(table, kind, **options):
    return fit(split(table)[0], kind, **options)


def scores(featurizer, rows):
    return featurizer.transform({"v": np.asarray(rows, dtype=float)})[:, 0]


def assert_scores(table, kind, expected, rtol=1e-8, **options):
    found = scores(fitted(table, kind, **options), split(table)[1])
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-10)


@pytest.mark.parametrize("table", ["wine", "cancer"])
@pytest.mark.parametrize("robust", [False, True])
def test_mahalanobis_equals_scikit_learn(table, robust):
    training, unseen = standardized(table)
    model = MinCovDet(random_state=SEED) if robust else EmpiricalCovariance()
    assert_scores(table, "mahalanobis", np.sqrt(model.fit(training).mahalanobis(unseen)), robust=robust)


@every_table
def test_kmeans_equals_scikit_learn(table):
    training, unseen = standardized(table)
    model = KMeans(8, n_init=10, random_state=SEED).fit(np.unique(training, axis=0))
    own, labels = model.transform(training).min(axis=1), model.predict(training)
    kept = np.flatnonzero(np.bincount(labels) >= 5)
    spreads = np.array([np.sqrt(np.mean(own[labels == label] ** 2)) for label in kept])
    distances = model.transform(unseen)[:, kept]
    assert_scores(table, "outlier_kmeans", distances.min(axis=1) / spreads[distances.argmin(axis=1)])
    if table == "wine":
        assert_scores(
            table, "outlier_kmeans", model.transform(unseen).min(axis=1), relative=False, min_rows=1
        )


@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
def test_mixture_equals_scikit_learn(covariance):
    training, unseen = standardized("cancer")
    model = GaussianMixture(3, covariance_type=covariance, reg_covar=1e-3, random_state=SEED).fit(training)
    assert_scores("cancer", "outlier_mixture", -model.score_samples(unseen), covariance=covariance)


@every_table
def test_density_equals_scikit_learn(table):
    training, unseen = standardized(table)
    # One leaf: the bounds of scikit-learn's tree lose small densities to rounding.
    model = KernelDensity(bandwidth="scott", leaf_size=len(training)).fit(training)
    expected = -model.score_samples(unseen)
    assert_scores(table, "outlier_density", expected)


@every_table
def test_svm_equals_scikit_learn(table):
    training, unseen = standardized(table)
    assert_scores(table, "outlier_svm", -OneClassSVM(gamma="auto").fit(training).decision_function(unseen))


@every_table
def test_forest_equals_scikit_learn_also_at_its_thresholds(table):
    training, unseen = split(table)
    model = IsolationForest(n_estimators=20, random_state=SEED).fit(training)
    assert_scores(table, "outlier_forest", -model.score_samples(unseen), rtol=1e-12)
    on_edge = unseen[:60].copy()
    for index, tree in enumerate(each.tree_ for each in model.estimators_):
        on_edge[3 * index : 3 * index + 3, tree.feature[0]] = tree.threshold[0] * (
            1 + np.array([-1e-9, 0, 1e-9])
        )
    found = scores(fitted(table, "outlier_forest"), on_edge)
    np.testing.assert_allclose(found, -model.score_samples(on_edge), rtol=1e-12)


@pytest.mark.parametrize("hidden", [(6,), (8, 3, 8)])
def test_autoencoder_equals_scikit_learn(hidden):
    training, unseen = standardized("wine")
    model = MLPRegressor(
        hidden_layer_sizes=hidden,
        activation="tanh",
        solver="lbfgs",
        alpha=0.1,
        max_iter=25,
        random_state=SEED,
    )
    errors = np.mean((model.fit(training, training).predict(unseen) - unseen) ** 2, axis=1)
    assert_scores("wine", "outlier_autoencoder", errors, rtol=1e-6, hidden=hidden)


@every_table
def test_dbscan_equals_scikit_learn(table):
    training, unseen = standardized(table)
    eps = learned(fitted(table, "outlier_dbscan"))["eps"]
    core = DBSCAN(eps=eps).fit(training).components_
    assert len(core) == pytest.approx(0.9 * len(training), abs=1)
    assert_scores(table, "outlier_dbscan", cdist(unseen, core).min(axis=1))


@every_table
def test_birch_equals_scikit_learn(table):
    training, unseen = standardized(table)
    model = Birch(threshold=0.5 * np.sqrt(training.shape[1]), n_clusters=None).fit(training)
    kept = np.flatnonzero(np.bincount(model.labels_) >= 5)
    assert_scores(table, "outlier_birch", model.transform(unseen)[:, kept].min(axis=1))


@pytest.mark.parametrize("table", ["wine", "cancer"])
def test_tree_equals_scikit_learn(table):
    training, unseen = standardized(table)
    low, high = training.min(axis=0) - 1, training.max(axis=0) + 1
    noise = np.random.default_rng(SEED).uniform(low, high, (2000, len(low)))
    model = DecisionTreeClassifier(
        max_depth=12, min_samples_leaf=10, class_weight="balanced", random_state=SEED
    )
    model.fit(np.vstack([training, noise]), [0] * len(training) + [1] * len(noise))
    leaves = model.apply(unseen)[:, None]
    rarity = (np.sum(leaves == model.apply(noise), axis=1) + 1) / 2000
    rarity /= (np.sum(leaves == model.apply(training), axis=1) + 1) / len(training)
    rarity[((unseen < low) | (unseen > high)).any(axis=1)] = 2001 / 2000 * len(training)
    assert_scores(table, "outlier_tree", np.log(rarity))


@every_table
@every_kind
def test_planted_outliers_rank_above_ordinary_rows(table, kind):
    training, unseen = split(table)
    signs = np.random.default_rng(1).choice([-1, 1], unseen.shape)
    planted = training.mean(axis=0) + 5 * training.std(axis=0) * signs
    found = scores(fitted(table, kind), np.vstack([unseen, planted]))
    auc = roc_auc_score(np.repeat([0, 1], len(unseen)), found)
    assert auc > (0.7 if kind == "outlier_tree" else 0.95)


def training_scores(featurizer, rows):
    return featurizer.training_set({"v": rows})[0]


@every_kind
def test_the_flag_is_at_the_training_quantile_or_above_it_for_a_model_that_overfits(kind):
    featurizer = fit(split("wine")[0], kind, contamination=0.1)
    assert featurizer.feature_names == [f"{kind}:score", f"{kind}:flag"]
    score, flag = training_scores(featurizer, split("wine")[0]).T
    threshold = learned(featurizer)["threshold"]
    if kind in ("outlier_kmeans", "outlier_mixture", "outlier_autoencoder", "outlier_tree"):
        assert threshold > np.quantile(score, 0.9)
    else:
        assert threshold == pytest.approx(np.quantile(score, 0.9))
    assert flag.tolist() == (score > threshold).tolist()


@every_kind
@pytest.mark.parametrize("seed", range(3))
def test_no_kind_flags_over_twice_its_contamination_of_fresh_rows(kind, seed):
    rows = np.random.default_rng(seed).normal(size=(6000, 6))
    flags = fit_one({"v": rows[:1000]}, {"kind": kind, "keep": False}).transform({"v": rows[1000:]})[:, 1]
    assert 0 < flags.mean() <= 0.02


@pytest.mark.parametrize("kind", ["outlier_density", "outlier_dbscan"])
def test_the_training_set_scores_stored_rows_as_new_rows_are_scored(kind):
    training = training_scores(fitted("cancer", kind), split("cancer")[0])[:, 0]
    unseen = scores(fitted("cancer", kind), split("cancer")[1])
    assert roc_auc_score([0] * len(training) + [1] * len(unseen), [*training, *unseen]) < 0.6


@pytest.mark.parametrize("kind", ["outlier_density", "outlier_dbscan"])
def test_a_served_score_does_not_jump_at_a_training_row(kind):
    featurizer, training = fitted("wine", kind), split("wine")[0]
    np.testing.assert_allclose(scores(featurizer, training + 1e-10), scores(featurizer, training), atol=1e-8)


def test_the_training_set_leaves_out_only_the_row_itself_also_after_gaps_and_sampling():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    rows[::7, 0], rows[2] = np.nan, rows[1]
    complete = np.flatnonzero(~np.isnan(rows[:, 0]))
    featurizer = fit(rows, "outlier_dbscan", min_samples=1, eps=1.0)
    distances = cdist(*[StandardScaler().fit_transform(rows[complete])] * 2)
    np.fill_diagonal(distances, np.inf)
    np.testing.assert_allclose(training_scores(featurizer, rows)[complete, 0], distances.min(axis=1))
    sampled = fit(rows[3:], "outlier_dbscan", min_samples=1, eps=1.0, max_rows=20)
    assert np.count_nonzero(scores(sampled, rows[3:]) == 0) == 20
    assert np.nanmin(training_scores(sampled, rows[3:])[:, 0]) > 0


@every_kind
def test_a_far_out_row_scores_high_and_a_gap_gives_missing(kind):
    training = split("cancer")[0]
    rows = np.array([[1e308] * 30, [-1e308, 1e308] * 15, [np.nan, *training[0, 1:]]])
    found = fitted("cancer", kind).transform({"v": rows})
    assert np.isfinite(found[:2]).all()
    assert found[:2, 1].tolist() == [1, 1]
    assert np.isnan(found[2]).all()


@every_kind
def test_a_wide_row_has_the_same_bits_in_a_long_batch(kind):
    featurizer, unseen = fitted("digits", kind), split("digits")[1]
    together = featurizer.transform({"v": np.tile(unseen, (3, 1))})
    for at in range(5):
        assert_same_bits(featurizer.transform({"v": unseen[[at]]}), together[[400 + at]])


@pytest.mark.parametrize(
    "options", [*({"kind": kind} for kind in KINDS), {"kind": "mahalanobis", "robust": True}]
)
def test_duplicates_and_constant_columns_give_finite_and_modest_scores(options):
    others = np.random.default_rng(0).normal(size=(30, 2))
    rows = np.column_stack([np.vstack([np.tile([0.5, 0.5], (120, 1)), others]), np.full(150, 7.0)])
    for training in (rows, rows[:40]):
        featurizer = fit(training, **options)
        assert np.isfinite(scores(featurizer, rows)).all()
        assert scores(featurizer, [[0.501, 0.5, 7]])[0] < 10


def test_mahalanobis_notices_a_constant_column_that_moves():
    rows = np.column_stack([split("wine")[0][:, :3], np.full(118, 7.0)])
    for robust in (False, True):
        featurizer = fit(rows, "mahalanobis", robust=robust)
        assert warning_codes(featurizer) == []
        assert featurizer.transform({"v": rows[:1] + np.array([[0, 0, 0, 0], [0, 0, 0, 0.1]])})[
            :, 1
        ].tolist() == [0, 1]


def test_robust_mahalanobis_is_not_stretched_by_wild_training_rows():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    rows[:10] = 1e7
    assert scores(fit(rows, "mahalanobis", robust=True), [[6, 0, 0]])[0] == pytest.approx(6, rel=0.2)
    assert scores(fit(rows, "mahalanobis"), [[6, 0, 0]])[0] < 1


@pytest.mark.parametrize("in_training", [False, True])
def test_kmeans_tells_an_isolated_point_from_a_member_of_a_sparse_cluster(in_training):
    random = np.random.default_rng(0)
    rows = [random.normal(0, 0.1, (200, 2)), random.normal(30, 3, (200, 2)), [[1.5, 1.5]] * in_training]
    rows = np.vstack([each for each in rows if len(each)])
    points = [[1.5, 1.5], [34, 34]]
    isolated, sparse = fit(rows, "outlier_kmeans", k=2).transform({"v": points})
    assert (isolated[1], sparse[1]) == (1, 0)
    assert isolated[0] > 5 * sparse[0]
    isolated, sparse = scores(fit(rows, "outlier_kmeans", k=2, relative=False), points)
    assert isolated < sparse


@pytest.mark.parametrize("kind", ["outlier_kmeans", "outlier_birch", "outlier_dbscan", "outlier_density"])
def test_an_outlier_in_training_is_not_its_own_cluster(kind):
    rows = np.vstack([np.random.default_rng(0).normal(size=(200, 2)), [[15, 15]]])
    assert training_scores(fit(rows, kind), rows)[:, 0].argmax() == 200


@pytest.mark.parametrize("scale,offset", [(1e-12, 0), (1, 1e12), (1e200, 0)])
def test_the_forest_sees_columns_that_float32_cannot_hold(scale, offset):
    rows = np.random.default_rng(0).normal(size=(200, 1))
    featurizer = fit(rows * scale + offset, "outlier_forest")
    found = scores(featurizer, rows * scale + offset)
    np.testing.assert_allclose(found, scores(fit(rows, "outlier_forest"), rows), atol=0.02)


def test_a_model_that_stores_rows_samples_and_says_so():
    step = learned(fit(split("cancer")[0], "outlier_density", max_rows=50))
    assert (step["sampled"], step["sample_size"], step["stored_rows"]) == (True, 50, 50)


def test_scores_keep_their_inputs_by_default():
    featurizer = featurizers.fit(
        {"a": [1, 2, 4], "b": [3, 1, 2]}, steps=[{"kind": "mahalanobis", "name": "m"}]
    )
    assert featurizer.feature_names == ["a", "b", "m:score", "m:flag"]


def test_a_radius_without_core_points_is_refused():
    with pytest.raises(FitError, match="Raise `eps` above"):
        fit(split("wine")[0], "outlier_dbscan", eps=0.01)
