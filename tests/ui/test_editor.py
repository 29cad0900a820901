"""The pipeline editor, evaluations and jobs, in a real Chromium."""

import json
import re

from playwright.sync_api import expect

from featurizers.steps import describe_kinds
from tests.support.server import EXAMPLES, unique
from tests.ui.actions import csv_file, expect_features, fit_rows, press, store

AMOUNTS = "amount;zip;bought\n" + "".join(
    f"{at % 9 + 1}.100;{10 + at % 2};{'yes' if at % 9 > 3 else 'no'}\n" for at in range(45)
)
OWN_STEPS = "steps:\n  - kind: min_max  # my note\n    columns: [c0, c1, c39]\n"
WIDE = ",".join(f"c{at}" for at in range(40)) + "\n" + "".join(",".join([n] * 40) + "\n" for n in "1352")


def step(page, number):
    return page.get_by_role("listitem", name=f"Step {number},")


def fitted(server, page, name, number=1):
    page.wait_for_url(f"**/ui/featurizers/{name}@{number}")
    return server.http.get(f"/v1/featurizers/{name}@{number}").json()


def test_the_suggestion_follows_the_reading_options_the_types_and_the_label(server, open_page):
    name = unique()
    with open_page(server.url) as page:
        page.goto(f"/ui/datasets/{store(server, AMOUNTS)}")
        page.get_by_label("Preset").select_option("basic")
        expect(page.get_by_role("row", name="amount")).to_contain_text("45 cells not read")
        expect(page.locator("#preview")).to_contain_text("Set `decimal`")
        page.get_by_label("decimal").select_option(",")
        expect(page.get_by_role("row", name="Use amount")).to_contain_text("1,100 to 9,100")
        page.get_by_label("Type of zip").select_option("category")
        page.get_by_label("Label column").select_option("bought")
        expect_features(page, ["amount", "zip=10", "zip=11"])
        previewed = page.locator("#preview tr").nth(1).locator(".number").all_inner_texts()
        page.get_by_label("Use zip").uncheck()
        page.fill("#name", "a/b")
        press(page, "Fit")
        expect(page.get_by_role("alert")).to_contain_text("“a/b” is not a valid featurizer name")
        page.fill("#name", name)
        press(page, "Fit")
        assert fitted(server, page, name)["features"] == ["amount"]
    served = server.http.get(f"/v1/featurizers/{name}@1/training-set").json()["data"]
    assert previewed == [f"{row[0]:.6g}" for row in served[:5]]


def test_steps_are_added_ordered_and_removed_by_keyboard_and_errors_stand_at_their_step(server, open_page):
    name = unique()
    with open_page(server.url) as page:
        page.goto(f"/ui/datasets/{store(server, WIDE)}")
        page.fill("#spec", "steps: [{kind: min_max, columns: [c0]}]")
        page.get_by_label("Kind of step").select_option("bin_edges")
        page.get_by_role("button", name="Add step").press("Enter")
        expect(step(page, 2).get_by_role("alert")).to_have_text("edges: Field required.")
        step(page, 2).get_by_label("edges").fill("0.4, 2.5")
        step(page, 2).get_by_label("columns", exact=True).fill("c00")
        expect(step(page, 2).get_by_role("alert")).to_contain_text("Did you mean 'c0'?")
        expect(step(page, 1).get_by_role("alert")).to_have_count(0)
        step(page, 2).get_by_label("columns", exact=True).fill("")
        step(page, 2).get_by_label("Add to columns").focus()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.locator("#preview td.number")).to_have_text(["0", "1", "1", "0"])

        page.get_by_label("Move step 2 up").press("Enter")
        expect(page.get_by_label("Move step 1 up")).to_be_focused()
        expect(page.locator("#preview td.number")).to_have_text(["0", "1", "1", "0"])
        page.get_by_label("Remove step 2").press("Enter")
        expect(page.locator("#spec")).to_have_value(
            "steps:\n  - kind: bin_edges\n    edges: [0.4, 2.5]\n    columns: [c0]\n"
        )
        press(page, "Undo")
        page.fill("#name", name)
        page.press("#name", "Enter")
        assert [each["kind"] for each in fitted(server, page, name)["spec"]["steps"]] == [
            "bin_edges",
            "min_max",
        ]


