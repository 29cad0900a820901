"""The types of pandas, polars and Arrow, and what a version makes of other spellings of its training values."""

import subprocess
import sys
import warnings
from datetime import timedelta
from decimal import Decimal
from types import ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featurizers import FeaturizerWarning, fit
from featurizers.client import Client, ServiceError
from featurizers.errors import FeaturizerError
from featurizers.formats.datasets.in_memory import read_table
from tests.support.files import arrow_stream, at_fit, written
from tests.support.server import unique

ORDINAL, ONE_HOT, AS_IS = ([{"kind": kind}] for kind in ("ordinal", "one_hot", "passthrough"))
LEVELS = ["low", "mid", "high"]
RISK = pd.DataFrame({"r": pd.Categorical(["high", "low", None, "high"], LEVELS, ordered=True)})
ENUM = pl.DataFrame({"r": ["high", "low", None, "high"]}, {"r": pl.Enum(LEVELS)})
ORDERED = {
    "pandas": RISK,
    "columns": {"r": RISK["r"].array},
    "arrow": pa.Table.from_pandas(RISK),
    "feather": written(RISK.to_feather),
    "parquet": written(RISK.to_parquet, row_group_size=1),
    "polars": ENUM,
    "polars_parquet": written(ENUM.write_parquet, row_group_size=1),
}
UNUSABLE = {
    "struct": pa.array([{"a": 1}, {"a": 2}]),
    "map": pa.array([[("a", 1)], [("b", 2)]], pa.map_(pa.string(), pa.int8())),
    "bytes": pa.array([b"\xff", b"\xfe"]),
    "lists_of_words": pa.array([["a"], ["b", "c"]]),
    "interval": pa.array([(1, 2, 3), (4, 5, 6)], pa.month_day_nano_interval()),
    "beyond_python": pa.StructArray.from_arrays([pa.array([2**60, 1], pa.timestamp("s"))], ["at"]),
    "sets": pd.Series([{1}, {2}]),
    "categories_of_tuples": pd.Series([("a", 1), ("b", 2)], dtype="category"),
    "polars_objects": pl.Series([object(), object()], dtype=pl.Object),
}


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


def silently(function, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error", FeaturizerWarning)
        return function(*args, **options)


@pytest.mark.parametrize("source", ORDERED)
def test_an_ordered_category_keeps_its_order(client, source):
    for version in (
        fit(ORDERED[source], steps=ORDINAL),
        client.fit(unique(), ORDERED[source], steps=ORDINAL),
    ):
        assert version.transform({"r": LEVELS}).tolist() == [[0], [1], [2]]


@pytest.mark.parametrize("values", [[3, 1, 2, 1], [0.5, 1.5, 0.5], [True, False]])
def test_a_category_of_numbers_is_one_in_its_parquet_file_too(client, values):
    frame = pd.DataFrame({"k": pd.Categorical(values)})
    data = written(frame.to_parquet)
    assert fit(data).fingerprint == fit(frame).fingerprint == client.fit(unique(), data).fingerprint


@pytest.mark.parametrize("edges", [[0, 5, 10, 100], [0, 2.5, 10, np.inf]])
@pytest.mark.parametrize("right", [True, False])
def test_intervals_are_ordered_categories_spelled_as_pandas_does(client, edges, right):
    frame = pd.DataFrame({"age": pd.cut([50, 1, 7], edges, right=right)})
    for version in (fit(frame, steps=ORDINAL), client.fit(unique(), frame, steps=ORDINAL)):
        for rows in (frame, frame.to_dict("records"), frame.to_csv(index=False).encode()):
            assert version.transform(rows).tolist() == [[2], [0], [1]]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "ms"])
def test_a_period_is_its_first_instant(frequency):
    periods = pd.PeriodIndex(["2023-11-15 10:20:30", None, "1960-02-01"], freq=frequency)
    frame, expected = pd.DataFrame({"p": periods}), at_fit(pd.DataFrame({"p": periods.start_time}))
    for source in (frame, frame.astype(object), written(frame.to_parquet), pa.Table.from_pandas(frame)):
        assert at_fit(source) == expected


