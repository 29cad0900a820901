"""What the pages hold, without a browser."""

import html
import json
import re

import pandas as pd
import pytest
from featurizers_server.ui.views.evaluation import is_tied
from sklearn.preprocessing import StandardScaler

import featurizers
from featurizers.spec import PRESETS
from tests.support.server import EXAMPLES, unique


def fit(server, name, **spec):
    return server.http.post(f"/v1/featurizers/{name}/fit", json=spec).raise_for_status().json()


def page(server, path, status=200, **query):
    reply = server.http.get(f"/ui{path}", params=query)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "unsafe" not in reply.headers["content-security-policy"]
    return reply.text


def charts(text):
    return [
        json.loads(html.unescape(each)) for each in re.findall('data-widget="chart" data-with="(.*?)"', text)
    ]


def words(text):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


@pytest.fixture(scope="module")
def customers(server):
    content = (EXAMPLES / "customers.csv").read_bytes()
    return server.http.post("/v1/datasets", content=content).raise_for_status().json()["id"]


def test_the_example_is_the_wine_file(server):
    assert server.http.get("/ui/example.csv").text == (EXAMPLES / "wine.csv").read_text()


@pytest.mark.parametrize("preset", PRESETS)
def test_the_suggested_steps_fit_what_the_preset_does(server, customers, preset):
    reading = server.http.post(
        f"/ui/datasets/{customers}/reading?preset={preset}", json={"target": "outcome"}
    )
    asked = {"target": "outcome", "preset": preset}
    reasons = server.http.get(f"/v1/datasets/{customers}/spec", params=asked).json()["reasons"]
    assert reasons["city"] in words(reading.json()["html"])
    name = unique()
    from_page = fit(server, name, dataset=customers, target="outcome", steps=reading.json()["steps"])
    left_to_it = fit(server, name, dataset=customers, **asked)
    assert from_page["fingerprint"] == left_to_it["fingerprint"]
    assert page(server, f"/featurizers/{name}@1").count('"Training values of') == len(left_to_it["inputs"])
    (heatmap,) = charts(page(server, f"/featurizers/{name}@1/heatmap"))
    assert [label for _, label in heatmap["ticks"]] == ["leaves", "pauses", "stays"]


def test_edges_are_drawn_on_a_histogram_only_in_its_own_units(server):
    name, rows = unique(), [{"a": value, "b": value} for value in (0.5, 8.5, None)]
    steps = [{"kind": "impute"}, {"kind": "standardize", "columns": ["b"]}, {"kind": "bin_width", "bins": 2}]
    fit(server, name, rows=rows, steps=steps)
    a, b, bins_of_b = charts(page(server, f"/featurizers/{name}@1"))
    assert (a["cutPoints"], b["cutPoints"], bins_of_b["kind"]) == ([4.5], [], "bars")


def test_features_name_their_inputs(server):
    name, rows = unique(), [{"a": at, "b": at % 3 + 1, "flat": 1} for at in range(9)]
    steps = [{"kind": "expression", "features": {"ratio": "a / b"}}, {"kind": "select_variance"}]
    fit(server, name, rows=rows, steps=[{"kind": "passthrough"}, *steps])
    text = words(page(server, f"/featurizers/{name}@1"))
    assert "ratio a, b" in text and "No feature depends on flat." in text


def test_close_edges_and_many_levels_are_written_truly(server):
    name, rows = unique(), [{"year": 2000 + at % 5, "code": f"c{at % 300}"} for at in range(600)]
    steps = [{"kind": "bin_edges", "columns": ["year"], "edges": [2000.5, 2001.5, 2002.5]}]
    dataset = fit(server, name, rows=rows, steps=steps)["dataset"]
    text = words(page(server, f"/featurizers/{name}@1"))
    assert "edges 2000.5, 2001.5, 2002.5" in text and "2,002" not in text
    assert re.search(
        r"300 levels: c\d+, c\d+, c\d+ and 297 more", words(page(server, f"/datasets/{dataset}"))
    )


def test_every_feature_of_a_class_can_be_reached(server):
    name, label = unique(), "a/b & <c>"
    own = " ".join(f"w{number:03}" for number in range(120))
    rows = [{"t": f"{own} {own} other", "y": label}, {"t": f"{own} " + "other " * 999, "y": f"{label} too"}]
    rows.append({"t": " ".join(f"x{number}" for number in range(900)), "y": "z"})
    steps = [{"kind": "bag_of_words", "columns": ["t"]}, {"kind": "fmax"}]
    fit(server, name, rows=rows, steps=steps, target="y")
    learned = server.http.get(f"/v1/featurizers/{name}@1/parameters").json()["steps"][1]["classes"][label]
    text = page(server, f"/featurizers/{name}@1")
    assert "divided by its mean F-measure over the classes in which it occurs" in words(text)
    link, seen = html.unescape(re.search(r'href="/ui([^"]*/class\?[^"]*)"', text)[1]), []
    for number in (1, 2, 3):
        seen += re.findall('class="name">(.*?)<', server.http.get(f"/ui{link}&feature_page={number}").text)
    assert len(seen) > 100 and sorted(seen) == sorted(each["feature"] for each in learned)


def test_a_preview_fits_rows_from_all_over_a_sorted_file(server):
    content = "x,y\n" + "".join(f"{at},{'low' if at < 4000 else 'high'}\n" for at in range(6000))
    dataset = server.http.post("/v1/datasets", content=content).json()["id"]
    spec = "target: y\nsteps: [{kind: bin_mdlp, encode: one_hot}]"
    reply = server.http.post(f"/ui/datasets/{dataset}/preview", content=spec).json()
    assert "2 features from a fit on 2,000 of the 6,000 rows" in words(reply["html"])
    assert "x=0 1 1 1 1 1 x=1 0 0 0 0 0" in words(reply["html"])


