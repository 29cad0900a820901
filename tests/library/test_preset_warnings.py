"""What a fit without steps warns of."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

from featurizers import fit
from featurizers.core.limits import DEFAULT_LIMITS
from featurizers.fitting.preview import suggest_spec
from featurizers.formats.datasets.opening import open_training_table
from featurizers.spec import PRESETS
from tests.support.tables import columns_of


def warned(code, table, **options):
    return {each["column"] for each in fit(table, **options).warnings if each["code"] == code}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_column_that_gives_the_class_away_is_named(preset):
    random = np.random.default_rng(0)
    left = np.sort(random.random(1500) < 0.2)  # sorted, so that the order of the rows gives it away too
    table = {
        "status": np.where(left ^ (random.random(1500) < 0.005), "closed", "open"),
        "closed_on": np.where(
            left, np.datetime64("2024-01-01") + random.integers(0, 300, 1500), None
        ).tolist(),
        "refund": left * random.uniform(5, 50, 1500),
        "useful": left + random.normal(0, 0.5, 1500),
        "plan": random.choice(["a", "b"], 1500),
        "customer": [f"c{each}" for each in random.integers(0, 1200, 1500)],
        "left": left,
    }
    assert warned("target_leak", table, target="left", preset=preset) == {"status", "closed_on", "refund"}


def test_a_column_that_gives_a_number_away_is_named_whatever_its_curve():
    random = np.random.default_rng(0)
    price = random.lognormal(10, 1, 500)
    table = {
        "tax": -np.log(price * random.normal(1, 0.05, 500)),
        "size": price * random.lognormal(0, 0.5, 500),
    }
    assert warned("target_leak", {**table, "price": price}, target="price") == {"tax"}


@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_wine])
def test_good_predictors_are_not_leaks(load):
    assert not warned("target_leak", columns_of(load()), target="label")


@pytest.mark.parametrize("preset", PRESETS)
def test_row_numbers_are_named_also_when_shuffled_and_thinned(preset):
    random = np.random.default_rng(0)
    table = {"ticket": 7000 + random.permutation(1000)[:600], "cents": random.integers(0, 10**7, 600)}
    assert warned("identifier_column", table, preset=preset) == {"ticket"}


@pytest.mark.parametrize(("preset", "target"), [("basic", "y"), ("linear", None)])
def test_a_crowded_other_is_named_by_the_fit_and_by_the_suggestion(preset, target):
    table = shops()
    fitted = [each for each in fit(table, target=target, preset=preset).warnings if each["column"] == "shop"]
    assert [each["code"] for each in fitted] == ["large_other_share"]
    with open_training_table(table) as opened:
        assert suggest_spec(opened, target, DEFAULT_LIMITS, preset=preset)["warnings"] == fitted


@pytest.mark.parametrize("preset", ["linear", "trees"])
def test_with_a_target_no_rows_are_crowded_into_other(preset):
    assert not fit(shops(), target="y", preset=preset).warnings


def shops():
    random = np.random.default_rng(0)
    return {"shop": [f"s{each}" for each in random.integers(0, 2000, 5000)], "y": random.normal(0, 1, 5000)}
