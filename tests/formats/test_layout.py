"""Where the table starts, and what is in it, in files that could be taken another way."""

import zipfile
from io import BytesIO

import pytest
from openpyxl import load_workbook

from featurizers.errors import FeaturizerError
from featurizers.formats.datasets.in_memory import read_table
from featurizers.formats.options import ReadOptions
from tests.support.files import at_fit, values_of, workbook, written

TABLE = {"a": [1.5, 3.5], "b": [2, 4]}


@pytest.mark.parametrize(
    "text",
    [
        "Report, 2025\n\na;b\n1,5;2\n3,5;4\n",
        "Title\nSubtitle\na,b\n1.5,2\n3.5,4\n",
        "Exported:,2025-01-01\nBy:,me\n\na,b\n1.5,2\n3.5,4\n",
        "# made by\n# a tool, once\na,b\n1.5,2\n3.5,4\n",
        ",Prices,\n,a,b\n,1.5,2\n,3.5,4\n",
        "a,b\n1.5,2,\n3.5,4,\n",
        "a,b\n1.5,2\n3.5,4\x1a",
    ],
)
def test_the_table_alone(text):
    assert at_fit(text.encode()) == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("review\ngood; really\nbad; awful\n", {"review": ["good; really", "bad; awful"]}),
        ("land,2019,2020\nSE,1,2\n", {"land": ["SE"], "2019": [1], "2020": [2]}),
        ("0,1\n.5,.6\n", {"0": [0.5], "1": [0.6]}),
        ("[id],b\n1,2\n", {"[id]": [1], "b": [2]}),
        ('a\tb\n1\t"Hi," she said\n', {"a": [1], "b": ['"Hi," she said']}),
        ("a,b\nTotal,1\nx,2\nTotal,3\n", {"a": ["Total", "x", "Total"], "b": [1, 2, 3]}),
        ("v\n1.2.3\n1.2.10\n", {"v": ["1.2.3", "1.2.10"]}),
    ],
)
def test_what_only_looks_like_something_else(text, expected):
    assert at_fit(text.encode()) == expected


@pytest.mark.parametrize(
    "text", ["name\nSmith, John\nDoe, Jane\n", "a,b\nx,y,z,w\np,q,r,s\n", "a,b\n1,2\nSmith, John,\n"]
)
def test_a_row_of_data_never_becomes_the_header_or_shifts(text):
    with pytest.raises(FeaturizerError, match="cells, but the header \\(line 1\\)"):
        read_table(text.encode())


def test_another_code_page_is_guessed_with_a_warning():
    cities = ["東京都の天気は晴れです", "大阪府の天気は雨です", "北海道札幌市は雪、風が強い"]
    table = read_table("\n".join(["c", *cities, ""]).encode("cp932"))
    assert values_of(table) == {"c": cities}
    assert [warning["code"] for warning in table.warnings] == ["encoding_guessed"]


def test_a_sheet_without_a_header_keeps_a_column_that_starts_late():
    table = read_table(workbook(*[[1]] * 100, [2, 7]), ReadOptions(header_row=0))
    assert values_of(table) == {"x0": [1] * 100 + [2], "x1": [None] * 100 + [7]}


def test_a_merged_cell_stands_for_each_of_its_rows():
    book = load_workbook(BytesIO(workbook(["a", "b"], ["x", 1], [None, 2], ["y", 3])))
    book.active.merge_cells("A2:A3")
    assert at_fit(written(book.save)) == {"a": ["x", "x", "y"], "b": [1, 2, 3]}


@pytest.mark.parametrize("cell", ["=1+1", "#DIV/0!"])
def test_a_formula_without_a_value_is_missing_with_a_warning(cell):
    table = read_table(workbook(["a", "b"], [cell, 2], [3, 4]))
    assert values_of(table)["a"] == [None, 3]
    assert [warning["code"] for warning in table.warnings] == ["formula_without_value"]


def test_a_zip_archive_that_is_no_workbook_is_named():
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("data.csv", "a\n1\n")
    with pytest.raises(FeaturizerError, match="zip archive"):
        read_table(archive.getvalue())
