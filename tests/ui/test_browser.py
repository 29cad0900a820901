"""The pages in a real Chromium, against a real server."""

import json
import re
import subprocess

from playwright.sync_api import expect

from tests.support.server import unique
from tests.ui.actions import csv_file, fit_rows, press, store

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


def assert_the_command_gives_the_same(page):
    command = page.locator("#try pre").inner_text()
    copied = subprocess.run(f"{command} --noproxy '*'", shell=True, capture_output=True, check=True)
    shown = page.locator("#try td.number").all_inner_texts()
    assert json.loads(copied.stdout)["data"] == [
        [None if each == "missing" else float(each) for each in shown]
    ]


def test_from_upload_to_fit_to_transform_to_promote_with_markup_as_text(server, open_page):
    name = unique()
    with open_page(server.url, refusals=[422]) as page:
        page.goto("/ui/datasets")
        page.get_by_text("Reading options").click()
        page.get_by_label("types").fill("kind:colour")
        page.set_input_files("input[type=file]", table())
        expect(page.get_by_role("alert")).to_contain_text("types")
        page.get_by_label("types").fill("kind:category")
        press(page, "Read the file again")
        expect(page.locator("td strong").first).to_have_text(COLUMN)
        assert_no_markup(page)
        page.select_option("#target", "label")
        expect(page.locator("#spec")).to_have_value(re.compile("^target: label\nsteps:"))

        page.fill("#name", name)
        page.locator("#spec").fill("steps: [{kind: standardise}]")
        press(page, "Fit")
        expect(page.locator("[data-fit] [role=alert]")).to_contain_text("Did you mean 'standardize'?")
        steps = [{"kind": "bin_mdlp", "encode": "one_hot"}, {"kind": "one_hot"}, {"kind": "fmax"}]
        spec = {"target": "label", "description": DESCRIPTION, "steps": steps}
        page.locator("#spec").fill(json.dumps(spec))
        expect(page.locator("#preview td").first).to_have_text(f"{COLUMN}=0")
        assert_no_markup(page)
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
        assert_the_command_gives_the_same(page)

        press(page, "Promote")
        expect(page.locator(".tag", has_text="production")).to_be_visible()
        assert server.http.get(f"/v1/featurizers/{name}@production").json()["version"] == 1

        page.get_by_role("link", name="Check drift").click()
        page.wait_for_url("**/drift")
        page.set_input_files("input[type=file]", table(scale=100))
        expect(page.locator(".note.bad")).to_contain_text(f"1 of 2 columns drifted: {COLUMN}.")
        wait_for_charts(page, 2)
        assert_no_markup(page)


def test_aliases_name_their_targets_and_a_stale_page_offers_a_reload(server, open_page):
    name = unique()
    route = f"/v1/featurizers/{name}"
    for version in (1, 2, 3):
        fit_rows(server, name, [{"x": 0.5}, {"x": version}])
    for version in (1, 3):
        server.http.put(f"{route}/aliases/production", json={"version": version}).raise_for_status()
    with open_page(server.url, refusals=[409]) as page:
        page.goto(f"/ui/featurizers/{name}")
        press(page, "Roll back production to version 1")
        expect(page.get_by_role("cell", name="rolled back")).to_be_visible()
        assert page.asked == [f"Move {name}@production back from version 3 to version 1?"]
        assert server.http.get(f"{route}@production").json()["version"] == 1
        expect(page.get_by_role("button", name="Roll back")).to_have_count(0)

        page.wait_for_load_state()
        page.get_by_label("Alias", exact=True).fill("a/b")
        press(page, "Promote")
        expect(page.get_by_role("alert")).to_contain_text("“a/b” is not a valid alias name")
        page.get_by_label("Alias", exact=True).fill("prodution")
        page.agrees = False
        with page.expect_event("dialog"):
            press(page, "Promote")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert "no alias “prodution” yet. It has: production." in page.asked[-1]

        page.agrees = True
        server.http.put(f"{route}/aliases/production", json={"version": 2}).raise_for_status()
        page.get_by_label("Alias", exact=True).fill("production")
        press(page, "Promote")
        expect(page.get_by_role("alert")).to_contain_text("This page is out of date")
        press(page, "Reload")
        expect(page.get_by_role("button", name="Roll back production to version 1")).to_be_visible()
        assert server.http.get(route).json()["aliases"] == {"production": 2}

        page.goto(f"/ui/featurizers/{name}@3/diff")
        page.select_option("#against", f"{name}@1")
        page.wait_for_url("**/diff?against=*")
        page.go_back()
        expect(page.get_by_text(f"A model trained on {name}@2")).to_be_visible()
        expect(page.locator("#against")).to_have_value(f"{name}@2")


