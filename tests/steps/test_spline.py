import numpy as np
import pytest
from sklearn.preprocessing import SplineTransformer

from featurizers.errors import FitError, InvalidSpec
from tests.support.tables import assert_same_bits, fit_one, warning_codes

RANDOM = np.random.default_rng(0)
TRAINING = np.column_stack([RANDOM.normal(size=300), RANDOM.lognormal(10, 2, 300)])
FRESH = np.vstack([TRAINING, TRAINING * 3, -TRAINING])


def columns(rows):
    return {f"c{at}": column for at, column in enumerate(rows.T)}


@pytest.mark.parametrize(("knots", "degree"), [(5, 3), (2, 1), (2, 5), (4, 2), (30, 3)])
def test_equals_scikit_learn_also_beyond_the_training_range(knots, degree):
    featurizer = fit_one(columns(TRAINING), {"kind": "spline", "knots": knots, "degree": degree})
    expected = SplineTransformer(knots, degree, knots="quantile").fit(TRAINING).transform(FRESH)
    found = featurizer.transform(columns(FRESH))
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert found.min() == 0


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_knots_that_tie_equal_scikit_learn_and_warn(degree):
    rows = np.column_stack([RANDOM.poisson(0.6, 300), -RANDOM.poisson(0.6, 300), RANDOM.integers(0, 3, 300)])
    featurizer = fit_one(columns(rows), {"kind": "spline", "knots": 6, "degree": degree})
    expected = SplineTransformer(6, degree, knots="quantile").fit_transform(rows)
    np.testing.assert_allclose(featurizer.transform(columns(rows)), expected, atol=1e-12)
    assert warning_codes(featurizer) == ["tied_knots"] * 3


@pytest.mark.parametrize(("knots", "degree"), [(7, 3), (4, 3), (2, 1), (3, 0), ([-6, 0, 3, 9, 18], 2)])
def test_a_cycle_equals_scikit_learn(knots, degree):
    hours = np.column_stack([np.arange(-48, 72, 0.25)] * 2)
    places = np.column_stack([np.linspace(0, 24, knots) if isinstance(knots, int) else knots] * 2)
    peer = SplineTransformer(degree=degree, knots=places, extrapolation="periodic")
    featurizer = fit_one(
        columns(hours[200:260]), {"kind": "spline", "knots": knots, "degree": degree, "period": 24}
    )
    found = featurizer.transform(columns(hours))
    np.testing.assert_allclose(found, peer.fit_transform(hours), atol=1e-12)
    assert_same_bits(featurizer.transform(columns(hours[5:6])), found[5:6])


@pytest.mark.parametrize("options", [{}, {"degree": 0}, {"period": 7}])
def test_a_gap_gives_gaps_in_its_own_column(options):
    featurizer = fit_one(columns(TRAINING), {"kind": "spline", **options})
    for rows in (1, 2):
        first, second = np.split(featurizer.transform([{"c0": None, "c1": 5.0}] * rows)[0], 2)
        assert np.isnan(first).all()
        assert second.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"knots": 3, "period": 24}, "needs 4 `knots`"),
        ({"knots": [1, 1, 2]}, "above the one before"),
        ({"knots": [0, 5, 9, 20], "period": 24}, "one `period` after"),
    ],
)
def test_knots_that_cannot_work_are_refused(options, said):
    with pytest.raises(InvalidSpec, match=said):
        fit_one(columns(TRAINING), {"kind": "spline", **options})


def test_a_range_beyond_float64_is_refused():
    with pytest.raises(FitError, match="Rescale"):
        fit_one({"x": [-1e308, 0.5, 1e308]}, {"kind": "spline"})
