"""From a source to a guarded, watched production version, in a real Chromium."""

import html
import re

import psycopg
from playwright.sync_api import expect

from tests.support.minio import Minio
from tests.support.postgres import Postgres
from tests.support.server import Server, unique
from tests.ui.actions import fit_rows, press

MODEL = "<b>s3://models/42</b>"
FLIGHTS = "CREATE TABLE flights AS SELECT i % 7 AS delay, i % 3 AS gate, 0 AS x FROM generate_series(1, 40) i"


def test_an_alias_that_requires_a_tag_waits_for_it(server, open_page):
    name = unique()
    route = f"/v1/featurizers/{name}"
    for top in (1, 2):
        fit_rows(server, name, [{"x": 0.5}, {"x": top}], steps=[{"kind": "min_max"}])
    server.http.put(f"{route}@1/tags/model", json={"value": "first"}).raise_for_status()
    server.http.put(f"{route}/aliases/production", json={"version": 1}).raise_for_status()
    with open_page(server.url, refusals=[409]) as page:
        page.goto(f"/ui/featurizers/{name}")
        page.get_by_label("Tags that production requires", exact=True).fill("model")
        with page.expect_navigation():
            press(page, "Save the tags that production requires")
        expect(page.get_by_role("cell", name="required tags set to model")).to_be_visible()
        expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
        press(page, "Promote")
        expect(page.get_by_role("alert")).to_contain_text(f"{name}@2 has no tag 'model'")
        assert "a model trained on version 1 does not suit it" in page.asked[-1]

        with page.expect_navigation():
            page.get_by_role("link", name="Set its tags").click()
        page.get_by_label("Key of the tag").fill("model")
        page.get_by_label("Value of the tag").fill(MODEL)
        with page.expect_navigation():
            press(page, "Set tag")
        expect(page.locator("#tags td.name")).to_have_text(["model", MODEL])
        expect(page.get_by_label("Value of the tag")).to_have_value("")
        with page.expect_navigation():
            press(page, "Promote")
        press(page, "Delete tag model")
        expect(page.get_by_role("alert")).to_contain_text("in use as production")

        # Others move the alias away and back, so a rollback would no longer go where the button says.
        page.goto(f"/ui/featurizers/{name}")
        fit_rows(server, name, [{"x": 0.5}, {"x": 3}])
        for version in (3, 2):
            server.http.put(f"{route}/aliases/production", json={"version": version, "require_tags": []})
        press(page, "Roll back production to version 1")
        expect(page.get_by_role("alert")).to_contain_text("This page is out of date")
    assert server.http.get(route).json()["aliases"] == {"production": 2}


def test_served_rows_show_over_time_and_by_column(server, open_page):
    name, rows = unique(), [{"x": at % 10 + 0.5, "<i>y</i>": at % 7} for at in range(200)]
    fit_rows(server, name, rows)
    with open_page(server.url) as page:
        page.goto(f"/ui/featurizers/{name}@1")
        press(page, "Transform")
        expect(page.locator("#try td").first).to_be_visible()
        page.reload()
        expect(page.locator("#traffic")).to_contain_text("No rows were served")

        shifted = [row | {"<i>y</i>": 99} for row in rows]
        server.http.post(f"/v1/featurizers/{name}@1/transform", json=shifted).raise_for_status()
        page.reload()
        expect(page.locator("#traffic .note")).to_contain_text("1 of 2 columns drifted: <i>y</i>. 200 rows")
        page.locator("#traffic .barlayer .point").hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text("200 rows, drifted: <i>y</i>")

        with page.expect_navigation():
            page.get_by_role("link", name="Traffic by column").click()
        with page.expect_navigation():
            page.get_by_label("Served in the last").select_option("15m")
        expect(page.get_by_role("heading", name="Rows per minute")).to_be_visible()
        expect(page.get_by_role("row", name="<i>y</i>")).to_contain_text("out of range")
        for typed, said in [("<i>z</i>", "no input of this version"), ("<i>y</i>", "No column drifted")]:
            page.get_by_label("Columns to ignore").fill(typed)
            with page.expect_navigation():
                press(page, "Show")
            expect(page.locator(".note")).to_contain_text(said)
            expect(page.get_by_label("Columns to ignore")).to_have_value(typed)


