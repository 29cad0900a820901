"""The pages in a real Chromium, against a real server."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.server import Server, unique

COLUMN = """<img src="/x" onerror='alert(1)'> size"""
LEVEL = "<b>bold</b> &amp; 'q'"
CLASS = '<a href="/x">y</a>'
DESCRIPTION = "<script>alert(2)</script><i>note</i>"


def table(scale=1):
    rows = [
        {
            COLUMN: scale * (number + 0.5),
            "kind": LEVEL if number % 3 else "plain",
            "label": CLASS if number < 30 else "no",
        }
        for number in range(60)
    ]
    return {"name": "<u>rows</u>.json", "mimeType": "application/json", "buffer": json.dumps(rows).encode()}


def wait_for_charts(page, count):
    expect(page.locator(".chart .plot-container")).to_have_count(count)
    expect(page.locator(".chart")).to_have_count(count)


def assert_no_markup(page):
    expect(page.locator("main").locator("img, b, i, u, script, svg a, svg tspan[style]")).to_have_count(0)


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def test_from_upload_to_fit_to_transform_to_promote_with_markup_as_text(server, open_page):
    name = unique()
    with open_page(server.url, refusals=[422]) as page:
        page.goto("/ui/datasets")
        page.get_by_text("Reading options").click()
        page.get_by_label("types").fill("kind:colour")
        page.set_input_files("input[type=file]", table())
        expect(page.get_by_role("alert")).to_contain_text("types")
        page.get_by_label("types").fill("kind:category")
        page.set_input_files("input[type=file]", table())
        expect(page.get_by_role("cell", name=COLUMN)).to_be_visible()
        assert_no_markup(page)
        page.select_option("#target", "label")
        expect(page.get_by_label("Spec")).to_have_value(re.compile('^target: "label"\n.*standardize', re.S))

        page.fill("#name", name)
        page.get_by_label("Spec").fill("steps: [{kind: standardise}]")
        press(page, "Fit")
        expect(page.get_by_role("alert")).to_contain_text("Did you mean 'standardize'?")
        steps = [{"kind": "bin_mdlp", "encode": "one_hot"}, {"kind": "one_hot"}, {"kind": "fmax"}]
        spec = {"target": "label", "description": DESCRIPTION, "steps": steps}
        page.get_by_label("Spec").fill(json.dumps(spec))
        press(page, "Fit")
        page.wait_for_url(f"**/ui/featurizers/{name}@1")

        wait_for_charts(page, 5)  # two columns, class shares, class similarity, rows
        expect(page.get_by_text(DESCRIPTION)).to_be_visible()
        expect(page.locator(".xtick").get_by_text(LEVEL)).to_be_visible()
        expect(page.locator(".legendtext").get_by_text(CLASS)).to_be_visible()
        expect(page.locator(".shapelayer path")).to_have_count(1)  # the learned edge
        page.get_by_role("img", name="Training values of kind").locator(".point").first.hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text(f"{LEVEL}: 66.7%")
        assert_no_markup(page)

        page.locator("#try").get_by_label(COLUMN).fill("45")
        press(page, "Transform")
        expect(page.locator("#try td")).to_have_text([f"{COLUMN}=0", "0", f"{COLUMN}=1", "1"])
        command = page.locator("#try pre").inner_text()
        copied = subprocess.run(f"{command} --noproxy '*'", shell=True, capture_output=True, check=True)
        shown = page.locator("#try td.number").all_inner_texts()
        assert json.loads(copied.stdout)["data"] == [list(map(float, shown))]

        press(page, "Promote")
        expect(page.locator(".tag", has_text="production")).to_be_visible()
        assert server.http.get(f"/v1/featurizers/{name}@production").json()["version"] == 1

        page.get_by_role("link", name="Check drift").click()
        page.wait_for_url("**/drift")
        page.set_input_files("input[type=file]", table(scale=100))
        expect(page.locator(".note.bad")).to_contain_text(f"1 of 2 columns drifted: {COLUMN}.")
        wait_for_charts(page, 2)
        assert_no_markup(page)


def test_rolling_back_and_a_page_that_is_out_of_date(server, open_page):
    name = unique()
    route = f"/v1/featurizers/{name}"
    for version in (1, 2):
        server.http.post(f"{route}/fit", json={"rows": [{"x": 0.5}, {"x": version}]}).raise_for_status()
        server.http.put(f"{route}/aliases/production", json={"version": version}).raise_for_status()
    with open_page(server.url, refusals=[409]) as page:
        page.goto(f"/ui/featurizers/{name}")
        press(page, "Roll back production")
        expect(page.get_by_role("cell", name="rolled back")).to_be_visible()
        assert server.http.get(f"{route}@production").json()["version"] == 1
        server.http.delete(f"{route}/aliases/production").raise_for_status()
        page.wait_for_load_state()
        press(page, "Promote")
        expect(page.get_by_role("alert")).to_contain_text("does not exist")


@pytest.fixture
def keyed(tmp_path):
    with Server(tmp_path, env={"FEATURIZERS_API_KEY": "a-long-key-for-the-browser-test"}) as running:
        yield running


def test_one_click_fits_the_example_on_an_empty_service_with_a_key(keyed, open_page):
    for path in ("/ui", "/ui/datasets", "/ui/featurizers/example@1", "/ui/static/main.js"):
        assert keyed.http.get(path).status_code == 401
    credentials = {"username": "", "password": keyed.env["FEATURIZERS_API_KEY"]}
    with open_page(keyed.url, http_credentials=credentials) as page:
        page.goto("/ui")
        expect(page.get_by_role("heading")).to_have_text("No featurizers yet")
        press(page, "Fit the example")
        page.wait_for_url("**/ui/featurizers/example@1")
        expect(page.locator("#try pre")).to_contain_text("Bearer $FEATURIZERS_API_KEY")
        assert credentials["password"] not in page.content()
        assert page.context.cookies() == []
    weak = keyed.run("keys", "create", "backend", "--scope", "transform").stdout.strip()
    for call in (
        "GET /ui/featurizers/example@1",
        "POST /ui/featurizers/example@1/drift",
        "POST /v1/featurizers/example@1/drift",
    ):
        refused = keyed.http.request(*call.split(), headers={"authorization": f"Bearer {weak}"})
        assert (refused.status_code, "read scope" in refused.text) == (403, True)
