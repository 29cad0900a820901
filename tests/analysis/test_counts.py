"""Stored counts give the verdicts of the rows themselves, and time moving on is no drift."""

import warnings
import zlib
from datetime import datetime, timedelta
from functools import reduce

import numpy as np
import pytest
from featurizers_server.state.traffic.sampling import WHOLE_RECORDS, WHOLE_ROWS, Sampler, baseline_of

import featurizers
from featurizers.compare.counts import Counts
from featurizers.compare.drift import judge_counts
from featurizers.errors import InvalidSpec
from tests.analysis.false_alarms import fit_sample, sample, served_counts
from tests.support.tables import customers

NOT_STORED = ("min", "max", "unseen_examples", "unknown_term_examples")


def stored_part(columns):
    return {name: {key: each[key] for key in each if key not in NOT_STORED} for name, each in columns.items()}


def judged(featurizer, counts, **options):
    return judge_counts(baseline_of(featurizer._version), counts, **options)


def test_counts_stored_in_parts_give_the_report_of_all_the_rows():
    rows = customers()
    featurizer = featurizers.fit(rows[:100])
    assert {each["type"] for each in featurizer.inputs} >= {
        "number",
        "category",
        "text",
        "datetime",
        "vector",
    }
    batch = rows[100:] + [dict.fromkeys(rows[0])] * 20
    parts = [
        served_counts(featurizer, batch[at : at + 7], batch[at + 7]) for at in range(0, len(batch) - 7, 8)
    ]
    total = reduce(Counts.merged, (Counts.from_bytes(part.to_bytes()) for part in parts))
    found, expected = judged(featurizer, total), featurizer.drift(batch[: total.rows])
    assert found["drifted"] == expected["drifted"] != []
    assert stored_part(found["columns"]) == stored_part(expected["columns"])
    for name, column in expected["columns"].items():
        if "min" in column:
            assert (
                found["columns"][name]["min"]
                <= column["min"]
                < column["max"]
                <= found["columns"][name]["max"]
            )


@pytest.mark.parametrize("names", [["x"], ["code"], ["x", "flag", "code", "note", "at"]])
def test_records_kept_as_cells_count_as_their_frames_do(names):
    types = {"x": "number", "flag": "boolean", "code": "category", "note": "text", "at": "datetime"}
    kinds = {"code": "one_hot", "note": "text_length", "at": "datetime_parts"}
    rows = [
        dict(zip(types, cells, strict=True))
        for cells in [
            (1.5, True, "a", "one two", "2024-03-01"),
            (2, "no", 1, " two ", "2024-03-02T10:00:00+02:00"),
            (None, 1, True, None, None),
            (7.0, None, " a", "", "2024-05-01"),
        ]
    ]
    steps = [{"kind": kinds.get(name, "passthrough"), "columns": [name]} for name in names]
    featurizer = featurizers.fit(rows, steps, types=types)
    assert all(featurizer._runtime.transform_record(row) is not None for row in rows)
    sampler = Sampler(featurizer._runtime)
    cells = list(map(featurizer._runtime.read_record, rows))
    for each in cells:
        sampler.keep_record(each, 100)
    found = sampler.count_rows(4, sampler.end_round()[1])
    assert found.to_bytes() == served_counts(featurizer, *rows).to_bytes()

    kept = [0]  # the numbers of the records
    while kept[-1] < 40_000:
        sampler.keep_record(cells[0], 100)
        kept.append(kept[-1] + 1 + sampler.records_to_pass)
    assert kept[WHOLE_RECORDS] == WHOLE_RECORDS and len(kept) < 4 * WHOLE_RECORDS
    assert sampler.count_rows(40_000, sampler.end_round()[1]).sums[0] == pytest.approx(40_000, rel=0.1)


def test_no_string_or_exact_number_of_a_row_is_stored():
    training = {"x": [1.0, 2.0], "c": ["a", "b"], "t": ["one two", "two three"]}
    steps = [
        {"kind": "passthrough"},
        {"kind": "one_hot", "columns": ["c"]},
        {"kind": "tfidf", "columns": ["t"]},
    ]
    featurizer = featurizers.fit(training, steps, types={"c": "category", "t": "text"})
    counts = served_counts(featurizer, [{"x": 1234.5, "c": "secret", "t": "secret words"}] * 40)
    stored = zlib.decompress(counts.to_bytes())
    assert b"secret" not in stored and np.float64(1234.5).tobytes() not in stored
    assert counts.ranges[:, 0].tolist() == [1200, 1300]


