"""Writes a new folder of frozen fixtures: `python -m tests.frozen.freeze NAME`.

Do so when a stored format changes or a kind is added. The folders that exist are never edited.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import featurizers
from featurizers.version import plain
from tests.support.kinds import example_pipelines
from tests.support.server import Server
from tests.support.tables import EXAMPLES, customers, dense

GERMAN = (
    "Preisliste;;;\ncode;preis;tag;klasse\n1.10;1.234,5;31.12.2025;a\n02;-999;01.02.2025;b\n1.10;7,25;;a\n"
)
WIDE = [{f"c{column}": row * column for column in range(501)} for row in range(3)]


def freeze_artifacts(folder):
    rows = [*customers()[200:206], dict.fromkeys(customers()[0])]
    recorded = {}
    for kind, steps in example_pipelines().items():
        featurizer = featurizers.fit(customers()[:120], steps=steps, target="outcome")
        featurizer.save(folder / f"{kind}.safetensors")
        features = plain(dense(featurizer.transform(rows)))
        recorded[kind] = {
            "fingerprint": featurizer.fingerprint,
            "names": featurizer.feature_names,
            "features": features,
        }
    return {"rows": rows, "kinds": recorded}


def fill_service(http):
    """Some of everything that the service stores, and the calls that read it back."""

    def post(path, **request):
        return http.post(path, **request).raise_for_status().json()

    wine = post("/v1/datasets", content=(EXAMPLES / "wine.csv").read_bytes())["id"]
    german = post("/v1/datasets?types=code:category&missing=-999", content=GERMAN.encode("cp1252"))["id"]
    wide = post("/v1/datasets", json=WIDE)["id"]
    typed = post("/v1/datasets", json=customers()[:20])["id"]
    for bins in (2, 3, 4):
        steps = [{"kind": "bin_quantile", "columns": ["proline"], "bins": bins}]
        post("/v1/featurizers/wine/fit", json={"dataset": wine, "target": "cultivar", "steps": steps})
    for number in (1, 2):
        http.put("/v1/featurizers/wine/aliases/production", json={"version": number}).raise_for_status()
    http.delete("/v1/featurizers/wine@3").raise_for_status()
    post("/v1/featurizers/prices/fit", json={"dataset": german, "target": "klasse"})
    post("/v1/featurizers/customers/fit", json={"dataset": typed, "target": "outcome"})
    asked = {
        "dataset": wine,
        "target": "cultivar",
        "candidates": {"automatic": {}},
        "models": ["gaussian_nb"],
        "folds": 2,
    }
    evaluation = post("/v1/evaluations", json=asked)["id"]
    reads = [
        *(f"/v1/datasets/{each}/rows?limit=2" for each in (wine, german, wide, typed)),
        *(f"/v1/featurizers/{ref}/training-set" for ref in ("prices@1", "customers@1")),
        *(
            f"/v1/featurizers/wine{rest}"
            for rest in ("/versions", "/aliases/production/history", "@1/parameters")
        ),
        f"/v1/datasets/{german}",
        f"/v1/evaluations/{evaluation}",
    ]
    transforms = {
        "wine@production": "proline\n500\n1000\n",
        "prices@latest": "code;preis;tag\n1.10;1.000;02.03.2025\n02;-999;\n",
    }
    calls = [{"method": "GET", "url": path} for path in reads]
    calls += [
        {"method": "POST", "url": f"/v1/featurizers/{ref}/transform", "content": body}
        for ref, body in transforms.items()
    ]
    return [
        {"request": call, "reply": http.request(**call).raise_for_status().json()} for call in calls
    ], wine


def freeze_service(folder):
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server:
        calls, wine = fill_service(server.http)
        key = server.run("keys", "create", "fixture", "--scope", "write").stdout.strip()
        server.stop()
        shutil.copytree(server.data_dir / "datasets", folder / "datasets")
        with closing(sqlite3.connect(server.data_dir / "featurizers.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "featurizers.db")])
    return {"key": key, "wine": wine, "calls": calls}


if __name__ == "__main__":
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    root = Path(__file__).parent / sys.argv[1]
    (root / "artifacts").mkdir(parents=True)
    (root / "artifacts.json").write_text(json.dumps(freeze_artifacts(root / "artifacts")) + "\n")
    (root / "service.json").write_text(json.dumps(freeze_service(root / "data")) + "\n")
