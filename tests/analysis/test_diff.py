import json

import numpy as np
import pytest

import featurizers
from featurizers.steps import step_classes
from tests.support.kinds import pipeline_of, variations
from tests.support.tables import customers, dense

NOTHING = {"added": [], "removed": [], "reordered": False, "changed": []}


def diff(old_rows, old_steps, new_rows=None, new_steps=None, **options):
    old = featurizers.fit(old_rows, old_steps, **options)
    found = featurizers.fit(new_rows or old_rows, new_steps or old_steps, **options).diff(old)
    json.dumps(found, allow_nan=False)
    return found


def changed(*arguments, **options):
    return diff(*arguments, **options)["outputs"]["changed"]


def bins_of(**options):
    return {"kind": "bin_width", "bins": 4, "encode": "one_hot", **options}


def fill(value, **options):
    return {"kind": "impute", "strategy": "constant", "value": value, **options}


def test_a_refit_on_the_same_rows_changes_nothing():
    assert diff(customers(), None, target="outcome") == {
        "identical": True,
        "same_outputs": True,
        "inputs": NOTHING,
        "outputs": NOTHING,
        "steps": NOTHING,
        "options": [],
        "parameters": [],
    }


def test_only_the_refitted_column_is_listed():
    found = diff({"a": [1, 3], "b": [0, 2]}, [{"kind": "standardize"}], {"a": [3, 1], "b": [2, 4]})
    assert found["parameters"] == [
        {"step": "standardize", "column": "b", "key": "mean", "before": 1.0, "after": 3.0}
    ]
    assert found["outputs"] == NOTHING | {"changed": ["b"]}
    assert found["steps"] == found["inputs"] == NOTHING
    assert not found["identical"] and not found["same_outputs"]


@pytest.mark.parametrize("moved", [4.5, np.nextafter(4, 5)])
def test_a_moved_edge_changes_the_two_bins_beside_it(moved):
    steps = [{"kind": "bin_quantile", "bins": 4, "encode": "one_hot"}]
    assert changed({"x": [0, 2, 4, 6, 8]}, steps, {"x": [0, 2, moved, 6, 8]}) == ["x=1", "x=2"]


def test_other_counts_between_the_same_edges_change_no_feature():
    found = diff({"x": [0, 1, 8]}, [bins_of()], {"x": [0, 7, 7, 8]})
    assert found["same_outputs"] and not found["identical"]
    assert "counts" in [each["key"] for each in found["parameters"]]


def test_the_side_that_owns_an_edge_is_a_change():
    found = diff({"x": [0, 8]}, [bins_of(bins=2)], new_steps=[bins_of(bins=2, closed="right")])
    assert found["outputs"]["changed"] == ["x=0", "x=1"]
    assert found["steps"]["changed"] == [
        {"name": "bin_width", "key": "closed", "before": "left", "after": "right"}
    ]


def test_a_changed_fill_is_followed_to_the_features_that_it_reaches():
    rows = {"x": [0, 8, None], "y": [1, 2, 3]}

    def with_fill(value):
        return [fill(value, columns=["x"], indicator=True), bins_of(columns=["x", "y"])]

    assert changed(rows, with_fill(1), new_steps=with_fill(7)) == ["x=0", "x=3"]
    assert changed(rows, with_fill(1), new_steps=with_fill(1.5)) == []


def test_a_changed_fill_reaches_the_levels_of_a_category():
    rows = {"city": ["Oslo", "Rome", "Lima", None]}
    old, new = ([fill(city, columns=["city"]), {"kind": "one_hot"}] for city in ("Oslo", "Rome"))
    assert changed(rows, old, new_steps=new) == ["city=Oslo", "city=Rome"]


def test_a_change_spreads_through_a_step_across_columns_and_no_further():
    rows = {"a": [1, 2], "b": [3, 4], "c": [5, 6]}
    rest = [{"kind": "unit_length", "columns": ["a", "b"]}, {"kind": "passthrough", "columns": ["c"]}]
    old, new = ([fill(value, columns=["a"]), *rest] for value in (0, 1))
    assert changed(rows, old, new_steps=new) == ["a", "b"]


