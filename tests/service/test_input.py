"""Files as people save them, at upload and at transform. Columns: x number, c category, b boolean, d date."""

import gzip
import unicodedata
from datetime import UTC, datetime
from functools import cache

import pandas as pd
import pytest

from tests.support.files import every_format, workbook, written
from tests.support.server import unique

CLEAN = {"x": [1234.5, -2.25], "c": ["Zürich", "Oslo"]}
TEXT = "x,c\n1234.5,Zürich\n-2.25,Oslo\n"
FRAME = pd.DataFrame(CLEAN)
DAYS = {"d": ["2025-12-31", "2025-03-05"]}
MARKERS = ["", "NA", "N/A", "NaN", "null", "None", "?", "-", "#N/A"]
SAME_AS_CLEAN = {
    **every_format(FRAME),
    "semicolons": "x;c\n1234,5;Zürich\n-2,25;Oslo\n",
    "tabs": TEXT.replace(",", "\t"),
    "pipes": TEXT.replace(",", "|"),
    "sep_line": "sep=^\n" + TEXT.replace(",", "^"),
    "excel_us": 'x,c\r\n"1,234.50",Zürich\r\n(2.25),Oslo\r\n'.encode("utf-8-sig"),
    "excel_german": "x;c\r\n1.234,50;Zürich\r\n-2,25;Oslo\r\n".encode("cp1252"),
    "excel_french": "x;c\r\n1\xa0234,50 €;Zürich\r\n-2,25 €;Oslo\r\n".encode("cp1252"),
    "excel_swiss": "x;c\r\n1'234.50;Zürich\r\n-2.25;Oslo\r\n",
    "excel_unicode_text": "x\tc\r\n1 234,5\tZürich\r\n-2,25\tOslo\r\n".encode("utf-16"),
    "google_sheets_german": 'x,c\r\n"1234,5",Zürich\r\n"-2,25",Oslo',
    "r_write_csv": '"","x","c"\n"1",1234.5,"Zürich"\n"2",-2.25,"Oslo"\n',
    "r_write_csv2": '"";"x";"c"\n"1";1234,5;"Zürich"\n"2";-2,25;"Oslo"\n',
    "r_write_table": '"x"\t"c"\n"1"\t1234.5\t"Zürich"\n"2"\t-2.25\t"Oslo"\n',
    "pandas_index": written(FRAME.to_csv),
    "pandas_index_in_parquet": written(FRAME.set_axis([7, 3]).set_axis(["p", "q"]).to_parquet),
    "utf16_without_a_mark": TEXT.encode("utf-16-be"),
    "cr": TEXT.replace("\n", "\r"),
    "decomposed_accents": unicodedata.normalize("NFD", TEXT),
    "title": "Sales report\n\n" + TEXT,
    "padded_title": "Sales report,\n,\n" + TEXT,
    "empty_rows": TEXT.replace("\n", "\n\n") + ",\n,\n",
    "empty_columns": TEXT.replace("\n", ",,\n"),
    "spaces": ' x , c \n 1234.5 , "Zürich" \n-2.25,  Oslo\n',
    "workbook_with_a_title": workbook(
        ["Sales"], [], [None, "x", "c"], [None, 1234.5, "Zürich"], [None, "-2,25", "Oslo"]
    ),
    "numbers_in_json_strings": '[{"x": "1,234.5", "c": "Zürich"}, {"x": "-2.25", "c": "Oslo"}]',
}
CASES = {
    **{name: (data, CLEAN) for name, data in SAME_AS_CLEAN.items()},
    "quoted_line_break": ('x,c\n1,"a\nb"\n2,5" disk\n', {"x": [1, 2], "c": ["a\nb", '5" disk']}),
    "another_column_settles_the_mark": ("x;c;y\n1,234;Oslo;2,5\n", {"x": [1.234], "c": ["Oslo"]}),
    "another_column_shows_thousands": ('x,y\n1.234,"2,5"\n', {"x": [1234]}),
    "one_column_with_a_gap": ("x\n1\n\n2\n\n", {"x": [1, None, 2]}),
    "one_column_with_decimal_commas": ("x\n1,5\n2\n", {"x": [1.5, 2]}),
    "one_column_under_a_title": ("Prices\n\nx\n1\n2\n", {"x": [1, 2]}),
    "markers": (
        "x,b,d,c\n1,true,2025-12-31,Oslo\n" + "".join(f"{each},{each},{each},Oslo\n" for each in MARKERS),
        {"x": [1] + [None] * 9, "b": [True] + [None] * 9, "d": ["2025-12-31"] + [None] * 9},
    ),
    "namibia": ("c,x\nNA,1\nOslo,2\n,3\n", {"c": ["NA", "Oslo", None]}),
    "leading_zeros": ("c\n02139\n10001\n", {"c": ["02139", "10001"]}),
    "long_integers": ("c\n9007199254740993\n1\n", {"c": ["9007199254740993", "1"]}),
    "long_integers_in_json": ('[{"c": 123456789012345678901234}]', {"c": ["123456789012345678901234"]}),
    "one_category_three_ways": (
        '[{"c": 1}, {"c": 1.0}, {"c": "1"}, {"c": "1.0"}, {"c": "007"}]',
        {"c": ["1", "1", "1", "1", "007"]},
    ),
    "booleans": ("b\nTRUE\ntrue\nyes\nNo\n", {"b": [True, True, True, False]}),
    "percentages": ("x\n12%\n12.3%\n", {"x": [0.12, 0.123]}),
    "money": ('x\n"$1,200"\n($45.50)\n', {"x": [1200, -45.5]}),
    "whole_dollars": ('x\n"$1,200"\n$45\n', {"x": [1200, 45]}),
    "signs_and_exponents": ("x\n(45)\n\u221245\n1E-3\n", {"x": [-45, -45, 0.001]}),
    "iso_dates": ("d\n2025-12-31T01:00:00+01:00\n2025-03-05\n", DAYS),
    "dotted_dates": ("d\n31.12.2025\n05.03.2025\n", DAYS),
    "us_dates": ("d\n12/31/2025\n3/5/2025\n", DAYS),
    "named_months": ('d\n"December 31, 2025"\n5 Mar 2025\n', DAYS),
    "workbook_dates": (workbook(["d"], [datetime(2025, 12, 31)], [datetime(2025, 3, 5)]), DAYS),
}
LEVELS = sorted({level for _, columns in CASES.values() for level in columns.get("c", ()) if level})
TRAINING = {"x": [0.5, 2], "c": ["Oslo", "NA"], "b": [True, False], "d": ["2025-01-01", "2025-01-02"]}
STEPS = {
    "x": {"kind": "passthrough"},
    "b": {"kind": "passthrough"},
    "c": {"kind": "ordinal", "order": LEVELS},
    "d": {"kind": "datetime_parts", "parts": ["epoch_seconds"]},
}
TYPES = {"x": "number", "c": "category", "b": "boolean", "d": "datetime"}