def test_periods_and_intervals_in_a_file_are_read_without_pandas_types(tmp_path):
    frame = pd.DataFrame({"p": pd.period_range("1970-02", periods=1, freq="M"), "i": pd.cut([1], [0, 5])})
    (tmp_path / "file").write_bytes(arrow_stream(pa.Table.from_pandas(frame)))
    program = """
import sys
from featurizers.formats.datasets.in_memory import read_table
month, interval = read_table(sys.argv[1]).read(["p", "i"], 0, 1)
print(month[0, 0] / 86400, interval[0].to_list())
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "file"], text=True)
    assert printed.strip() == "31.0 ['(0, 5]']"


@pytest.mark.parametrize("kind", UNUSABLE)
def test_a_type_that_cannot_be_used_is_named(kind):
    table = {"x": [1.5, 2.5], "odd": UNUSABLE[kind]}
    with pytest.warns(FeaturizerWarning, match="'odd' holds .* cannot be used"):
        assert fit(table).feature_names == ["x"]
    with pytest.raises(FeaturizerError, match="cannot be used"):
        fit(table, steps=[{"kind": "one_hot", "columns": ["odd"]}])


def test_arrow_decimals_have_the_bits_of_their_digits():
    digits = [f"{value:.9f}" for value in np.random.default_rng(0).normal(size=500) * 1000]
    assert at_fit({"x": pa.array([*map(Decimal, digits), None])}) == {"x": [*map(float, digits), None]}


@pytest.mark.parametrize("shape", ["frame", "records", "csv", "parquet"])
def test_a_version_fitted_on_durations_reads_their_spellings(client, shape):
    frame = pd.DataFrame({"d": [timedelta(minutes=5), timedelta(days=2)]})
    source = {
        "frame": frame,
        "records": frame.to_dict("records"),
        "csv": frame.to_csv(index=False).encode(),
        "parquet": written(frame.to_parquet),
    }[shape]
    rows = {"d": ["PT1M30S", "0 days 01:00:00", "02:00:00", "1 day, 0:00:00", "2 days", 600]}
    for version in (fit(source, steps=AS_IS), client.fit(unique(), source, steps=AS_IS)):
        with pytest.warns(FeaturizerWarning, match="out_of_range"):
            assert version.transform(rows)[:, 0].tolist() == [90, 3600, 7200, 86400, 172800, 600]
    with pytest.raises(FeaturizerError, match="not a number"):
        fit({"d": [1, 2]}, steps=AS_IS).transform({"d": "02:00:00"})


@pytest.mark.parametrize("rows", [1, 1000])
@pytest.mark.parametrize(
    "steps",
    [
        [{"kind": "bin_edges", "edges": [0.7]}],
        [{"kind": "impute"}, {"kind": "threshold", "at": 0.7}],
        [{"kind": "winsorize"}, {"kind": "bin_edges", "edges": [0.7]}],
    ],
)
def test_a_float32_that_crosses_an_edge_gets_a_warning(steps, rows):
    version = fit({"w": [0.2, 0.9], "x": [0.1, 0.9]}, steps=steps)
    table = pd.DataFrame({"w": [0.5] * rows, "x": [0.7] * rows})
    silently(version.transform, table)
    with pytest.warns(FeaturizerWarning, match="float32_edge: 'x' has 0.7,"):
        version.transform(table.astype("float32"))


def test_a_float32_that_crosses_a_computed_edge_gets_a_warning():
    version = fit({"x": [0.2, 0.4]}, steps=[{"kind": "bin_edges", "edges": [0.1 * 3]}])
    with pytest.warns(FeaturizerWarning, match="float32_edge: 'x' has 0.3,"):
        assert version.transform({"x": np.float32([0.3])}) != silently(version.transform, {"x": 0.3})


def test_a_float64_that_crosses_an_edge_learned_from_float32_gets_a_warning():
    narrow = pd.DataFrame({"x": [0, 0.1, 0.9]}, dtype="float32")
    version = fit(narrow, steps=[{"kind": "threshold"}])
    silently(version.transform, narrow)
    with pytest.warns(FeaturizerWarning, match="float32_edge: 'x' has 0.1,"):
        version.transform({"x": 0.1})


@pytest.mark.parametrize("levels", [["True", "False", "Unknown"], ["yes", "no", "maybe"]])
@pytest.mark.parametrize("steps", [ONE_HOT, ORDINAL])
def test_json_booleans_match_the_levels_that_spell_them(client, levels, steps):
    for version in (fit({"c": levels}, steps=steps), client.fit(unique(), {"c": levels}, steps=steps)):
        for rows in (b'[{"c": true}, {"c": false}]', pd.DataFrame({"c": [True, False]})):
            assert (silently(version.transform, rows) == version.transform({"c": levels[:2]})).all()


@pytest.mark.parametrize("steps", [ONE_HOT, ORDINAL])
def test_a_code_that_lost_its_zero_is_named(client, steps):
    table = {"zip": ["01234", "00501", "90210"]}
    for version in (fit(table, steps=steps), client.fit(unique(), table, steps=steps)):
        with pytest.warns(FeaturizerWarning, match="'01234' with its leading zero lost"):
            version.transform([{"zip": 777}, {"zip": 1234}])


def test_booleans_are_numbers_only_where_training_had_0_and_1(client):
    table = {"flag": [0, 1, None], "share": [0, 0.5, 1]}
    for version in (fit(table, steps=AS_IS), client.fit(unique(), table, steps=AS_IS)):
        for rows in (
            b'[{"flag": true, "share": 0}, {"flag": false, "share": 0}]',
            b"flag,share\nTRUE,0\nFALSE,0\n",
            pd.DataFrame({"flag": [True, False], "share": 0}),
        ):
            assert version.transform(rows).tolist() == [[1, 0], [0, 0]]
        with pytest.raises((FeaturizerError, ServiceError), match="True is not a number"):
            version.transform({"flag": 1, "share": True})


def test_versions_that_read_cells_differently_differ():
    dates, month = b"d\n01/01/2025\n02/02/2025\n", [{"kind": "datetime_parts", "parts": ["month"]}]
    pairs = {
        "date_order": [fit(dates, steps=month, date_order=order) for order in ("dmy", "mdy")],
        "unit": [fit({"x": [f"{sign}5", f"{sign}6"]}, steps=AS_IS) for sign in "$€"],
    }
    for key, (old, new) in pairs.items():
        diff = new.diff(old)
        assert old.fingerprint != new.fingerprint and not diff["identical"] and not diff["same_outputs"]
        assert [change["key"] for change in diff["inputs"]["changed"]] == [key]


def test_transform_and_drift_take_the_readers_options(client):
    data = b"1,10\n3,30\n"
    scale = {"steps": [{"kind": "min_max"}], "header_row": 0}
    for version in (fit(data, **scale), client.fit(unique(), data, **scale)):
        assert version.transform(data).tolist() == [[0, 0], [1, 1]]
        assert version.transform(b"2^20^7\n", header_row=0, delimiter="^").tolist() == [[0.5, 0.5]]
        assert version.drift(b"2^20\n", header_row=0, delimiter="^")["rows"] == 1
        with pytest.raises(
            (FeaturizerError, ServiceError), match="no header"
        ):  # with another width, the columns could be shifted
            version.transform(b"2,20,7\n")
        with pytest.raises(FeaturizerError, match="Did you mean 'header_row'"):
            version.transform(data, header_rows=0)


@pytest.mark.parametrize("data", [b"low,red\nhigh,blue\n", b"0,1\n2000,2001\n", b"a,\nb,2\n"])
def test_a_version_without_a_header_reads_its_own_file(client, data):
    spec = {"steps": [{"kind": "ordinal", "columns": ["x0"]}], "header_row": 0}
    for version in (fit(data, **spec), client.fit(unique(), data, **spec)):
        assert sorted(silently(version.transform, data).tolist()) == [[0], [1]]


def test_a_version_without_a_header_takes_no_names_for_numbers():
    version = fit(b"1,10\n3,30\n", steps=AS_IS, header_row=0)
    with pytest.raises(FeaturizerError, match="no column 'x0'"):
        version.transform(b"a,b\n1,10\n", invalid="missing")


def test_a_default_fit_blames_no_step_for_a_column_in_doubt():
    table = read_table({"x": ["1.5", "2.5", "unknown", "4.5"]})
    with pytest.raises(FeaturizerError) as refusal:
        fit({"x": ["1.5", "2.5", "unknown", "4.5"]})
    assert refusal.value.detail == table.warnings[0]["detail"]


def test_rows_are_read_while_another_thread_is_importing_scipy(monkeypatch):
    featurizer = fit({"x": [1.5, 2.5]}, AS_IS)
    monkeypatch.setitem(sys.modules, "scipy.sparse", ModuleType("scipy.sparse"))
    assert featurizer.transform({"x": [3.5]}).tolist() == [[3.5]]
