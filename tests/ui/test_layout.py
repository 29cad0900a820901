"""Long names, many columns and many classes, on a laptop and on a phone."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.server import unique
from tests.ui.actions import fit_rows, store

LONG = "a_name_from_a_survey_tool_" * 4
WIDTHS = (1280, 375)
# Controls beyond the window's edge, or the page itself if it scrolls sideways.
OUT_OF_SIGHT = """() => [
  ...[...document.querySelectorAll("button, a, select, input")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.outerHTML),
  ...(document.documentElement.scrollWidth > innerWidth ? ["the page"] : []),
]"""
NAMELESS = """() => [...document.querySelectorAll("button, select, textarea, input:not([type=hidden])")]
  .filter((each) => !each.ariaLabel && !each.labels.length && !(each.matches("button") && each.textContent))
  .map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def many_classes(server):
    """The name of a featurizer with two versions, and the ids of its dataset and of an evaluation."""
    name = unique().ljust(64, "W")
    rows = [{LONG: f"common w{at % 77} w{at % 5}", "y": f"{LONG}{at % 77:02}"} for at in range(154)]
    for kind in ("bag_of_words", "tfidf"):
        steps = [{"kind": kind, "columns": [LONG]}, {"kind": "fmax"}]
        dataset = fit_rows(server, name, rows, steps=steps, target="y", description=LONG)["dataset"]
    route = f"/v1/featurizers/{name}"
    server.http.put(f"{route}@1/tags/{'t' * 60}", json={"value": LONG}).raise_for_status()
    for version in (2, 1):
        server.http.put(f"{route}/aliases/{'a' * 64}", json={"version": version}).raise_for_status()
    asked = {"dataset": dataset, "target": "y", "folds": 2, "models": ["multinomial_nb"]}
    evaluation = server.http.post(
        "/v1/evaluations", json=asked | {"candidates": {"old": {"from": f"{name}@1"}}}
    )
    return name, dataset, evaluation.raise_for_status().json()["id"]


def test_every_control_is_in_sight_and_has_a_name(server, open_page, many_classes):
    name, dataset, evaluation = many_classes
    paths = ["", "/datasets", "/evaluations", "/jobs", f"/evaluations/new?dataset={dataset}"]
    paths += [f"/datasets/{dataset}", f"/evaluations/{evaluation}"]
    paths += [
        f"/featurizers/{name}{rest}" for rest in ("", "@1", "@1/spec", "@1/traffic", "@1/drift", "@1/diff")
    ]
    with open_page(server.url) as page:
        for path in paths:
            page.goto(f"/ui{path}")
            expect(page.locator("[aria-busy]")).to_have_count(0)
            for width in WIDTHS:
                page.set_viewport_size({"width": width, "height": 700})
                assert page.evaluate(OUT_OF_SIGHT) == [], (path, width)
            assert page.evaluate(NAMELESS) == [], path


def test_77_classes_keep_their_links_and_labels(server, open_page, many_classes):
    name, _, evaluation = many_classes
    with open_page(server.url) as page:
        page.goto(f"/ui/featurizers/{name}@1?fmax_class=76")
        for axis, side in ((".xtick text", "left"), (".ytick text", "top")):
            labels = page.get_by_role("img", name="Class similarity").locator(axis)
            expect(labels).to_have_count(77)
            places = labels.evaluate_all(f"all => all.map((each) => each.getBoundingClientRect().{side})")
            assert min(after - before for before, after in pairwise(places)) >= 10  # the font's size
        page.locator("article", has_text=f"{LONG}76").get_by_role("link").click()
        expect(page.get_by_role("heading", level=2)).to_contain_text(f"chose for {LONG}76")
    assert "the 40 largest of 77 classes" in server.http.get(f"/ui/evaluations/{evaluation}").text


def test_5000_columns_are_searched_by_keyboard_in_the_editor(server, open_page):
    lines = [[f"c{at}" for at in range(5000)], *([f"{row}.5"] * 5000 for row in range(3))]
    dataset = store(server, "".join(",".join(line) + "\n" for line in lines))
    with open_page(server.url) as page:
        page.goto(f"/ui/datasets/{dataset}")
        page.fill("#spec", "steps: [{kind: min_max, columns: [c4998, c4999]}]")
        page.get_by_label("Search columns").fill("c4999")
        page.keyboard.press("Enter")
        expect(page.locator("[data-column]")).to_have_count(1)
        expect(page.get_by_label("Search columns")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
        expect(page.locator("#spec")).to_have_value(
            "ignore: [c4999]\nsteps:\n  - kind: min_max\n    columns: [c4998]\n"
        )
        expect(page.locator("[data-preview]:not([aria-busy]) td.name")).to_have_text(["c4998"])
        expect(page.get_by_label("Use c4999")).to_be_focused()
