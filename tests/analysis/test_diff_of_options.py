"""A feature that a changed option or table moves is reported, also where few values show it."""

import numpy as np
import pandas as pd
import pytest

import featurizers
from featurizers.steps.columns import datetime_parts
from tests.support.tables import customers, dense

CLOCK = {"kind": "datetime_parts", "parts": ["year", "month", "weekday"], "timezone": "America/New_York"}
TERMS = {"kind": "bag_of_words", "columns": ["review"], "ngrams": [1, 3]}
MAP = {"kind": "map_values", "columns": ["visits"], "mapping": {"7": 1}, "default": 0}
JOIN = {"kind": "lookup", "key": "city", "table": {"Oslo": {"tax": 1}}}
CHANGES = {
    "zone": (CLOCK, {"timezone": "America/Chicago"}),
    "no zone": (CLOCK, {"timezone": None}),
    "buckets": ({"kind": "hash", "columns": ["review"], "buckets": 64}, {"buckets": 65}),
    "analyzer": (TERMS | {"analyzer": "char"}, {"analyzer": "char_wb"}),
    "words to characters": (TERMS, {"analyzer": "char"}),
    "key": (MAP, {"mapping": {"8": 1}}),
    "default": (MAP, {"default": 2}),
    "table": (JOIN, {"table": {"Oslo": {"tax": 2}}}),
    "degree": ({"kind": "spline", "columns": ["age"]}, {"degree": 2}),
    "knot": ({"kind": "spline", "columns": ["age"], "knots": [0, 30, 40, 99]}, {"knots": [0, 31, 40, 99]}),
    "smoothing": ({"kind": "target_encode", "columns": ["city"]}, {"smoothing": 9}),
    "group": ({"kind": "impute", "columns": ["income"], "by": "city"}, {"by": "plan"}),
    "event": (
        {"kind": "bin_monotonic", "columns": ["age"], "event": "stays", "encode": "woe"},
        {"event": "leaves"},
    ),
    "share": ({"kind": "ordinal", "columns": ["city"]}, {"min_share": 0.22}),
}


def fit(step):
    return featurizers.fit(customers(), [step], "outcome")


@pytest.mark.parametrize(("step", "change"), CHANGES.values(), ids=CHANGES)
def test_every_feature_that_moves_is_listed(step, change):
    old, new = fit(step), fit(step | change)
    odd = [
        {"joined": "2025-01-01T05:30Z"},
        {"joined": "2025-01-01"},
        {"review": "happy thesis", "income": None},
    ]
    rows = customers() + [customers()[0] | each for each in odd]
    before, after = (
        pd.DataFrame(dense(each.transform(rows)), columns=each.feature_names) for each in (old, new)
    )
    moved = {name for name in after if name in before and not after[name].equals(before[name])}
    assert moved
    assert moved <= set(new.diff(old)["outputs"]["changed"])
    assert fit(step).diff(old)["same_outputs"]


def test_a_refit_under_a_new_law_on_clocks_is_a_change(monkeypatch):
    old, (changes, offsets) = fit(CLOCK), datetime_parts.offsets_of("America/New_York")
    later = np.where(changes == pd.Timestamp("2030-03-10T07:00Z").timestamp(), changes + 28 * 86_400, changes)
    monkeypatch.setattr(datetime_parts, "offsets_of", lambda zone: (later, offsets))
    assert {"joined:month", "joined:weekday"} <= set(fit(CLOCK).diff(old)["outputs"]["changed"])
