"""k-means features, and the distances under them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

import featurizers
from featurizers.core.threads import single_threaded
from featurizers.numerics.distances import squared_distances
from tests.support.tables import assert_same_bits, dense, fit_one, learned, warning_codes

IRIS = load_iris().data


def fit_kmeans(rows, **options):
    return fit_one({"x": rows}, {"kind": "kmeans", **options})


def centres_of(featurizer):
    return np.array([each["centers"] for each in learned(featurizer)["columns"].values()]).T


@pytest.mark.parametrize(
    ("features", "points", "rows"), [(1, 1, 300), (9, 1, 300), (40, 7, 90), (3, 900, 80)]
)
def test_distances_equal_scipys_and_do_not_depend_on_the_batch(features, points, rows):
    random = np.random.default_rng(0)
    block, stored = 1e6 + random.normal(size=(features, rows)), 1e6 + random.normal(size=(points, features))
    found = squared_distances(block, stored)
    np.testing.assert_allclose(found, cdist(stored, block.T, "sqeuclidean"), rtol=1e-14)
    assert_same_bits(np.hstack([squared_distances(row[:, None], stored) for row in block.T]), found)


def test_clusters_equal_scikit_learns():
    with single_threaded():
        featurizer, peer = fit_kmeans(IRIS, k=3), KMeans(3, n_init=10, random_state=0).fit(IRIS)
    assert featurizer.feature_names == ["kmeans:0"]
    assert adjusted_rand_score(featurizer.transform({"x": IRIS})[:, 0], peer.labels_) == 1
    np.testing.assert_allclose(centres_of(featurizer), sorted(peer.cluster_centers_.tolist()))
    assert sorted(learned(featurizer)["counts"]) == sorted(np.bincount(peer.labels_))
    assert learned(featurizer)["discretization_error"] == pytest.approx(
        peer.transform(IRIS).min(axis=1).mean()
    )


@pytest.mark.parametrize("encode", ["ordinal", "one_hot", "distances", "nearest"])
def test_encodings_and_a_row_with_a_gap(encode):
    featurizer = fit_kmeans(IRIS, k=5, encode=encode, top=2 if encode == "nearest" else None)
    distances = cdist(IRIS, centres_of(featurizer))
    ranks = distances.argsort(axis=1).argsort(axis=1)
    expected = {
        "ordinal": distances.argmin(axis=1)[:, None],
        "one_hot": ranks == 0,
        "distances": distances,
        "nearest": distances * (ranks < 2),
    }[encode].astype(float)
    rows = IRIS.copy()
    rows[7, 1] = expected[7] = np.nan
    assert featurizer.sparse == (encode == "nearest")
    np.testing.assert_allclose(dense(featurizer.transform({"x": rows})), expected)


@pytest.mark.parametrize("k", [8, "canopy"])
def test_row_order_moves_no_centre(k):
    shuffled = np.random.default_rng(0).permutation(IRIS)
    assert_same_bits(centres_of(fit_kmeans(shuffled, k=k)), centres_of(fit_kmeans(IRIS, k=k)))


@pytest.mark.parametrize(
    "centres",
    [[[0, 0], [20, 0]], [[0, 0], [20, 0], [40, 0], [60, 0], [80, 0]], np.eye(7, 30) * 30],
    ids=["two", "five in a line", "seven in 30 dimensions"],
)
def test_canopy_counts_clear_clusters(centres):
    rows, labels = make_blobs(1200, centers=centres, random_state=0)
    featurizer = fit_kmeans(rows, k="canopy")
    assert learned(featurizer)["k"] == len(centres)
    assert adjusted_rand_score(featurizer.transform({"x": rows})[:, 0], labels) == 1


def test_one_far_row_does_not_hide_the_canopies():
    rows, _ = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    assert learned(fit_kmeans(np.vstack([rows, [1e5, 0]]), k="canopy"))["k"] == 3


def test_canopy_radius():
    rows = np.array([[0.0], [1], [10], [11], [100]])
    assert [learned(fit_kmeans(rows, k="canopy", radius=each))["k"] for each in (0.5, 2, 20, 200)] == [
        5,
        3,
        2,
        1,
    ]


def test_too_few_distinct_rows_give_fewer_clusters():
    featurizer = fit_kmeans(np.repeat(np.eye(2), 9, axis=0), encode="one_hot")
    assert (len(featurizer.feature_names), warning_codes(featurizer)) == (2, ["fewer_clusters"])


@pytest.mark.parametrize(
    ("scale", "options", "message"),
    [
        (1e-200, {}, "Rescale"),
        (1e200, {}, "Rescale"),
        (1, {"top": 2}, "nearest"),
        (1, {"radius": 2}, "canopy"),
    ],
)
def test_refusals(scale, options, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        fit_kmeans(IRIS * scale, **options)
