"""One dict takes a short cut past the reader and `Plan.run`. It must answer and warn as they do."""

import warnings
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from featurizers import FeaturizerError, fit

NARROW = float(np.float32(0.7))
DURATIONS = ["PT1M30S", "0 days 01:00:00", "02:00:00", "P1M", timedelta(hours=1), np.timedelta64(90, "s")]
# Each has a training column, a step, and the cells to try.
CASES = {
    "float32": ([0.1, 0.9], {"kind": "bin_edges", "edges": [0.7]}, [0.7, NARROW, np.float32(0.7)]),
    "learned_from_float32": (np.float32([0, 0.1, 0.9]), {"kind": "threshold"}, [0.1, float(np.float32(0.1))]),
    "boolean_levels": (["True", "False", "Maybe"], {"kind": "one_hot"}, ["True", "true", np.False_]),
    "boolean_numbers": ([0, 1], {"kind": "standardize"}, ["TRUE", np.True_]),
    "other_numbers": ([0, 0.5, 1], {"kind": "standardize"}, [2**53 + 1, 10**400, float("inf")]),
    "booleans": ([True, False], {"kind": "passthrough"}, ["yes", 2]),
    "lost_zeros": (["01234", "00501"], {"kind": "ordinal"}, ["01234", 1234, 1234.0, "501"]),
    "durations": ([timedelta(0), timedelta(days=1)], {"kind": "passthrough"}, DURATIONS),
    "surrogates": (["a\ud800", "a\ud801"], {"kind": "one_hot"}, ["a\ud800", "a\ud801", "a\ud802", "a\ufffd"]),
    "months": (["2023-10", "2023-12"], {"kind": "datetime_parts"}, ["2023-11", pd.Period("2023-11")]),
    "intervals": (pd.cut([1, 7], [0, 5, 10]), {"kind": "ordinal"}, ["(0, 5]", pd.Interval(5, 10)]),
}


def outcome(version, rows, **options):
    """The first row's bits and the warnings, or the refusal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            features = version.transform(rows, **options)
        except FeaturizerError as error:
            return error.detail
    return features[0].tobytes(), [str(each.message) for each in caught]


@pytest.mark.parametrize("case", CASES)
def test_a_record_is_read_as_a_column_is(case):
    column, step, cells = CASES[case]
    version = fit({"x": column}, steps=[step])
    assert any(version._runtime.transform_record({"x": cell}) is not None for cell in [*cells, 1])
    for cell in [*cells, True, False, None, 1]:
        # Two rows take neither the reader's short cut nor the plan's.
        assert outcome(version, {"x": cell}) == outcome(version, {"x": [cell, cell]}), repr(cell)


@pytest.mark.parametrize("options", [{"missing": [-999]}, {"date_order": "mdy"}, {"header_rows": 0}])
def test_a_record_is_read_with_the_options_given(options):
    steps = [{"kind": "passthrough", "columns": ["x"]}, {"kind": "datetime_parts", "parts": ["month"]}]
    version = fit({"x": [-1000, 0], "d": ["13/01/2025", "13/12/2025"]}, steps=steps)
    record, columns = {"x": -999, "d": "02/03/2025"}, {"x": [-999] * 2, "d": ["02/03/2025"] * 2}
    assert (
        outcome(version, record, **options)
        == outcome(version, columns, **options)
        != outcome(version, record)
    )
