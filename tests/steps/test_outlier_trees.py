"""The methods of `outlier_tree`, and the checks on stored trees."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import featurizers
from featurizers.errors import InvalidArtifact
from featurizers.numerics.trees import Trees
from tests.support.tables import fit_one

SEED = 3


@pytest.mark.parametrize("method", ["noise", "pruned_nodes"])
def test_the_tree_flags_a_far_row_after_training_on_heavy_tails(method):
    rows = np.random.default_rng(0).standard_cauchy((80, 10))
    step = {"kind": "outlier_tree", "method": method, "keep": False}
    featurizer = fit_one({"v": rows, "y": rows[:, 0] > 0}, step, target="y")
    assert featurizer.transform({"v": np.full((1, 10), 1e6)})[0, 1] == 1


def test_pruned_nodes_mark_the_rows_whose_labels_go_against_their_neighbours():
    random = np.random.default_rng(0)
    rows = random.uniform(-1, 1, (1000, 2))
    labels, wrong = rows[:, 0] > 0, np.flatnonzero(np.abs(rows[:, 0]) > 0.2)[:5]
    labels[wrong] ^= True
    step = {"kind": "outlier_tree", "method": "pruned_nodes", "keep": False}
    found = fit_one({"v": rows, "y": labels}, step, target="y", seed=SEED).transform({"v": rows})
    assert set(np.flatnonzero(found[:, 0] > 0.5)) == set(wrong)
    assert found[wrong, 1].all()
    assert found[:, 1].mean() <= 0.01
    standard, options = StandardScaler().fit_transform(rows), {"criterion": "entropy", "random_state": SEED}
    pruned = DecisionTreeClassifier(ccp_alpha=np.log2(1000) / 1000, **options).fit(standard, labels)
    np.testing.assert_allclose(found[:, 0], 1 - pruned.predict_proba(standard)[range(1000), labels * 1])
    with pytest.raises(featurizers.FeaturizerError, match="target"):
        fit_one({"v": rows}, step)


@pytest.mark.parametrize(
    "field,place,value",
    [
        ("children", (1, 0), 0),  # a cycle
        ("children", (0, 1), 1),  # two parents
        ("children", (0, 1), 99),
        ("children", (2, 1), 3),  # a leaf that leads on
        ("feature", 0, 1),
        ("feature", 0, -1),
        ("threshold", 0, np.nan),
        ("roots", 1, 1),
    ],
)
def test_damaged_trees_are_refused(field, place, value):
    tree = DecisionTreeRegressor(max_depth=2).fit([[0], [1], [2], [3]], [0, 1, 5, 6])
    trees = Trees.of([tree, tree])
    trees.check(1)
    damaged = getattr(trees, field).copy()
    damaged[place] = value
    with pytest.raises(InvalidArtifact):
        replace(trees, **{field: damaged}).check(1)
