"""The quality benchmark's own parts, on a small table. skrub has an environment of its own, and is left out."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.quality.recipes import basic, dates_of, preset, tuned
from benchmarks.quality.scoring import Split, predict


@pytest.fixture
def split(tmp_path):
    random = np.random.default_rng(0)
    x, days = random.uniform(-3, 3, 400), np.datetime64("2024-01-01") + random.integers(0, 300, 400)
    band = np.array(["inner", "middle", "outer"])[
        np.abs(x + random.normal(0, 0.1, 400)).clip(0, 2).astype(int)
    ]
    table = pd.DataFrame({"x": x, "day": days, "plan": random.choice(["a", "b"], 400), "band": band})
    table.to_csv(tmp_path / "bands.csv", index=False)
    return Split(tmp_path / "bands.csv")


def predicted_by(recipe, split):
    fitted = recipe(split, "linear")
    return predict(split, "linear", fitted.training_features(), fitted.transform(split.held_out))


def test_the_score_of_classes_is_scikit_learns(split):
    odds = predicted_by(basic, split)
    assert split.score(odds) == pytest.approx(roc_auc_score(split.truth, odds, multi_class="ovr"))


def test_the_preset_and_the_tuned_recipe_find_a_curve_that_basic_misses(split):
    assert dates_of(split) == ["day"]
    recipes = [preset, partial(tuned, dates=["day"]), basic]
    ours, expert, default = (split.score(predicted_by(each, split)) for each in recipes)
    assert min(ours, expert) > 0.9 > 0.7 > default
