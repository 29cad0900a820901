"""Upload, fit, transform, crash, and get the same bits."""

import re

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import StandardScaler

import featurizers
from tests.support.calls import fit
from tests.support.server import EXAMPLES, Server, unique
from tests.support.tables import ROOT

TABLES = {"wine": load_wine, "cancer": load_breast_cancer}


def test_real_data_gives_the_same_bits_after_a_crash_and_after_a_refit(tmp_path):
    with Server(tmp_path) as server:
        http, before = server.http, {}
        for name, load in TABLES.items():
            frame = load(as_frame=True).frame
            dataset = http.post("/v1/datasets", content=frame.to_csv(index=False)).json()["id"]
            steps = [{"kind": "bin_mdlp", "columns": [frame.columns[0]], "keep": True}]
            steps.append({"kind": "standardize", "columns": list(frame.columns[:-1])})
            version = fit(http, name, dataset=dataset, target="target", steps=steps)
            rows = frame.drop(columns="target")
            reply = http.post(f"/v1/featurizers/{name}@1/transform", json=rows.to_dict("records"))
            scaled = [reply.json()["columns"].index(column) for column in rows.columns]
            expected = StandardScaler().fit_transform(rows)
            np.testing.assert_allclose(np.array(reply.json()["data"])[:, scaled], expected, atol=1e-12)
            before[name] = rows, reply.content, version

        server.restart()

        for name, (rows, content, version) in before.items():
            half = TABLES[name](as_frame=True).frame[::2].to_dict("records")
            refit = fit(http, name, **{"from": f"{name}@1"}, rows=half)
            assert refit["version"] == 2
            assert refit["fingerprint"] != version["fingerprint"]
            assert http.get(f"/v1/featurizers/{name}@1").json() == version
            first, latest = (
                http.post(f"/v1/featurizers/{name}@{ref}/transform", json=rows.to_dict("records"))
                for ref in (1, "latest")
            )
            assert first.content == content
            assert latest.headers["featurizer-version"] == "2"
            assert latest.json()["data"] != first.json()["data"]


def test_the_readme_shows_the_answer_that_its_calls_give():
    readme = (ROOT / "README.md").read_text()
    fields = dict(re.findall(r"-F (target|preset)=(\w+)", readme))
    featurizer = featurizers.fit(EXAMPLES / "wine.csv", **fields)
    name, value = re.search(r'"columns":\["([^"]+)".*"data":\[\[([^,]+),', readme).groups()
    assert featurizer.feature_names[0] == name
    assert featurizer.transform(EXAMPLES / "rows.json")[0, 0] == pytest.approx(float(value), rel=1e-9)


@pytest.mark.parametrize(
    "fields", [{"target": "cultivar", "preset": "linear"}, {"spec": (EXAMPLES / "spec.yaml").read_text()}]
)
def test_the_readmes_two_calls(server, fields):
    name, files = unique(), {"file": ("wine.csv", (EXAMPLES / "wine.csv").read_bytes())}
    fitted = server.http.post(f"/v1/featurizers/{name}/fit", files=files, data=fields)
    assert fitted.status_code == 201, fitted.text
    assert server.http.get(fitted.headers["location"]).json() == fitted.json()
    dataset = server.http.get(f"/v1/datasets/{fitted.json()['dataset']}").json()
    assert (dataset["name"], dataset["rows"]) == ("wine.csv", 178)

    reply = server.http.post(
        f"/v1/featurizers/{name}@1/transform", content=(EXAMPLES / "rows.json").read_bytes()
    )
    assert reply.json()["columns"] == fitted.json()["features"]
    assert np.shape(reply.json()["data"]) == (2, len(fitted.json()["features"]))
