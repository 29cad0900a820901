import json
import pickle

import numpy as np
import pandas as pd
import pytest

from featurizers.errors import InvalidData, InvalidSpec, UnsupportedFormat
from featurizers.formats.datasets.dataset import open_dataset, store_dataset
from featurizers.formats.datasets.in_memory import read_table
from featurizers.formats.options import ReadOptions
from featurizers.formats.sources.text import delimited
from tests.support.files import at_transform, plain, values_of, workbook


@pytest.fixture
def store(tmp_path):
    def store(data, **options):
        (tmp_path / "upload").write_bytes(data)
        return store_dataset(tmp_path / "upload", tmp_path / "stored", ReadOptions(**options))

    return store


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_WIDEST_BLOCK_BYTES", 20_000)


def test_other_options_read_the_upload_again(store):
    table = store(b"code,n\n1.10,-999\n1.1,2\n")
    assert values_of(table) == {"code": [1.1, 1.1], "n": [-999, 2]}
    options = ReadOptions(types={"code": "category"}, missing=[-999])
    assert values_of(open_dataset(table.folder, options)) == {"code": ["1.10", "1.1"], "n": [None, 2]}
    assert values_of(open_dataset(table.folder)) == values_of(table)


def test_another_sheet_can_be_read_later(store):
    table = store(workbook(One=[["a", "b"], [1, 2]], Two=[["c", "d"], [3, 4]]))
    assert [warning["code"] for warning in table.warnings] == ["other_sheets"]
    assert values_of(open_dataset(table.folder, ReadOptions(sheet="Two"))) == {"c": [3], "d": [4]}
    with pytest.raises(InvalidSpec, match="the sheets are 'One', 'Two'"):
        open_dataset(table.folder, ReadOptions(sheet="Three"))


def test_types_that_repeat_what_was_detected_cause_no_second_reading(store):
    table = store(b"a,b\n1,x\n")
    assert open_dataset(table.folder, ReadOptions(types={"a": "number"})).reading == table.reading


def test_a_version_reads_a_dataset_with_its_own_inputs(store):
    table = store(b"code,n\n1.10,-999\n,\n2,3\n")
    version = read_table({"code": ["a"], "n": [1]}, ReadOptions(missing=["-999"]))
    assert at_transform(version, table) == {"code": ["1.10", "2"], "n": [None, 3]}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("width", "rows"), [(3, 2000), (600, 12)])
def test_any_range_of_rows_reads_as_in_memory(store, width, rows):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, width))).add_prefix("n")
    frame["level"] = [f"v{row // 7}" if row % 5 else None for row in range(rows)]
    table = pickle.loads(pickle.dumps(store(frame.to_csv(index=False).encode())))
    expected, names = read_table(frame), ["level", "n2", "n0"]
    for start, stop in [(0, rows), (0, 1), (3, 3), (rows // 3, rows - 2), (rows - 1, rows + 9), (rows, rows)]:
        found, wanted = (list(map(plain, each.read(names, start, stop))) for each in (table, expected))
        assert found == wanted


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("7", "007", ["7", "007"]),
        ("", "x", [None, "x"]),
        ("1.234", "2,5", [1234, 2.5]),
        ("e", "é", ["e", "é"]),
    ],
)
def test_a_late_cell_changes_how_the_early_ones_are_read(store, early, late, expected):
    table = store(("id;x\n" + f"1;{early}\n" * 20_000 + f"2;{late}").encode("cp1252"))
    cells = values_of(table)["x"]
    assert [cells[0], cells[-1]] == expected
    assert table.rows == 20_001
    assert [each["code"] for each in table.warnings] == ["encoding_guessed"] * (not late.isascii())


@pytest.mark.usefixtures("small_blocks")
def test_a_transform_refuses_decimal_commas_that_show_after_rows_were_answered():
    data = b"x\ty\n" + b"1.234\t1\n" * 5000 + b"2,5\t1\n"
    with pytest.raises(InvalidData, match="Set `decimal`"):
        at_transform(read_table({"x": [0.5]}), data)


def test_a_folder_of_parquet_files_with_partitions(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "year": [2024, 2025, 2025]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["year"])
    table = store_dataset(tmp_path / "parts", tmp_path / "stored")
    assert values_of(table) == at_transform(table, tmp_path / "parts") == frame.to_dict("list")
    assert values_of(open_dataset(table.folder, ReadOptions(types={"year": "category"})))["year"][0] == "2024"


def test_the_document_profiles_each_column(store):
    table = store(b"n,c,d\n1,a,2025-01-01\n,a,2025-01-03\n5,b,\n")
    number, category, day = table.document()["columns"]
    assert number == {
        "name": "n",
        "type": "number",
        "missing": 1,
        "min": 1,
        "max": 5,
        "mean": 3,
        "whole": True,
    }
    assert (category["distinct"], category["top"][0]) == (2, {"value": "a", "count": 2})
    assert (day["min"], day["max"], day["missing"]) == ("2025-01-01", "2025-01-03", 1)
    assert table.preview(2) == [
        {"n": 1, "c": "a", "d": "2025-01-01"},
        {"n": None, "c": "a", "d": "2025-01-03"},
    ]


def test_a_dataset_of_a_newer_format_is_refused(store):
    manifest = store(b"a\n1\n").folder / "dataset.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(UnsupportedFormat, match="newer release"):
        open_dataset(manifest.parent)