@pytest.mark.parametrize(
    ("folds", "tied"),
    [([0.9, 0.8, 0.7, 0.8], True), ([0.8, 0.9, 0.6, 0.8], True), ([0.8, 0.71, 0.6, 0.69], False)],
)
def test_a_lead_within_the_noise_of_the_folds_is_a_tie(folds, tied):
    best, other = (
        {"macro_f1": sum(each) / 4, "fold_macro_f1": each} for each in ([0.9, 0.8, 0.7, 0.8], folds)
    )
    assert is_tied(best, other) is tied


def test_30000_features_are_paged_and_searched(server):
    name, terms = unique(), [f"w{number:05}" for number in range(30_000)]
    steps = [{"kind": "tfidf", "columns": ["t"]}]
    rows = [{"t": " ".join(terms[start::10])} for start in range(10)]
    for training in (rows, rows + rows[:5]):
        fit(server, name, rows=training, steps=steps)
    for path in (f"/featurizers/{name}@2", f"/featurizers/{name}@2/diff"):
        first = page(server, path)
        assert len(first) < 100_000
        assert "1–100 of 30,000" in first and ">t:w00099<" in first and ">t:w29999<" not in first
        assert ">t:w29999<" in page(server, path, feature_page="9999")
        assert "1–10 of 10" in page(server, path, feature="W1234", feature_page="x")
        assert "No features match “<b>”" in words(page(server, path, feature="<b>"))


def test_a_version_outlives_its_dataset_and_takes_other_rows(server):
    name, rows = unique(), [{"x": 0.5}, {"x": 2.0}, {"x": 6.5}]
    server.http.delete(f"/v1/datasets/{fit(server, name, rows=rows)['dataset']}").raise_for_status()
    assert "dataset is not on this service" in page(server, f"/featurizers/{name}@1/heatmap")
    (heatmap,) = charts(server.http.post(f"/ui/featurizers/{name}@1/heatmap", json=rows).text)
    assert (heatmap["rows"], heatmap["shades"]) == (["x"], [[0, 0.2, 1]])
    assert "Nothing to compare with" in page(server, f"/featurizers/{name}@1/diff")


def test_two_versions_side_by_side(server):
    name = unique()
    for top in (8.5, 8.5, 9.5):
        fit(server, name, rows=[{"<x>": 0.5}, {"<x>": top}], steps=[{"kind": "bin_width", "bins": 2}])
    assert "identical" in page(server, f"/featurizers/{name}@2/diff")
    text = page(server, f"/featurizers/{name}@3/diff", against=f"{name}@1")
    assert "Same name, another meaning <x>" in words(text) and "bin_width: <x> edges 4.5 5" in words(text)
    assert "<x>" not in text


@pytest.mark.parametrize("target", ["outcome", "height"])
def test_an_evaluation_shows_its_measures_matrices_and_failures(server, customers, target):
    candidates = {
        "<good>": {"steps": [{"kind": "standardize", "columns": ["visits"]}]},
        "broken": {"steps": [{"kind": "standardize", "columns": ["city"]}]},
    }
    asked = {"dataset": customers, "target": target, "candidates": candidates, "folds": 2}
    evaluation = server.http.post("/v1/evaluations", json=asked).raise_for_status().json()
    good, text = evaluation["results"][0], page(server, f"/evaluations/{evaluation['id']}")
    assert evaluation["id"] in page(server, "/evaluations")
    assert "is a category column" in text and "<good>" not in text
    if target == "outcome":
        assert f"{good['macro_f1']:.3f}" in text
        assert [each["values"] for each in charts(text)] == [good["confusion"]["matrix"]]
    else:
        assert f"{good['rmse']:.4g}" in text and not charts(text)


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/featurizers/nobody@1", 404, "no featurizer named 'nobody'"),
        ("/featurizers/nobody", 404, "no featurizer named 'nobody'"),
        ("/featurizers/<b>@1/drift", 422, "'<b>' is not a valid featurizer name"),
        ("/featurizers/a%00b", 422, "is not a valid featurizer name"),
        ("/datasets/1", 404, "no dataset"),
        ("/evaluations/1", 404, "no evaluation"),
        ("/static/..%2fassets.py", 404, "no such page"),
    ],
)
def test_a_refusal_is_a_page(server, path, status, said):
    assert said in words(page(server, path, status))


def test_plotly_comes_from_its_wheel_and_is_fetched_once(server):
    reply = server.http.get("/ui/static/plotly.js")
    assert "plotly.js v" in reply.text[:1000]
    assert (
        server.http.get("/ui/static/plotly.js", headers={"if-none-match": reply.headers["etag"]}).status_code
        == 304
    )


def test_only_this_releases_scripts_are_kept_for_good(server):
    script = re.search('src="(.*?main.js)"', page(server, "/jobs"))[1]
    assert "immutable" in server.http.get(script).headers["cache-control"]
    assert "no-cache" in server.http.get("/ui/static-other/main.js").headers["cache-control"]


def test_an_imported_version_is_refitted_from_a_preset(server, customers):
    name, table = unique(), pd.DataFrame({"height": [150.0, 190.0]})
    imported = featurizers.from_sklearn(StandardScaler().fit(table), table)
    imported.save(file := server.folder / name)
    server.http.post(f"/v1/featurizers/{name}/import", content=file.read_bytes()).raise_for_status()
    assert "Imported from scikit-learn" in words(page(server, f"/featurizers/{name}@1"))
    assert "starts from a preset" in page(server, "/datasets", **{"from": f"{name}@1"})
    editor = html.unescape(page(server, f"/datasets/{customers}", **{"from": f"{name}@1"}))
    assert f'"name":"{name}","spec":{{"preset":"linear"}}' in editor