def test_an_id_stuck_at_one_value_is_found_from_its_hash():
    featurizer = featurizers.fit(
        {"id": [f"id{n}" for n in range(3000)]}, [{"kind": "ordinal"}], types={"id": "category"}
    )
    parts = [served_counts(featurizer, [{"id": "stuck"}, {"id": f"new{n}"}]) for n in range(100)]
    total = reduce(Counts.merged, (Counts.from_bytes(part.to_bytes()) for part in parts))
    assert judged(featurizer, total)["columns"]["id"]["reasons"] == ["value"]
    assert len(total.unlisted[0]) == 10


@pytest.mark.parametrize("requests", [1, 40])
def test_a_sample_of_sorted_or_alternating_rows_stands_for_all_of_them(requests):
    random = np.random.default_rng(0)
    featurizer, batch = fit_sample(random, 5000), sample(random, 80_000)
    batch["normal0"] = np.sort(batch["normal0"])
    batch["normal1"] = np.sort(batch["normal1"]).reshape(2, -1).T.ravel()
    batch["normal2"][::2] = np.nan
    parts = [{name: np.split(batch[name], requests)[at] for name in batch} for at in range(requests)]
    counts = served_counts(featurizer, *parts)
    found = judged(featurizer, counts, histograms=1)
    assert (found["rows"], found["drifted"]) == (80_000, ["normal2"])
    assert WHOLE_ROWS / 2 <= counts.counted_rows <= 3 * WHOLE_ROWS
    assert found["columns"]["normal2"]["missing_rate"] == pytest.approx(0.5, abs=0.05)
    assert sum(found["columns"]["normal2"]["histogram"]["batch"]) == pytest.approx(40_000, rel=0.1)


def test_few_rows_are_called_too_few():
    featurizer = featurizers.fit({"x": np.arange(1000.0)}, [{"kind": "passthrough"}])
    for rows, too_few in ((29, True), (30, False)):
        batch = [{"x": 5000}] * rows
        served, sent = judged(featurizer, served_counts(featurizer, batch)), featurizer.drift(batch)
        assert served["too_few_rows"] is sent["too_few_rows"] is too_few
        assert (served["drifted"], sent["drifted"]) == ([] if too_few else ["x"], ["x"])


def test_ignore_takes_names_with_commas_and_refuses_a_misspelt_one():
    names = ["a", "b", "c, d"]
    featurizer = featurizers.fit(dict.fromkeys([*names, "id"], np.linspace(0, 9, 99)), ignore=["id"])
    batch = dict.fromkeys(names, [500] * 50)
    for ignore, left in (("c, d", ["a", "b"]), (["a, b"], ["c, d"]), (["a", "c, d", "id"], ["b"])):
        report = featurizer.drift(batch, ignore=ignore)
        assert report["drifted"] == left == [name for name in names if not report["columns"][name]["ignored"]]
    with pytest.raises(InvalidSpec, match="Did you mean 'a'"):
        featurizer.drift(batch, ignore=["A"])


@pytest.mark.parametrize(
    ("days", "reasons", "warned"),
    [
        (range(400, 500), [], False),
        (range(300, 400), [], False),
        ([364] * 100, [], False),
        ([180] * 100, ["value"], False),
        ([-19_000] * 100, ["value", "out_of_range"], True),
        ([2_900_000] * 100, ["out_of_range"], True),
    ],
    ids=["later", "rolling", "the last day", "stuck", "1970", "far ahead"],
)
def test_time_moving_on_is_neither_drift_nor_a_warning(days, reasons, warned):
    def dates(days):
        return {"at": [(datetime(2023, 1, 1) + timedelta(day)).isoformat() for day in days]}

    featurizer = featurizers.fit(dates(range(365)), [{"kind": "datetime_parts"}])
    column = featurizer.drift(dates(days))["columns"]["at"]
    assert (column["reasons"], column["later_rate"]) == (reasons, np.mean(np.array(days) > 364))
    for rows in (dates(days), {"at": dates(days)["at"][-1]}):
        with warnings.catch_warnings(record=True, action="always") as caught:
            featurizer.transform(rows)
        assert [each.message.notice["code"] for each in caught] == ["out_of_range"] * warned