def test_deleting_asks_first(server, open_page):
    name = unique()
    route, dataset = f"/v1/featurizers/{name}", fit_rows(server, name, [{"x": 0.5}, {"x": 2}])["dataset"]
    server.http.put(f"{route}/aliases/old", json={"version": 1}).raise_for_status()
    with open_page(server.url) as page:
        for path, button, deleted, then in [
            (f"/ui/datasets/{dataset}", f"Delete dataset {name}", f"/v1/datasets/{dataset}", "/ui/datasets"),
            (f"/ui/featurizers/{name}", "Delete alias old", f"{route}@old", f"/ui/featurizers/{name}"),
            (f"/ui/featurizers/{name}@1", "Delete version 1", f"{route}@1", "/ui"),
        ]:
            page.goto(path)
            expect(page.locator("[aria-busy]")).to_have_count(0)
            page.agrees = False
            press(page, button)
            assert name in page.asked[-1] and server.http.get(deleted).is_success
            page.agrees = True
            with page.expect_navigation(url=server.url + then):
                press(page, button)
            assert server.http.get(deleted).status_code in (404, 410)


def test_the_row_form_reads_decimal_commas_and_whole_wide_rows(server, open_page):
    name, names = unique(), [f"c{at}" for at in range(60)]
    content = ";".join(names) + "\n" + ";".join(["1,5"] * 60) + "\n" + ";".join(["2,5"] * 60) + "\n"
    spec = {"dataset": store(server, content), "steps": [{"kind": "passthrough"}]}
    server.http.post(f"/v1/featurizers/{name}/fit", json=spec).raise_for_status()
    with open_page(server.url, refusals=[422]) as page:
        page.goto(f"/ui/featurizers/{name}@1")
        form, values = page.locator("#try"), page.locator("#try td.number")
        form.get_by_label("c0", exact=True).fill("12,5")
        form.get_by_label("Find an input").fill("c59")
        form.get_by_label("c59", exact=True).fill("1.100")
        page.reload()
        press(page, "Transform")
        expect(values).to_have_text(["12.5", *["1.5"] * 58, "1100"])
        assert_the_command_gives_the_same(page)

        form.get_by_label("c1", exact=True).fill("many")
        expect(values).to_have_count(0)
        press(page, "Transform")
        expect(form.get_by_role("alert")).to_contain_text("invalid=missing")
        form.get_by_label("invalid").select_option("missing")
        press(page, "Transform")
        expect(values.nth(1)).to_have_text("missing")

        form.get_by_text("Paste a whole row").click()
        form.get_by_label("A whole row").fill(json.dumps({each: at for at, each in enumerate(names[:-1])}))
        form.get_by_label("absent").select_option("missing")
        press(page, "Transform")
        expect(values).to_have_text([*map(str, range(59)), "missing"])
        assert_the_command_gives_the_same(page)

        page.get_by_role("link", name="Unnamed").click()
        page.wait_for_url(f"**/ui/datasets/{spec['dataset']}")


def test_the_drift_page_takes_the_headerless_file_of_the_fit(server, open_page):
    name, content = unique(), "".join(f"{at % 7}.5,{at % 11}\n" for at in range(200))
    server.http.post(f"/v1/featurizers/{name}/fit", json={"dataset": store(server, content, header_row=0)})
    with open_page(server.url, refusals=[422]) as page:
        page.goto(f"/ui/featurizers/{name}@1/drift")
        page.set_input_files("input[type=file]", csv_file(content + "oops,1\n"))
        expect(page.get_by_role("alert")).to_contain_text("invalid=missing")
        page.get_by_label("invalid").select_option("missing")
        press(page, "Read the file again")
        expect(page.locator(".note.good")).to_contain_text("No column drifted. 201 rows")

        page.set_input_files("input[type=file]", csv_file("3.5,4\n"))
        expect(page.locator(".note.warn")).to_contain_text("Too few rows to tell. 1 row against 200")
        expect(page.locator(".good")).to_have_count(0)
