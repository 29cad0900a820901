"""`feature_sources` is checked against what changing one input really changes."""

import numpy as np
import pytest

import featurizers
from tests.support.kinds import example_pipelines
from tests.support.tables import customers, dense

EXAMPLES = example_pipelines()


def observed_sources(featurizer, rows):
    """The inputs that move each feature when they are shuffled or left out."""
    before, found = dense(featurizer.transform(rows)), {name: [] for name in featurizer.feature_names}
    for column in (each["name"] for each in featurizer.inputs):
        moved = np.zeros(before.shape[1], dtype=bool)
        for cells in ([row[column] for row in rows[::-1]], [None] * len(rows)):
            after = dense(
                featurizer.transform([row | {column: cell} for row, cell in zip(rows, cells, strict=True)])
            )
            moved |= ~np.isclose(after, before, rtol=0, atol=0, equal_nan=True).all(axis=0)
        for at in np.flatnonzero(moved):
            found[featurizer.feature_names[at]].append(column)
    return found


@pytest.mark.parametrize("kind", EXAMPLES)
def test_every_kind_lists_the_inputs_that_move_its_features(kind):
    featurizer = featurizers.fit(customers(), EXAMPLES[kind], target="outcome")
    listed, observed = featurizer.feature_sources, observed_sources(featurizer, customers())
    assert list(listed) == featurizer.feature_names
    assert all(set(observed[name]) <= set(listed[name]) for name in listed)
    # A feature that is constant on these rows shows nothing.
    assert {name: listed[name] for name in listed if observed[name]} == {
        name: inputs for name, inputs in observed.items() if inputs
    }


def test_sources_pass_through_formulas_encoders_and_selection():
    table = {
        "kg": [60, 90, 70],
        "m": [1.6, 1.9, 1.5],
        "flat": [1, 1, 1],
        "city": ["a", "b", "a"],
        "id": [1, 2, 3],
    }
    steps = [
        {"kind": "expression", "features": {"bmi": "kg / m ** 2"}},
        {"kind": "standardize", "columns": ["bmi", "flat"]},
        {"kind": "one_hot", "columns": ["city"]},
        {"kind": "select_variance", "columns": ["bmi", "flat"]},
    ]
    featurizer = featurizers.fit(table, steps)
    assert featurizer.feature_sources == {"city=a": ["city"], "city=b": ["city"], "bmi": ["kg", "m"]}
    assert (featurizer.unused_inputs, featurizer.unused_columns) == (["flat"], ["id"])


def test_equal_steps_that_run_as_one_keep_their_columns_apart():
    steps = [{"kind": "bin_quantile", "columns": [name], "name": name} for name in ("age", "income")]
    sources = featurizers.fit(customers(), steps).feature_sources
    assert all(len(inputs) == 1 and name.startswith(inputs[0]) for name, inputs in sources.items())


def test_a_document_leaves_out_sources_that_would_swamp_it():
    table = {f"x{at}": [1.0, 2.0] for at in range(1100)}
    featurizer = featurizers.fit(table, [{"kind": "unit_length"}])
    assert featurizer.feature_sources["x7"] == list(table)
    assert featurizer._runtime.document()["feature_sources"] is None
