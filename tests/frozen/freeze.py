"""Writes a new folder of frozen fixtures: `python -m tests.frozen.freeze NAME`.

Do so when a stored format changes or a kind is added. The folders that exist are never edited.
"""

import json
import pickle
import shutil
import sqlite3
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import pandas as pd
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import featurizers
from featurizers.sklearn import FeaturizerTransformer
from featurizers.versions.version import plain
from tests.support.kinds import varied_pipelines
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.tables import EXAMPLES, customers, dense, transform_with_warnings

GERMAN = (
    "Preisliste;;;\ncode;preis;tag;klasse\n1.10;1.234,5;31.12.2025;a\n02;-999;01.02.2025;b\n1.10;7,25;;a\n"
)
WIDE = [{f"c{column}": row * column for column in range(501)} for row in range(3)]
# Options that store more, and are not a choice among a few values.
WITH_OTHER_OPTIONS = {
    "impute-by": [
        {"kind": "impute", "columns": ["income"], "by": "city"},
        {"kind": "drop", "columns": ["city"]},
    ],
    "datetime_parts-timezone": [{"kind": "datetime_parts", "timezone": "America/New_York"}],
    "spline-period": [{"kind": "spline", "columns": ["age"], "period": 24}],
    "one_hot-min_share": [{"kind": "one_hot", "columns": ["city"], "min_share": 0.25}],
}


def rows_to_transform():
    odd = {"city": "OSLO", "plan": "never seen", "review": "zzz", "age": -5, "income": 1e308, "lat": None}
    return [*customers()[200:206], customers()[206] | odd, dict.fromkeys(customers()[0])]


def answers_of(featurizer, rows):
    features, notices = transform_with_warnings(featurizer, rows)
    return {
        "fingerprint": featurizer.fingerprint,
        "names": featurizer.feature_names,
        "features": plain(features),
        "warnings": list(notices.values()),
    }


def imported():
    """Only versions from scikit-learn use some fields of the kinds' states."""
    training = pd.DataFrame(customers()[:120]).dropna(subset=["review", "city", "plan", "outcome"])
    numbers, levels = ["age", "income", "height"], ["city", "plan"]
    branches = [
        (make_pipeline(SimpleImputer(add_indicator=True), pre.MinMaxScaler(clip=True), PCA(2)), numbers),
        (make_pipeline(SimpleImputer(), pre.SplineTransformer(extrapolation="linear")), numbers),
        (make_pipeline(SimpleImputer(), pre.PolynomialFeatures(), pre.Normalizer()), numbers),
        (make_pipeline(SimpleImputer(), pre.KBinsDiscretizer(3, strategy="uniform")), numbers),
        (pre.QuantileTransformer(n_quantiles=20, output_distribution="normal"), numbers),
        (pre.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="first"), levels),
        (pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), levels),
        (pre.TargetEncoder(), levels),
        (TfidfVectorizer(ngram_range=(1, 2), max_features=20, strip_accents="unicode"), "review"),
    ]
    for at, branch in enumerate(branches):
        fitted = make_column_transformer(branch).fit(training, training["outcome"])
        featurizer = featurizers.from_sklearn(fitted, training)
        yield f"{featurizer.parameters['steps'][0]['kind']}-imported-{at}", featurizer


def freeze_artifacts(folder):
    """A version for each choice of each kind's options, unless an earlier folder has the same one."""
    rows, recorded = rows_to_transform(), {}
    earlier = {
        each["fingerprint"]
        for path in folder.parents[1].glob("*/artifacts.json")
        for each in json.loads(path.read_text())["kinds"].values()
    }
    fitted = {
        name: featurizers.fit(customers()[:120], steps=steps, target="outcome")
        for name, steps in (varied_pipelines() | WITH_OTHER_OPTIONS).items()
    }
    for name, featurizer in [*fitted.items(), *imported()]:
        if featurizer.fingerprint not in earlier:
            featurizer.save(folder / f"{name}.safetensors")
            recorded[name] = answers_of(featurizer, rows)
    return {"rows": rows, "kinds": recorded}


def freeze_pickles(folder):
    rows, training = rows_to_transform(), pd.DataFrame(customers()[:120])
    featurizer = featurizers.fit(training, target="outcome")
    transformer = FeaturizerTransformer(ignore=["review"]).fit(training, training.pop("outcome"))
    (folder / "featurizer.pickle").write_bytes(pickle.dumps(featurizer))
    (folder / "transformer.pickle").write_bytes(pickle.dumps(transformer))
    transformed = plain(dense(transformer.transform(pd.DataFrame(rows)[training.columns])))
    return {"rows": rows, "featurizer": answers_of(featurizer, rows), "transformer": transformed}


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
    http.put("/v1/featurizers/wine@2/tags/model", json={"value": "run 7"}).raise_for_status()
    guarded = {"version": 2, "require_tags": ["model"]}
    http.put("/v1/featurizers/wine/aliases/guarded", json=guarded).raise_for_status()
    reads = [
        *(f"/v1/datasets/{each}/rows?limit=2" for each in (wine, german, wide, typed)),
        *(f"/v1/featurizers/{ref}/training-set" for ref in ("prices@1", "customers@1")),
        *(
            f"/v1/featurizers/wine{rest}"
            for rest in ("/versions", "/aliases", "/aliases/production/history", "@1/parameters", "@2/tags")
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


def freeze_service(folder, postgres=None):
    """Fills a service and leaves a job queued. Keeps its datasets, and its SQLite file or PostgreSQL dump."""
    env = {"FEATURIZERS_DATABASE_URL": postgres.new_database()} if postgres else {}
    with tempfile.TemporaryDirectory() as scratch, Server(scratch, env=env) as server:
        calls, wine = fill_service(server.http)
        server.stop()
        server.flags.append("--no-fit-worker")
        server.start()
        asked = {"dataset": wine, "target": "cultivar", "steps": [{"kind": "min_max"}]}
        job = server.http.post("/v1/featurizers/queued/fit", json=asked, headers={"prefer": "respond-async"})
        key = server.run("keys", "create", "fixture", "--scope", "write").stdout.strip()
        server.stop()
        shutil.copytree(server.data_dir / "datasets", folder / "datasets")
        if postgres:
            (folder / "featurizers.sql").write_bytes(postgres.dump(server.database_url))
        else:
            with closing(sqlite3.connect(server.data_dir / "featurizers.db")) as database:
                database.execute("VACUUM INTO ?", [str(folder / "featurizers.db")])
    return {"key": key, "wine": wine, "calls": calls, "queued_job": job.raise_for_status().json()["id"]}


def write_json(path, document):
    path.write_text(json.dumps(document) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    root = Path(__file__).parent / sys.argv[1]
    (root / "artifacts").mkdir(parents=True)
    write_json(root / "artifacts.json", freeze_artifacts(root / "artifacts"))
    write_json(root / "pickles.json", freeze_pickles(root))
    write_json(root / "service.json", freeze_service(root / "data"))
    with Postgres() as running:
        write_json(root / "postgres" / "service.json", freeze_service(root / "postgres" / "data", running))
