"""What a version's page hands out, run by the programs that it is for."""

import sqlite3
from contextlib import closing

import numpy as np
import onnxruntime
import pyarrow.parquet
from playwright.sync_api import expect

import featurizers
from tests.support.server import unique
from tests.ui.actions import fit_rows, press

ROWS = [{"x": 0.5, "note": "red fox"}, {"x": 2.5, "note": "red hen"}, {"x": 4.5, "note": "old hen"}]
TABLE = "<b>a & b</b>"


def downloaded(page, label):
    with page.expect_download() as download:
        page.locator("#exports").get_by_text(label).press("Enter")
    return download.value


def test_each_export_gives_the_features(server, open_page):
    name, expected = unique(), [[0], [0.5], [1]]
    fit_rows(server, name, ROWS, steps=[{"kind": "min_max"}])
    with open_page(server.url) as page:
        page.goto(f"/ui/featurizers/{name}@1")
        loaded = featurizers.load(downloaded(page, "Download safetensors").path())
        assert loaded.transform(ROWS).tolist() == expected
        session = onnxruntime.InferenceSession(downloaded(page, "Download ONNX").path())
        assert session.run(["features"], {"x": np.array([0.5, 2.5, 4.5])})[0].tolist() == expected
        training_set = pyarrow.parquet.read_table(downloaded(page, "Download Parquet").path())
        assert training_set.to_pydict() == {"x": [0, 0.5, 1]}

        form = page.get_by_role("form", name="SQL query")
        form.get_by_label("Database").select_option("sqlite")
        form.get_by_label("Table or view").fill(TABLE)
        form.get_by_label("Columns to carry along").fill("id, note")
        page.reload()
        press(page, "Write the query")
        file = downloaded(page, "Download SQL")
        query = file.path().read_text()
        assert (file.suggested_filename, form.locator("pre").text_content()) == (
            f"{name}-1-sqlite.sql",
            query,
        )
        form.get_by_label("Database").select_option("spark")
        expect(form.locator("pre")).to_be_hidden()
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"""CREATE TABLE "{TABLE}" AS SELECT 7 AS id, 'a' AS note, 2.5 AS x""")
        assert database.execute(query).fetchall() == [(7, "a", 0.5)]


def test_a_step_that_cannot_be_exported_is_named_on_the_page(server, open_page):
    name = unique()
    fit_rows(server, name, ROWS, steps=[{"kind": "tfidf", "name": "my_words", "columns": ["note"]}])
    with open_page(server.url, refusals=[422]) as page:
        page.goto(f"/ui/featurizers/{name}@1")
        press(page, "Download ONNX")
        page.get_by_label("Database").select_option("sqlite")
        press(page, "Write the query")
        expect(page.locator("#exports").get_by_role("alert")).to_contain_text(["my_words", "my_words"])