def test_a_table_is_taken_fitted_and_taken_again_under_a_path_prefix(tmp_path, open_page):
    with Postgres() as postgres:
        url = postgres.new_database()
        with (
            psycopg.connect(url, autocommit=True) as warehouse,
            Server(tmp_path, "--root-path", "/ml", "--source", f"warehouse={url}") as server,
            open_page(f"{server.url}/ml") as page,  # which fails on a request outside the prefix
        ):
            warehouse.execute(FLIGHTS)
            page.goto(f"{server.url}/ml/ui")
            form = page.get_by_role("form", name="Take from a source")
            form.get_by_label("Table or view").fill("flihgts")
            press(page, "Take a snapshot")
            expect(page.get_by_role("alert")).to_contain_text("flihgts")
            form.get_by_label("Table or view").fill("flights")
            form.get_by_label("Columns, if not all").fill("gate, delay")
            form.get_by_text("Reading options").click()
            form.get_by_label("types").fill("gate:category")
            press(page, "Take a snapshot")
            expect(page.locator(".facts")).to_contain_text("warehouse: flights")
            expect(page.locator("#preview td").first).to_be_visible()
            press(page, "Fit")
            page.wait_for_url("**/ml/ui/featurizers/flights@1")

            warehouse.execute("INSERT INTO flights VALUES (99, 1, 0)")
            with page.expect_navigation():
                page.get_by_role("link", name="Fit another version").click()
            with page.expect_navigation():
                press(page, "Take a snapshot")
            press(page, "Fit")
            page.wait_for_url("**/ml/ui/featurizers/flights@2")
            expect(page.locator("#traffic")).to_contain_text("No rows were served")
            expect(page.locator("#try pre")).to_contain_text(f"{server.url}/ml/v1/featurizers/flights@2")
            second = server.http.get("/v1/featurizers/flights@2").json()
            assert second["rows"] == 41
            assert {each["name"]: each["type"] for each in second["inputs"]} == {
                "gate": "category",
                "delay": "number",
            }

            seen, waiting = set(), ["/ml/ui"]
            while waiting:
                seen.add(path := waiting.pop())
                reply = server.http.get(path, follow_redirects=True)
                addresses = {
                    html.unescape(each) for each in re.findall(r'(?:href|src|action)="(/[^"#]*)', reply.text)
                }
                assert reply.is_success and all(each.startswith("/ml/") for each in addresses), path
                waiting = list({*waiting, *(each for each in addresses if each.startswith("/ml/ui"))} - seen)
            assert {"/ml/ui/jobs", "/ml/ui/featurizers/flights@1/traffic"} <= seen


def test_a_file_is_taken_from_a_bucket_and_its_path_survives_a_reload(tmp_path, open_page):
    with Minio(tmp_path) as minio:
        bucket = minio.new_bucket({"raw/2025/fares.csv": b"fare;tip\n1,5;2\n2,5;3\n4,5;1\n"})
        server = Server(tmp_path / "service", "--source", f"lake=s3://{bucket}/raw", env=minio.env)
        with server, open_page(server.url) as page:
            page.goto(f"{server.url}/ui")
            page.get_by_label("File or Parquet folder").fill("2025/fares.csv")
            expect(page.get_by_label("Table or view")).to_be_hidden()
            page.reload()
            expect(page.get_by_label("File or Parquet folder")).to_have_value("2025/fares.csv")
            press(page, "Take a snapshot")
            expect(page.locator(".facts")).to_contain_text("lake: 2025/fares.csv")
            page.locator("#name").fill("fares")
            press(page, "Fit")
            page.wait_for_url("**/ui/featurizers/fares@1")
            version = server.http.get("/v1/featurizers/fares@1").json()
            assert (version["rows"], [each["type"] for each in version["inputs"]]) == (3, ["number"] * 2)
