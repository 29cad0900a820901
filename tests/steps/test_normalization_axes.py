"""Principal components and whitening."""

import tracemalloc

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA

import featurizers
from featurizers.core.threads import single_threaded
from featurizers.steps.normalization import pca
from tests.support.tables import assert_same_bits, fit_one, learned, warning_codes

WINE, CANCER, DIGITS = load_wine().data, load_breast_cancer().data, load_digits().data[:600]


@pytest.fixture(autouse=True)
def _one_thread():
    """Idle BLAS threads spin, which makes the peers slow when tests run side by side."""
    with single_threaded():
        yield


def fit_block(rows, kind, **options):
    return fit_one({"x": rows}, {"kind": kind, **options})


def projected(rows, kind, **options):
    return fit_block(rows, kind, **options).transform({"x": rows})


def counts(rows, width):
    """Like word counts: a few features are common and most are rare."""
    random = np.random.default_rng(0)
    terms = (width * random.random(rows * 12) ** 4).astype(int)
    return sparse.csr_array((np.ones(len(terms)), (np.arange(len(terms)) // 12, terms)), shape=(rows, width))


@pytest.mark.parametrize("rows", [WINE, CANCER, DIGITS], ids=["wine", "cancer", "digits"])
@pytest.mark.parametrize("components", [5, 0.9, 0.9999])
def test_pca_equals_scikit_learns_signs_included(rows, components):
    featurizer, peer = fit_block(rows, "pca", components=components), PCA(components, svd_solver="full")
    np.testing.assert_allclose(featurizer.transform({"x": rows}), peer.fit_transform(rows), atol=1e-8)
    found = learned(featurizer)
    np.testing.assert_allclose(found["explained_variance_ratio"], peer.explained_variance_ratio_)
    np.testing.assert_allclose(found["explained_variance"], peer.transform(rows).var(axis=0))
    assert found["loadings"][-1]["x:3"] == pytest.approx(peer.components_[-1, 3])


@pytest.mark.parametrize(
    "shape", [(300, 100), (200, 400), (1600, 300)], ids=["narrow", "few rows", "many rows"]
)
@pytest.mark.parametrize("components", [6, 0.6])
def test_pca_of_sparse_rows_equals_that_of_dense_ones(shape, components):
    rows = counts(*shape).toarray()
    rows[:, -1] = 1e7 + np.arange(len(rows)) % 3  # a mean that dwarfs its spread
    expected = PCA(components, svd_solver="full").fit_transform(rows)
    np.testing.assert_allclose(
        projected(sparse.csr_array(rows), "pca", components=components), expected, atol=1e-6
    )


@pytest.mark.parametrize("rows", [DIGITS, np.tile(DIGITS, (3, 1))], ids=["few rows", "many rows"])
def test_pca_of_wide_dense_rows(rows, monkeypatch):
    monkeypatch.setitem(pca._COVARIANCE_WIDTH, "dense", 10)
    expected = PCA(4, svd_solver="full").fit_transform(rows)
    np.testing.assert_allclose(projected(rows, "pca", components=4), expected, atol=1e-8)


def test_sparse_pca_never_holds_the_dense_rows_and_repeats_itself():
    rows = counts(10_000, 3000)
    expected = fit_block(rows, "pca", components=3)
    tracemalloc.start()
    try:
        featurizer = fit_block(rows, "pca", components=3)
        found = featurizer.transform({"x": rows})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 10_000 * 3000 / 8
    assert featurizer.fingerprint == expected.fingerprint
    assert_same_bits(featurizer.transform({"x": rows[5:6]}), found[5:6])


@pytest.mark.parametrize("rows", [WINE[:3], counts(3, 400), sparse.vstack([counts(3, 400)] * 600, "csr")])
def test_components_beyond_the_rank_give_zero(rows):
    featurizer = fit_block(rows, "pca", components=5)
    found = featurizer.transform({"x": rows[:3] * 2})
    assert found.any(axis=0).tolist() == [True, True, False, False, False]
    assert warning_codes(featurizer) == ["no_variance"]


def test_equal_loadings_get_the_same_signs_in_any_row_order():
    rows = (WINE[:, :2] - WINE[:, :2].mean(axis=0)) / WINE[:, :2].std(axis=0)
    for seed in range(6):
        loadings = learned(fit_block(np.random.default_rng(seed).permutation(rows), "pca"))["loadings"]
        assert [each["x:0"] for each in loadings] == pytest.approx([0.5**0.5] * 2)


@pytest.mark.parametrize(
    ("components", "message"), [(14, "only 13"), (0, "0.95"), (1.0, "0.95"), (2.5, "0.95")]
)
def test_impossible_components_are_refused(components, message):
    with pytest.raises(featurizers.FeaturizerError, match=message):
        fit_block(WINE, "pca", components=components)


@pytest.mark.parametrize("method", ["zca", "pca"])
@pytest.mark.parametrize(
    "rows",
    [WINE, CANCER, WINE * np.logspace(-12, 12, 13), WINE + 1e6],
    ids=["wine", "cancer", "units", "offset"],
)
def test_whitened_covariance_is_the_identity(method, rows):
    found = projected(rows, "whiten", method=method)
    np.testing.assert_allclose(np.cov(found.T, bias=True), np.eye(rows.shape[1]), atol=1e-9)
    np.testing.assert_allclose(found.mean(axis=0), 0, atol=1e-8)


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_zca_is_the_inverse_square_root_of_the_covariance(epsilon):
    root = linalg.sqrtm(np.cov(WINE.T, bias=True) + epsilon * np.eye(13))
    expected = (WINE - WINE.mean(axis=0)) @ linalg.inv(root)
    np.testing.assert_allclose(projected(WINE, "whiten", epsilon=epsilon), expected, atol=1e-8)


def test_pca_whitening_equals_scikit_learns_but_for_n():
    expected = PCA(whiten=True, svd_solver="full").fit_transform(CANCER) * np.sqrt(569 / 568)
    np.testing.assert_allclose(projected(CANCER, "whiten", method="pca"), expected, atol=1e-7)


@pytest.mark.parametrize("method", ["zca", "pca"])
def test_directions_with_no_variance_give_zero(method):
    rows = np.column_stack([WINE, np.full(len(WINE), 0.1), 3 * WINE[:, 0] - WINE[:, 12]])
    featurizer = fit_block(rows, "whiten", method=method)
    assert (learned(featurizer)["rank"], warning_codes(featurizer)) == (13, ["no_variance"])
    expected = featurizer.transform({"x": rows})
    np.testing.assert_allclose(
        np.linalg.eigvalsh(np.cov(expected.T, bias=True)), [0, 0] + [1] * 13, atol=1e-9
    )
    rows[:, [0, 12, 13, 14]] += [3, -1, 255, -1]  # the dead pixel, and the direction that breaks the sum
    np.testing.assert_allclose(featurizer.transform({"x": rows}), expected, atol=1e-7)


@pytest.mark.parametrize("kind", ["pca", "whiten"])
def test_incomplete_rows_are_left_out_and_give_missing(kind):
    rows = WINE.copy()
    rows[0, 4] = np.nan
    featurizer = fit_block(rows, kind)
    found = featurizer.transform({"x": rows})
    assert (np.isnan(found[0]).all(), warning_codes(featurizer)) == (True, ["incomplete_rows"])
    np.testing.assert_allclose(found[1:], projected(WINE[1:], kind), atol=1e-9)


@pytest.mark.parametrize("kind", ["pca", "whiten"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_variances_beyond_float64_are_refused(kind, scale):
    with pytest.raises(featurizers.FeaturizerError, match="Rescale"):
        fit_block(WINE * scale, kind)
