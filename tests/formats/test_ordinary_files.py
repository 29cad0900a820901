"""Files as R, Weka, Spark and spreadsheets write them. Each goes through the library and through a server."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file

import featurizers
from featurizers.errors import FeaturizerError
from featurizers.formats.datasets.dataset import store_dataset
from featurizers.formats.datasets.in_memory import read_table
from featurizers.formats.options import ReadOptions
from tests.support.files import at_transform, values_of, workbook, written
from tests.support.server import unique

ABC = {"a": [1, 4, 7], "b": [2.5, 5.5, 8.5], "c": [3, 6, 9]}
XC = {"x": [1, 2], "c": ["a", "b"]}
SIZES = {"height": [170, 180], "weight": [60.5, 80]}
POLISH = ["Wrocław", "Kraków", "Białystok"]
WEATHER = "@relation w\n@attribute t numeric\n@attribute play {yes,no}\n@data\n21.5,yes\n?,no\n"
NOTES, UNITS = ["notes_skipped"], ["units_row_skipped"]
# Each has the file, its values, the codes of its warnings, and perhaps the options that it needs.
READ = {
    "r_gap": ('"c","x"\n"a",1\nNA,2\n"NA",3\n', {"c": ["a", None, "NA"], "x": [1, 2, 3]}, ["marker_kept"]),
    "r_row_of_gaps": ('"c","x"\n"a",1\n\nNA,NA\n', {"c": ["a", None], "x": [1, None]}, []),
    "r_one_column": ('"c"\nNA\n"a"\nNA\n', {"c": [None, "a", None]}, []),
    "r_gap_by_row": ('"c", "x"\n"a", 1\nNA,NA\n', {"c": ["a", None], "x": [1, None]}, []),
    "r_write_table": ('"c" "x"\n"1" "a \\"b\\"" 1\n"2" NA 2\n', {"c": ['a "b"', None], "x": [1, 2]}, []),
    "only_names_quoted": ('"c","x"\nSE,1\nNA,2\n', {"c": ["SE", "NA"], "x": [1, 2]}, ["marker_kept"]),
    "first_row_recurs": (
        "low,red\nhigh,red\nlow,blue\n",
        {"low": ["high", "low"], "red": ["red", "blue"]},
        ["header_in_doubt"],
    ),
    "cp1250": ("\n".join(["city", *POLISH]).encode("cp1250"), {"city": POLISH}, ["encoding_guessed"]),
    "cp1252": ("c\nZürich\nKöln\n".encode("cp1252"), {"c": ["Zürich", "Köln"]}, ["encoding_guessed"]),
    "mark_over_option": ("c\nKöln\n".encode("utf-16"), {"c": ["Köln"]}, [], {"encoding": "cp1250"}),
    "units": ("height,weight\ncm,kg\n170,60.5\n180,80\n", SIZES, UNITS),
    "units_in_brackets": ("x,c\n[m/s],\n1,a\n2,b\n", XC, UNITS),
    "dashes_for_units": ("x,y\n-,-\n1,2\n", {"x": [None, 1], "y": [None, 2]}, ["units_row_in_doubt"]),
    "units_in_a_sheet": (workbook(list(SIZES), ["cm", "kg"], [170, 60.5], [180, 80]), SIZES, UNITS),
    "lone_surrogates": ('[{"c": "a\\ud800"}, {"c": "a\\ud801"}]', {"c": ["a\\ud800", "a\\ud801"]}, []),
    "spaces": ("a b c\n1 2.5 3\n4 5.5 6\n7 8.5 9\n", ABC, []),
    "aligned": (
        "  crim    zn  rm\n 0.006  18.0  6.5\n10.027   0.0  6.4\n",
        {"crim": [0.006, 10.027], "zn": [18, 0], "rm": [6.5, 6.4]},
        [],
    ),
    "aligned_as_told": ("c    x\na    1\nb   2\n", XC, [], {"delimiter": "space"}),
    "gap_between_spaces": (
        "a b c\n1  3\n4 5 6\n",
        {"a": [1, 4], "b": [None, 5], "c": [3, 6]},
        [],
        {"delimiter": " "},
    ),
    "printed_frame": (pd.DataFrame(ABC).to_string(), ABC, []),
    "savetxt": (written(np.savetxt, X=pd.DataFrame(ABC).to_numpy(), header="a b c"), ABC, []),
    "spaces_and_commas": ("a b c\r\n1 2,5 3\r\n4 5,5 6\r\n7 8,5 9\r\n", ABC, []),
    "spaces_and_margins": (
        "Results\n\na b c\n1 2.5 3\n4 5.5 6\n7 8.5 9\n\nSource: our own survey\n",
        ABC,
        ["title_skipped", *NOTES],
    ),
    "two_words_a_cell": (
        "my phone\nPixel 7\nMi 9\n",
        {"my phone": ["Pixel 7", "Mi 9"]},
        ["delimiter_in_doubt"],
    ),
    "grouped_digits": ("total sales\n1 234\n2 345\n", {"total sales": [1234, 2345]}, ["delimiter_in_doubt"]),
    "addresses": ("address\n12 Main St\n9 Low Rd\n", {"address": ["12 Main St", "9 Low Rd"]}, []),
    "aligned_words": ("a   b\nx   y\nu   v\n", {"a": ["x", "u"], "b": ["y", "v"]}, []),
    "underlined_names": ("x    c\n---  ---\n1    a\n2    b\n", XC, UNITS),
    "r_gap_under_bare_names": ('c,x\n"a",1\nNA,2\n', {"c": ["a", None], "x": [1, 2]}, []),
    "dated_notes": ("x,c\n1,a\n2,b\n\nLast updated:\n2024-01-01\n", XC, NOTES),
    "comments_with_a_link": ("# Rents\n# See [us](a.org)\n## Data\nx,c\n1,a\n2,b\n", XC, ["title_skipped"]),
    "iso_durations": ("d\nP-1DT23H0M0S\nP1W\nP0Y0M1DT2H\n", {"d": [-3600, 604800, 93600]}, []),
    "open_bracket": ("n\n" + "2\n3\n5more\n" * 3, {"n": ["2", "3", "5more"] * 3}, ["mixed_values"]),
    "arff": (WEATHER, {"t": [21.5, None], "play": ["yes", "no"]}, []),
    "arff_in_full": (
        "% Title\r\n@RELATION 'a b'\r\n@ATTRIBUTE\t'n 1'\tINTEGER % note\r\n@attribute s string\r\n"
        "@attribute k { 'x, y', z }\r\n@DATA\r\n% rows\r\n1.5, 'it\\'s', 'x, y'\r\n2,?,z\r\n",
        {"n 1": [1.5, 2], "s": ["it's", None], "k": ["x, y", "z"]},
        [],
    ),
    "arff_sparse": (
        "@relation r\n@attribute a real\n@attribute k {0,1}\n@data\n{0 2}\n{1 1}\n",
        {"a": [2, 0], "k": ["0", "1"]},
        [],
    ),
    "libsvm": (
        "1 1:0.5 3:2\n-1 2:1.5\n1 1:0.1 2:0.2 3:0.3\n",
        {"label": [1, -1, 1], "x1": [0.5, 0, 0.1], "x2": [0, 1.5, 0.2], "x3": [2, 0, 0.3]},
        [],
    ),
    "source": ("x,c\n1,a\n2,b\n\nSource: own survey\n", XC, NOTES),
    "source_with_a_comma": ("c,x\na,1\nb,2\n\nSource: own survey, 2024\n", XC, NOTES),
    "padded_notes": (
        "c;x\r\na;1\r\nb;2\r\n;\r\n* rounded to whole units;\r\n;\r\nQuelle: wir;\r\n",
        XC,
        NOTES,
    ),
    "wordy_notes": ("x,c\n1,a\n2,b\n\nFigures are rounded, see the annex, page four\nThanks\n", XC, NOTES),
    "notes_in_a_sheet": (workbook(["x", "c"], [1, "a"], [2, "b"], [], ["Source: us"]), XC, NOTES),
    "notes_of_one_column": ("x\n1\n2\n\nSource: own survey\n", {"x": [1, 2]}, NOTES),
    "row_after_an_empty_line": ("c,x\na,1\n\nb,\n", {"c": ["a", "b"], "x": [1, None]}, []),
    "formula_errors": (
        "x,c\n#DIV/0!,a\n#VALUE!,a\n2,b\n",
        {"x": [None, None, 2], "c": ["a", "a", "b"]},
        ["formula_without_value"],
    ),
    "empty_names": ("x,,c,\n1,7,a,\n2,8,b,note\n", XC, ["unnamed_column"]),
    "late_last_column": (
        "1,\n" * 70 + "2,5\n",
        {"x0": [1] * 70 + [2], "x1": [None] * 70 + [5]},
        [],
        {"header_row": 0},
    ),
    "trailing_delimiter": ("1,2,\n3,4,\n", {"x0": [1, 3], "x1": [2, 4]}, [], {"header_row": 0}),
    "durations": (
        "d\n0 days 01:00:00\nPT1M30S\n-1 days +23:00:00\n0:00:01.5\n",
        {"d": [3600, 90, -3600, 1.5]},
        [],
    ),
    "times_of_day": ("t\n02:00:00\n03:00:00\n", {"t": ["02:00:00", "03:00:00"]}, []),
    "times_as_told": ("t\n02:00:00\n03:00:00\n", {"t": [7200, 10800]}, [], {"types": {"t": "number"}}),
    "seasons": ("s\n2010-11\n2011-12\n2012-13\n", {"s": ["2010-11", "2011-12", "2012-13"]}, []),
    "brackets": (
        "n\n" + "0\n1\n" * 4 + "2-10\nOver 100\n",
        {"n": ["0", "1"] * 4 + ["2-10", "Over 100"]},
        ["mixed_values"],
    ),
    "brackets_in_json": ('{"n": [0, 1, 2, 3, "4+"]}', {"n": ["0", "1", "2", "3", "4+"]}, ["mixed_values"]),
    "free_text": (
        "review\nGreat phone. Would buy again\n\nThe battery died within a week\n",
        {"review": ["Great phone. Would buy again", None, "The battery died within a week"]},
        [],
    ),
}
LETTER = "Dear Anna,\n\nThank you for the parcel, which came today.\nWe are all well.\n\nBest regards,\nTom\n"
README = "# Widget\n\nA small tool that counts words.\n\n## Install\n\n```\npip install widget\n```\n"
PACKAGE = {"name": "widget", "version": "1.0.0", "scripts": {"test": "jest"}, "keywords": ["a", "b"]}
REFUSED = {
    "letter": (LETTER, "not a table"),
    "note": ("Hello Anna\n\nthe meeting is moved to Monday\nsee you there\n", "not a table"),
    "readme": (README, "not a table"),
    "underlined": (
        "Widget\n======\n\nIt counts words, lines and letters.\nRun it on any file you like.\n",
        "not a table",
    ),
    "package": (json.dumps(PACKAGE), "not a table"),
    "flat_package": (json.dumps({"name": "widget", "version": "1.0.0"}, indent=2), "not a table"),
    "package_with_authors": (
        json.dumps(PACKAGE | {"authors": [{"name": "a"}, {"name": "b"}]}),
        "not a table",
    ),
    "readme_with_a_table": ("# Files\n\n| File | Use |\n|---|---|\n| a | b |\n", "not a table"),
    "readme_with_a_badge": ("[![Build](b.svg)](ci)\n\n" + README, "not a table"),
    "sentence": ("Please find the figures attached.\n", "not a table"),
    "spaces_without_a_header": ("1 2.5 3\n4 5.5 6\n", "header_row=0"),
    "aligned_with_a_gap": ("a  b  c\n1  2  3\n4  5  6\n7     9\n1  2  3\n", "Line 4.*Write NA"),
    "arff_level": (WEATHER + "3,maybe\n", "Line 7 has a value that its @attribute does not list"),
    "arff_open_list": ("@relation r\n@attribute k {" + "a," * 60 + "b c\n@data\n", "Line 2"),
    "libsvm_order": ("1 1:2\n1 3:1 2:1\n", "not valid LIBSVM"),
}


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def codes(warnings):
    return [each["code"] for each in warnings]


def upload(server, data, **options):
    return server.http.post("/v1/datasets", content=data, params=ReadOptions(**options).as_strings())


def uploaded_values(server, document):
    rows = server.http.get(f"/v1/datasets/{document['id']}/rows", params={"limit": 100}).json()["rows"]
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.parametrize("case", READ)
def test_a_file_is_read_rightly(server, case):
    data, expected, warned, options = (*READ[case], {})[:4]
    table = read_table(as_bytes(data), ReadOptions(**options))
    assert (values_of(table), codes(table.warnings)) == (expected, warned)
    assert at_transform(table, as_bytes(data), read=ReadOptions(**options)) == expected
    document = upload(server, data, **options).json()
    assert (uploaded_values(server, document), codes(document["warnings"])) == (expected, warned)


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_cause(server, case):
    data, words = REFUSED[case]
    with pytest.raises(FeaturizerError, match=words) as refusal:
        read_table(data.encode())
    reply = upload(server, data)
    assert reply.is_client_error and reply.json()["detail"] == refusal.value.detail


@pytest.mark.parametrize("first", ["unknown,a", "TBD,"])
def test_a_stray_word_in_the_first_row_is_no_unit(first):
    table = read_table(f"x,c\n{first}\n1,a\n2,b\n3,a\n".encode())
    assert (table.rows, codes(table.warnings)) == (4, ["invalid_value"])


def test_notes_and_totals_under_a_long_table():
    table = read_table(("c,x\n" + "a,1\n" * 5000 + "Total,5000\n\nSource: us\n").encode())
    assert (table.rows, codes(table.warnings)) == (5000, ["notes_skipped", "total_row_skipped"])


def test_a_file_that_mixes_encodings_is_not_read_silently():
    assert codes(read_table("c\nZürich\n".encode() + b"K\xf6ln\n").warnings) == ["encoding_guessed"]


def test_a_version_reads_the_code_page_of_its_training_file():
    data = "c\nLiège\n".encode("cp1252")
    assert at_transform(read_table(data, ReadOptions(encoding="cp1252")), data) == {"c": ["Liège"]}


def test_arff_agrees_with_scipy(tmp_path):
    (path := tmp_path / "w.arff").write_text(WEATHER)
    table = read_table(path)
    np.testing.assert_array_equal(table.read(["t"], 0, 2)[0][0], arff.loadarff(path)[0]["t"])
    assert (table.read_as["format"], table.inputs[1].type) == ("arff", "category")


def test_libsvm_as_scikit_learn_writes_it_and_with_fewer_indexes_at_transform():
    matrix = np.array([[0, 0, 0], [1.5, 0, 2], [0, -3e-9, 0]])
    table = read_table(written(lambda file: dump_svmlight_file(matrix, [0, 1, 0], file, comment="ours")))
    assert table.read_as["format"] == "libsvm"
    assert values_of(table) == {"label": [0, 1, 0], **{f"x{at}": list(matrix[:, at]) for at in range(3)}}
    assert at_transform(table, b"1 1:4\n") == {"label": [1], "x0": [0], "x1": [4], "x2": [0]}


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_timestamps_beyond_2262(server, store_schema):
    days = pa.table({"d": [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2025, 3, 5, 10, 30)]})
    data = written(
        lambda file: pq.write_table(
            days, file, use_deprecated_int96_timestamps=True, store_schema=store_schema
        )
    )
    assert values_of(read_table(data)) == values_of(read_table(days))
    assert uploaded_values(server, upload(server, data).json())["d"][:2] == ["9999-12-31", "0001-01-01"]


def test_months_and_quarters_are_dates(server):
    data = b"m\n2023-11\nNov 2023\n11/2023\n2023Q4\n"
    assert uploaded_values(server, upload(server, data).json()) == {"m": ["2023-11-01"] * 3 + ["2023-10-01"]}
    assert values_of(read_table(data))["m"][0] == pd.Timestamp("2023-11-01").timestamp()


@pytest.mark.parametrize(
    ("sign", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_format_is_refused_by_name(tmp_path, sign, name):
    files = tmp_path / ("data/year=2025" if name == "Iceberg" else "year=2025")
    for folder in (files, (tmp_path / sign).parent):
        folder.mkdir(parents=True)
    (tmp_path / sign).touch()
    pd.DataFrame(XC).to_parquet(files / "a.parquet")
    for folder in (tmp_path, files):
        with pytest.raises(FeaturizerError, match=f"{name} format.*Pass the table"):
            featurizers.fit(folder)


def test_a_folder_gives_the_files_that_pyarrow_takes(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for number, name in enumerate(["a.parquet", "b.parquet.gzip", "c_000000_0", "_hidden.parquet"]):
        pd.DataFrame({"x": [number]}).to_parquet(folder / name, compression="gzip")
    expected = pq.read_table(folder).to_pydict()
    (folder / "README.md").write_text("Ours")
    table = store_dataset(folder, tmp_path / "stored")
    assert (values_of(table), codes(table.warnings)) == (expected, ["files_skipped"])


def test_a_repeated_name_matters_only_to_a_step_that_uses_it(server):
    data, scale = b"x,note,note\n1,a,b\n2,c,d\n", [{"kind": "min_max", "columns": ["x"]}]
    assert featurizers.fit(data, steps=scale).transform(data).tolist() == [[0], [1]]
    with pytest.warns(featurizers.FeaturizerWarning, match="'note' is used more than once"):
        assert featurizers.fit(data).feature_names == ["x"]
    with pytest.raises(FeaturizerError, match="more than once"):
        featurizers.fit({"note": ["a"]}, steps=[{"kind": "one_hot"}]).transform(data)
    spec, route = {"dataset": upload(server, data).json()["id"]}, f"/v1/featurizers/{unique()}"
    assert server.http.post(f"{route}/fit", json=spec | {"steps": scale}).status_code == 201
    assert server.http.post(f"{route}@1/transform", content=data).json()["data"] == [[0], [1]]
    refusal = server.http.post(f"{route}/fit", json=spec | {"steps": [{"kind": "one_hot"}]})
    assert refusal.json()["code"] == "duplicate_column"


def test_carried_cells_of_a_dataset_are_those_uploaded(server):
    data = "x,id,phone,land,n,share\n1,1.10,+4712345678,NO,7,0.5\n2,1.1,+4787654321,NO,,2.0\n"
    spec, route = {"dataset": upload(server, data).json()["id"]}, f"/v1/featurizers/{unique()}"
    server.http.post(f"{route}/fit", json=spec | {"steps": [{"kind": "min_max", "columns": ["x"]}]})
    reply = server.http.post(
        f"{route}@1/transform",
        json=spec,
        params={"carry": "id,phone,land,n,share"},
        headers={"accept": "application/vnd.apache.arrow.stream"},
    )
    assert pa.ipc.open_stream(reply.content).read_all().to_pydict() == {
        "x": [0, 1],
        "id": ["1.10", "1.1"],
        "phone": ["+4712345678", "+4787654321"],
        "land": ["NO", "NO"],
        "n": [7, None],
        "share": [0.5, 2],
    }


def test_infinity_is_named_at_upload_and_once_by_a_fit(server):
    data = b"x\n1\ninf\n-Infinity\n2\n"
    (warning,) = upload(server, data).json()["warnings"]
    assert (warning["code"], warning["column"], warning["count"]) == ("non_finite", "x", 2)
    with pytest.warns(featurizers.FeaturizerWarning, match="'x' has infinite"):
        assert codes(featurizers.fit(data).warnings) == ["non_finite"]