def test_a_new_level_changes_only_the_feature_that_used_to_take_it():
    old, new = {"c": list("aabbz")}, {"c": list("aabbccz")}
    found = diff(old, [{"kind": "one_hot", "min_count": 2}], new)
    assert found["outputs"] == NOTHING | {"added": ["c=c"], "changed": ["c=(other)"]}
    (levels,) = (each for each in found["parameters"] if each["key"] == "levels")
    assert levels["added"] == ["c"]
    assert changed(old, [{"kind": "one_hot"}], new) == []


def test_a_new_word_changes_weighted_terms_and_leaves_counts_alone():
    old, new = {"t": ["good tea", "cold tea"]}, {"t": ["good tea", "cold tea pot"]}
    assert changed(old, [{"kind": "bag_of_words", "columns": ["t"]}], new) == []
    assert changed(old, [{"kind": "tfidf", "columns": ["t"], "norm": "none"}], new) == []
    assert changed(old, [{"kind": "tfidf", "columns": ["t"]}], new) == ["t:cold", "t:good", "t:tea"]


def test_renaming_and_splitting_steps_changes_no_feature():
    rows = {"a": [1, 2], "b": [3, 5]}
    split = [{"kind": "standardize", "columns": [name], "name": f"scale_{name}"} for name in "ba"]
    found = diff(rows, [{"kind": "standardize"}], new_steps=split)
    assert found["same_outputs"]
    assert found["steps"] == NOTHING | {"added": ["scale_b", "scale_a"], "removed": ["standardize"]}


def test_an_added_step_changes_its_columns():
    rows, keep = {"a": [1, 2], "b": [3, 5]}, {"kind": "passthrough"}
    assert changed(rows, [keep], new_steps=[fill(0, columns=["b"]), keep]) == ["b"]


def test_reordered_columns_are_pointed_out():
    found = diff({"a": [1, 2], "b": [3, 5]}, [{"kind": "standardize"}], {"b": [3, 5], "a": [1, 2]})
    assert found["outputs"] == NOTHING | {"reordered": True}
    assert not found["same_outputs"]


def test_a_new_missing_marker_changes_what_is_read():
    rows, steps = {"a": [1, 2], "b": [3, 5]}, [{"kind": "passthrough"}]
    found = featurizers.fit(rows, steps, missing={"a": ["-999"]}).diff(featurizers.fit(rows, steps))
    assert found["outputs"]["changed"] == ["a"]
    assert [(each["name"], each["key"]) for each in found["inputs"]["changed"]] == [("a", "missing_markers")]
    assert [each["key"] for each in found["options"]] == ["missing"]


def test_long_parameters_are_reported_by_size_and_names():
    words = [f"word{number}" for number in range(500)]
    steps = [{"kind": "bag_of_words", "columns": ["t"]}]
    found = diff({"t": [" ".join(words[:-1])]}, steps, {"t": [" ".join(words[1:])]})
    (terms,) = (each for each in found["parameters"] if each["key"] == "terms")
    assert (terms["added"], terms["removed"], terms["values_after"]) == (["word499"], ["word0"], 499)
    assert "after" not in terms


def assert_all_that_differ_are_named(old, new):
    rows = [*customers(), dict.fromkeys(customers()[0])]
    before, after = (dict(zip(f.feature_names, dense(f.transform(rows)).T, strict=True)) for f in (old, new))
    common = before.keys() & after.keys()
    differing = {name for name in common if not np.array_equal(before[name], after[name], equal_nan=True)}
    assert differing <= set(new.diff(old)["outputs"]["changed"])


@pytest.mark.parametrize("cls", step_classes().values(), ids=step_classes())
def test_every_feature_seen_to_differ_after_a_refit_or_another_option_is_named(cls):
    rows = customers()
    old = featurizers.fit(rows[30:], pipeline_of(cls.example), target="outcome")
    assert old.diff(old)["same_outputs"]
    for index, (_, step) in enumerate(variations(cls)):
        new = featurizers.fit(rows[30:] if index else rows, pipeline_of(step), target="outcome")
        assert_all_that_differ_are_named(old, new)