def test_nothing_typed_is_lost_and_a_refit_keeps_the_name_and_the_spec(server, open_page):
    name = unique()
    with open_page(server.url) as page:
        page.goto(f"/ui/datasets/{store(server, WIDE)}")
        page.fill("#name", name)
        page.fill("#spec", "steps:")
        expect(page.get_by_role("alert")).to_contain_text("`steps:` is empty")
        page.fill("#spec", OWN_STEPS + "    keep: true\n    keep: false\n")
        expect(page.get_by_role("alert")).to_contain_text("Line 5: The key 'keep' is given twice")
        expect(page.get_by_label("Label column")).to_be_disabled()
        page.reload()
        expect(page.locator("#spec")).to_have_value(re.compile("keep: false"))

        page.fill("#spec", OWN_STEPS)
        page.get_by_role("link", name="Next columns").click()
        page.get_by_label("Type of c16").select_option("category")
        page.get_by_label("Label column").select_option("c39")
        page.reload()
        expect(page.get_by_label("Type of c16")).to_have_value("category")
        expect(page.locator("#name")).to_have_value(name)
        expect(page.locator("#spec")).to_have_value(re.compile("# my note"))
        expect_features(page, ["c0", "c1"])
        page.get_by_label("Preset").select_option("basic")
        expect(page.locator("#spec")).to_have_value(re.compile("standardize"))
        press(page, "Undo")
        press(page, "Fit")
        first = fitted(server, page, name)
        assert first["features"] == ["c0", "c1"]

        page.get_by_role("link", name="Fit another version").click()
        page.wait_for_url("**/ui/datasets?from=*")
        page.set_input_files("input[type=file]", csv_file(WIDE + ",".join("9" * 40)))
        expect(page.locator("#name")).to_have_value(name)
        press(page, "Fit")
        second = fitted(server, page, name, 2)
    assert second["rows"] == 5 and second["spec"] == first["spec"] | {"dataset": second["dataset"]}


def test_forms_and_yaml_give_back_every_value(server, open_page):
    names = [
        "no",
        "1e3",
        "007",
        "a, b",
        "x: y",
        " #",
        '"q"',
        "[",
        "null",
        "größe\u2028\x7f",
        "__proto__",
        "<<",
    ]
    kinds = describe_kinds()
    steps = [kind["example"] for kind in kinds]
    steps += [{"kind": "impute", "columns": [name], "value": name, "name": name} for name in names]
    steps.append({"kind": "weight", "weights": dict.fromkeys(names, 1e-7), "columns": names})
    script = """async ([steps, schemas]) => {
      const { parseValue, showValue } = await import("/ui/static/editor/values.js");
      const { toYaml } = await import("/ui/static/editor/yaml.js");
      const through = (step) => Object.entries(step).map(([key, value]) => {
        const schema = schemas[step.kind].properties[key];
        return [key, parseValue(showValue(value, schema), schema)];
      });
      return toYaml({ steps: JSON.parse(steps).map((step) => Object.fromEntries(through(step))) });
    }"""
    with open_page(server.url) as page:
        page.goto(f"/ui/datasets/{store(server, WIDE)}")
        text = page.evaluate(script, [json.dumps(steps), {kind["kind"]: kind["schema"] for kind in kinds}])
        assert server.http.post("/ui/spec", content=text).json() == {"spec": {"steps": steps}}
        page.fill("#spec", text)
        expect(page.locator(".steps > li")).to_have_count(len(steps))
        page.evaluate("document.querySelectorAll('.steps details').forEach((each) => (each.open = true))")
        expect(page.locator(".steps .fields")).to_have_count(len(steps))


def test_an_evaluation_from_the_editor_to_a_version_on_the_same_data(server, open_page):
    old, name = unique(), unique()
    fit_rows(server, old, [{"hue": 1}, {"hue": 2}], steps=[{"kind": "min_max", "columns": ["hue"]}])
    dataset = store(server, (EXAMPLES / "wine.csv").read_bytes())
    with open_page(server.url) as page:
        page.goto(f"/ui/datasets/{dataset}")
        page.fill("#spec", "target: cultivar\nignore: [ash]\nsteps: [{kind: passthrough}]")
        press(page, "Evaluate against others")
        page.wait_for_url("**/ui/evaluations/new?*")
        page.get_by_label("Version", exact=True).fill(f"{old}@1")
        press(page, "Add version")
        press(page, "Add a spec")
        page.get_by_label("Spec", exact=True).last.fill("steps: [{kind: impute}, {kind: standardize}]")
        page.get_by_label("logistic").check()
        page.get_by_text("Options of logistic").click()
        page.get_by_role("textbox", name="max_iter").fill("20")
        page.get_by_label("folds", exact=True).fill("3")
        page.reload()
        press(page, "Evaluate")

        expect(page.get_by_role("row", name="my pipeline")).to_contain_text("not_converged")
        for candidate in ("basic", "linear", "spec"):
            expect(page.get_by_role("row", name=f"{candidate} logistic")).to_contain_text("tied")
        expect(page.get_by_role("row", name=old)).not_to_contain_text("tied")
        expect(page.get_by_role("link", name="Unnamed")).to_have_attribute("href", f"/ui/datasets/{dataset}")
        card = page.get_by_role("article", name=f"Candidate {old}@1")
        expect(card).to_contain_text("1 min_max")
        expect(card.get_by_role("textbox")).to_have_value(old)
        expect(page.get_by_role("article", name="Candidate basic")).to_contain_text("2 standardize")
        page.wait_for_load_state()
        card.get_by_role("textbox").fill(name)
        press(card, "Make a version")
        made = fitted(server, page, name)
    assert (made["dataset"], made["rows"], made["spec"]["target"]) == (dataset, 178, "cultivar")
    assert (made["features"], made["spec"]["ignore"]) == (["hue"], ["ash"])