class Api:
    def __init__(self, http):
        self.http = http
        self.version_of = cache(self._version_of)

    def upload(self, data, **options):
        return self.http.post("/v1/datasets", content=data, params=options)

    def stored(self, data, **options):
        """The dataset's document, and its values by column."""
        reply = self.upload(data, **options)
        assert reply.status_code == 201, reply.text
        rows = self.http.get(f"/v1/datasets/{reply.json()['id']}/rows").json()["rows"]
        return reply.json(), {name: [row[name] for row in rows] for name in rows[0]}

    def fit(self, **spec):
        return self.http.post(f"/v1/featurizers/{unique()}/fit", json=spec)

    def fitted(self, data, steps, **options):
        reply = self.fit(dataset=self.stored(data)[0]["id"], steps=steps, **options)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def _version_of(self, *names):
        data = pd.DataFrame({name: TRAINING[name] for name in names}).to_json(orient="records")
        return self.fitted(data, [STEPS[name] | {"columns": [name]} for name in names])

    def transform(self, version, data, **options):
        return self.http.post(
            f"/v1/featurizers/{version['featurizer']}@1/transform", content=data, params=options
        )

    def features(self, version, data, **options):
        reply = self.transform(version, data, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()["data"]


@pytest.fixture(scope="module")
def api(server):
    return Api(server.http)


def as_feature(name, value):
    if value is None or name in "xb":
        return value
    return (
        LEVELS.index(value) if name == "c" else datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp()
    )


def warning(document, code):
    return next(each for each in document["warnings"] if each["code"] == code)


def assert_refused(reply, status, *words):
    assert reply.status_code == status, reply.text
    assert all(word in reply.json()["detail"] for word in words), reply.text


@pytest.mark.parametrize("case", CASES)
def test_upload(api, case):
    data, expected = CASES[case]
    document, values = api.stored(data)
    assert {name: values[name] for name in expected} == expected
    assert set(values) <= {*TYPES, "y"}
    assert all(each["type"] == TYPES.get(each["name"], "number") for each in document["columns"])


@pytest.mark.parametrize("case", CASES)
def test_transform(api, case):
    data, expected = CASES[case]
    rows = [list(map(as_feature, expected, row)) for row in zip(*expected.values(), strict=True)]
    assert api.features(api.version_of(*expected), data) == rows


@pytest.mark.parametrize("case", ["excel_us", "excel_german", "google_sheets_german", "r_write_csv2", "xlsx"])
def test_a_saved_file_fits_the_same_version_as_the_clean_one(api, case):
    steps = [{"kind": "standardize"}, {"kind": "one_hot"}]
    assert api.fitted(CASES[case][0], steps)["fingerprint"] == api.fitted(TEXT, steps)["fingerprint"]


@pytest.mark.parametrize(
    "content_type", ["application/x-www-form-urlencoded", "application/json", "text/csv"]
)
@pytest.mark.parametrize("case", ["csv", "json", "parquet"])
def test_the_content_tells_the_format_whatever_the_header_says(api, case, content_type):
    reply = api.http.post("/v1/datasets", content=CASES[case][0], headers={"content-type": content_type})
    assert (reply.json()["read_as"]["format"], reply.json()["rows"]) == (case, 2)


@pytest.mark.parametrize("data", ['x,c\n"1,234",Oslo\n', "x;c\n1,234;Oslo\n", "x;c\n1.234;Oslo\n"])
def test_a_number_with_two_readings_needs_decimal(api, data):
    document, _ = api.stored(data)
    assert "`decimal`" in warning(document, "ambiguous_value")["detail"]
    assert_refused(api.fit(dataset=document["id"], steps=[{"kind": "standardize"}]), 422, "`decimal`")
    assert_refused(api.transform(api.version_of("x"), data, invalid="missing"), 422, "`decimal`")
    for mark in ".,":
        expected = 1.234 if f"1{mark}234" in data else 1234
        assert api.stored(data, decimal=mark)[1]["x"] == [expected]
        assert api.features(api.version_of("x"), data, decimal=mark) == [[expected]]


def test_at_transform_the_files_own_mark_comes_before_that_of_training(api):
    german = api.fitted("x;c\n2,5;Oslo\n", [{"kind": "passthrough", "columns": ["x"]}])
    assert api.features(german, "x;c\n1.234;Oslo\n") == [[1234]]
    assert api.features(german, "x;c\n1.234;Oslo\n2.5;Oslo\n") == [[1.234], [2.5]]
    assert api.features(german, "x,c\n1.234,Oslo\n") == api.features(german, '[{"x": "1.234"}]') == [[1.234]]


def test_a_row_of_delimiters_is_skipped_at_upload_and_kept_at_transform(api):
    data = "x,c\n1,Oslo\n,\n2,Oslo\n"
    assert api.stored(data)[1]["x"] == [1, 2]
    assert api.features(api.version_of("x"), data) == [[1], [None], [2]]


def test_a_header_in_another_case_matches_if_it_is_the_only_one(api):
    version = api.version_of("x")
    assert api.features(version, "X\n1\n") == api.features(version, '[{"X": 1}]') == [[1]]
    assert api.features(version, "X,x\n1,2\n") == [[2]]
    two_words = api.fitted("age\n1\n", [{"kind": "passthrough"}])
    assert_refused(api.transform(two_words, "Age,AGE\n1,2\n"), 422, "no column 'age'")


def test_two_spellings_of_a_category_are_named(api):
    assert "OSLO" in api.stored("c\nOslo\nOSLO\n")[1]["c"]
    steps = [{"kind": "one_hot"}]
    at_fit = warning(api.fitted("c\nOslo\nOSLO\n", steps), "case_variants")
    at_transform = warning(
        api.transform(api.fitted("c\nOslo\n", steps), "c\nOSLO\n").json(), "unseen_category"
    )
    for found in (at_fit, at_transform):
        assert all(word in found["detail"] for word in ("Oslo", "OSLO", "fold_case"))


def test_na_among_strings_is_a_value_until_missing_says_otherwise(api):
    data = CASES["namibia"][0]
    assert "`missing`" in warning(api.stored(data)[0], "marker_kept")["detail"]
    version = api.fitted(data, [{"kind": "ordinal"}], missing=["NA"])
    assert api.features(version, data) == [[None], [0], [None]]


def test_a_fraction_after_300_000_integers(api):
    data = "x\n" + "1\n" * 300_000 + "2.5\n"
    (column,) = api.stored(data)[0]["columns"]
    assert (column["type"], column["max"]) == ("number", 2.5)
    assert api.features(api.version_of("x"), data)[-2:] == [[1], [2.5]]


def test_a_stray_word_among_numbers_stops_only_a_fit_that_uses_the_column(api):
    data = "x,c\n1,Oslo\nunknown,Oslo\n3,Oslo\n"
    document, _ = api.stored(data)
    assert warning(document, "invalid_value")["rows"] == [1]
    scale, encode = [{"kind": "standardize"}], [{"kind": "one_hot"}]
    assert_refused(api.fit(dataset=document["id"], steps=scale), 422, "unknown", "`types`", "`missing`")
    assert api.fitted(data, encode)["unused_columns"] == ["x"]
    assert "x=unknown" in api.fitted(data, encode, types={"x": "category"})["features"]
    assert api.features(api.fitted(data, scale, missing=["unknown"]), data) == [[-1], [None], [1]]
    refusal = api.transform(api.version_of("x"), data)
    assert_refused(refusal, 422, "unknown")
    assert (refusal.json()["errors"][0]["row"], refusal.json()["errors"][0]["column"]) == (1, "x")
    assert api.features(api.version_of("x"), data, invalid="missing") == [[1], [None], [3]]


def test_units_are_reported_and_must_be_consistent(api):
    data, steps = CASES["money"][0], [{"kind": "passthrough"}]
    assert api.stored(data)[0]["read_as"]["units"] == {"x": "$"}
    version = api.fitted(data, steps)
    assert version["inputs"][0]["unit"] == "$"
    assert_refused(api.transform(version, "x\n€5\n"), 422, "€", "$")
    for mixed in ("x\n$5\n€5\n", "x\n12%\n12\n"):
        assert_refused(api.fit(dataset=api.stored(mixed)[0]["id"], steps=steps), 422, "'x'")


def test_day_and_month_undecidable(api):
    data, month = "d,x\n01/02/2025,1\n", [{"kind": "datetime_parts", "parts": ["month"]}]
    document, _ = api.stored(data)
    assert "`date_order`" in warning(document, "ambiguous_value")["detail"]
    assert api.fitted(data, [{"kind": "passthrough", "columns": ["x"]}])["features"] == ["x"]
    assert_refused(api.fit(dataset=document["id"], steps=month), 422, "`date_order`")
    assert_refused(api.transform(api.version_of("d"), data), 422, "`date_order`")
    version = api.fitted(data, month, date_order="mdy")
    assert api.features(version, data) == [[1]]
    assert api.features(version, data, date_order="dmy") == [[2]]
    assert_refused(api.transform(version, "d\n01.02.2025\n"), 422, "`date_order`")


@pytest.mark.parametrize(
    ("data", "status", "word"),
    [
        ("x,c\n1,a\n2,b,extra\n3,c\n", 400, "Line 3"),
        ("x,c\n1,a\n2\n3,c\n", 400, "Line 3"),
        ("x,c\n1,a,b\n2,c,d\n", 400, "Line 2"),
        ('x,c\n1,"a\nb"\n2,"open\n3,c\n', 400, "line 4"),
        ('x,c\n1,"open\n2,"closed"\n', 400, "line 2"),
        ("1,a\n2,b\n", 422, "no header"),
        (("x,c\n" + "1,Zürich\n" * 3000).encode() + b"2,Z\xfcrich\n", 400, "Line 3002"),
        ('[{"x": 1, "c": "a"},\n{"x": 2,]', 400, "line 2"),
        ("", 400, "empty"),
        (written(FRAME.to_parquet)[:-9], 400, "Parquet"),
        (gzip.compress(TEXT.encode())[:-5], 400, "gzip"),
        (b"%PDF-1.7", 415, "PDF"),
    ],
    ids=lambda value: str(value)[:24] if isinstance(value, str | int) else "bytes",
)
def test_a_broken_file_is_refused_and_nothing_is_stored(api, server, data, status, word):
    def stored():
        return api.http.get("/v1/datasets").json(), sorted((server.data_dir / "datasets").iterdir())

    version = api.version_of("x", "c")
    before = stored()
    assert_refused(api.upload(data), status, word)
    assert_refused(api.transform(version, data), status, word)
    assert stored() == before


@pytest.mark.parametrize("data", ["x,c\n", "[]", '{"rows": []}', '{"columns": ["x", "c"], "data": []}'])
def test_zero_rows_are_refused_at_upload_and_answered_at_transform(api, data):
    assert_refused(api.upload(data), 422, "no rows")
    assert api.features(api.version_of("x", "c"), data) == []


@pytest.mark.parametrize(
    "body",
    [
        '{"dataframe_split": {"columns": ["x"], "index": [0, 1], "data": [[1], [NaN]]}}',
        '{"dataframe_records": [{"x": 1}, {"x": null}]}',
        '{"instances": [{"x": 1}, {"x": NaN}], "params": {}}',
        '{"inputs": {"x": [1, null]}}',
        '{"inputs": [{"x": 1}, {"x": null}]}',
    ],
)
def test_the_json_forms_of_mlflow(api, body):
    assert api.features(api.version_of("x"), body) == [[1], [None]]


def test_a_text_column_reads_a_lone_number_as_text(api):
    version = api.fitted("t\nroom 12 is open\n", [{"kind": "bag_of_words", "columns": ["t"]}])
    assert api.features(version, "t\n12\n") == [[name == "t:12" for name in version["features"]]]


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        ("x c\n1 a\n", {"delimiter": "space"}, {"x": [1], "c": ["a"]}),
        ("c\nŁódź\n".encode("cp1250"), {"encoding": "cp1250"}, {"c": ["Łódź"]}),
        (
            "c\nМосква\nНовосибирск\nСанкт-Петербург\n".encode("cp1251"),
            {},
            {"c": ["Москва", "Новосибирск", "Санкт-Петербург"]},
        ),
        ("1,a\n", {"header_row": 0}, {"x0": [1], "x1": ["a"]}),
        ("a,b\nx,c\n1,a\n", {"header_row": 2}, {"x": [1], "c": ["a"]}),
        ("x\n-999.0\n2\n", {"missing": "-999"}, {"x": [None, 2]}),
        ("c,d\n1.10,20251231\n", {"types": "c:category,d:datetime"}, {"c": ["1.10"], "d": ["2025-12-31"]}),
        ("c,x\na,1\nb,2\nTotal,3\n", {}, {"c": ["a", "b"], "x": [1, 2]}),
    ],
    ids=range(8),
)
def test_options_and_further_detection(api, data, options, expected):
    assert api.stored(data, **options)[1] == expected


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"types": "x"}, "pairs"),
        ({"types": "xx:text"}, "Did you mean 'x'"),
        ({"encoding": "no"}, "`encoding`"),
        ({"types": "c:number"}, "Zürich"),
    ],
)
def test_a_wrong_option_is_named(api, options, word):
    assert_refused(api.upload(TEXT, **options), 422, word)