def test_a_preset_becomes_a_version_of_that_preset(server, open_page):
    direct, name = unique(), unique()
    dataset = store(server, (EXAMPLES / "wine.csv").read_bytes())
    asked = {"dataset": dataset, "target": "cultivar"}
    evaluation = server.http.post(
        "/v1/evaluations", json=asked | {"candidates": {"t": {"preset": "trees"}}, "folds": 2}
    )
    expected = server.http.post(f"/v1/featurizers/{direct}/fit", json=asked | {"preset": "trees"}).json()[
        "spec"
    ]["steps"]
    with open_page(server.url) as page:
        page.goto(f"/ui/evaluations/{evaluation.json()['id']}")
        page.get_by_label("Name of the featurizer").fill(name)
        press(page, "Make a version")
        assert fitted(server, page, name)["spec"]["steps"] == expected

        page.goto(f"/ui/datasets/{dataset}")
        expect(page.get_by_label("Preset")).to_have_value("linear")
        expect(page.locator(".reason").first).to_be_visible()
        page.fill("#spec", "target: cultivar\npreset: trees")
        expect(page.get_by_label("Preset")).to_have_value("trees")
        page.fill("#name", name)
        press(page, "Fit")
        assert fitted(server, page, name, 2)["spec"]["steps"] == expected


def test_lost_replies_make_no_second_version(server, open_page):
    name = unique()

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    with open_page(server.url, refusals=["ERR_FAILED"]) as page:
        page.goto(f"/ui/datasets/{store(server, WIDE)}")
        page.fill("#name", name)
        page.route("**/fit", lambda route: route.fulfill(json=route.fetch().json() | {"status": "queued"}))
        page.route("**/fit", lose_the_reply, times=1)
        page.route("**/v1/jobs/*", lambda route: route.abort())
        press(page, "Fit")
        expect(page.get_by_role("alert")).to_contain_text("it will not be done twice")
        press(page, "Fit")
        for _ in ("at first", "after a reload"):
            expect(page.get_by_text("The job goes on")).to_be_visible()
            expect(page.get_by_role("button", name="Fit", exact=True)).to_be_disabled()
            page.reload()
        expect(page.get_by_text("The job goes on")).to_be_visible()
        page.unroute("**/v1/jobs/*")
        fitted(server, page, name)
    assert server.http.get(f"/v1/featurizers/{name}").json()["version_count"] == 1


def test_jobs_show_their_progress_and_failures_and_can_be_cancelled(server, open_page):
    def start(route, **asked):
        return server.http.post(route, json=asked, headers={"prefer": "respond-async"}).json()["id"]

    dataset = store(server, (EXAMPLES / "wine.csv").read_bytes())
    failed = start(f"/v1/featurizers/{unique()}/fit", dataset=dataset, target="cultivars")
    models = [{"kind": "forest", "n_estimators": 1000}] * 20
    slow = start("/v1/evaluations", dataset=dataset, target="cultivar", models=models, folds=40)
    try:
        with open_page(server.url) as page:
            page.goto("/ui/jobs")
            expect(page.locator(f"#job-{failed}")).to_contain_text("Did you mean 'cultivar'?")
            expect(page.locator(f"#job-{slow}").get_by_role("progressbar")).to_be_visible()
            press(page, f"Cancel job {slow}")
            expect(page.locator(f"#job-{slow} .tag")).to_have_text("cancelled")
        assert server.http.get(f"/v1/jobs/{slow}").json()["status"] == "cancelled"
    finally:
        server.http.post(f"/v1/jobs/{slow}/cancel")
