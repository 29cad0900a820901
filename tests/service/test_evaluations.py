"""Evaluations over HTTP, on a real server."""

import pytest
from featurizers_server.api.evaluations import Evaluation

import featurizers
from tests.support.server import EXAMPLES, unique, wait_for

WINE = (EXAMPLES / "wine.csv").read_bytes()
CANDIDATES = {
    "scaled": {"steps": [{"kind": "standardize"}]},
    "typo": {"steps": [{"kind": "standardize", "columns": ["alcohl"]}]},
}
REQUEST = {"target": "cultivar", "candidates": CANDIDATES, "models": ["knn", "dmnb"], "folds": 3}


def upload(server, content):
    return server.http.post("/v1/datasets", content=content).json()["id"]


@pytest.fixture(scope="module")
def wine(server):
    return upload(server, WINE)


def post(server, headers=None, **request):
    return server.http.post("/v1/evaluations", json={**REQUEST, **request}, headers=headers)


def test_the_reply_is_the_librarys_and_outlives_its_dataset(server):
    dataset = upload(server, WINE)
    created = post(server, dataset=dataset)
    assert created.status_code == 201, created.text
    reply, local = created.json(), featurizers.evaluate(EXAMPLES / "wine.csv", **REQUEST)
    assert {key: reply[key] for key in local} == local | {"id": reply["id"]}
    assert ["error" in result for result in reply["results"]] == [False, False, True, True]
    assert Evaluation.model_validate(reply).model_dump(exclude_unset=True) == reply

    assert server.http.delete(f"/v1/datasets/{dataset}").is_success
    assert server.http.get(created.headers["location"]).json() == reply
    (newest,) = server.http.get("/v1/evaluations?limit=1").json()["items"]
    assert (newest["id"], newest["dataset"], newest["candidates"]) == (reply["id"], dataset, list(CANDIDATES))


def test_a_test_dataset_is_read_with_the_training_types(server):
    training = upload(server, b"zip,label\n" + b"02139,a\n10001,b\n" * 3)
    test = upload(server, b"label,zip\nb,10001\nb,10001\na,10001\n")  # by itself, a column of numbers
    request = {"target": "label", "candidates": {"automatic": {}}, "models": ["tree"]}
    (result,) = post(server, dataset=training, test_dataset=test, **request).json()["results"]
    assert result["confusion"] == {"labels": ["a", "b"], "matrix": [[0, 1], [0, 2]]}


def test_a_version_is_a_candidate_by_its_ref_or_by_its_spec(server, wine):
    name, spec = unique(), {"dataset": wine, "target": "cultivar", **CANDIDATES["scaled"]}
    version = server.http.post(f"/v1/featurizers/{name}/fit", json=spec).json()
    candidates = {"ref": {"from": f"{name}@1"}, "spec": version["spec"], "scaled": CANDIDATES["scaled"]}
    results = post(server, dataset=wine, candidates=candidates, models=["knn"]).json()["results"]
    assert results[0]["confusion"] == results[1]["confusion"] == results[2]["confusion"]


def test_a_repeat_with_an_idempotency_key_gives_the_first_result(server, wine):
    key = {"Idempotency-Key": unique()}
    first, again = post(server, key, dataset=wine), post(server, key, dataset=wine)
    assert (again.status_code, again.json()) == (201, first.json())
    assert post(server, key, dataset=wine, seed=1).status_code == 422


def test_a_job_shows_progress_and_a_cancelled_one_stores_nothing(server, wine):
    before = server.http.get("/v1/evaluations").json()
    accepted = post(server, {"Prefer": "respond-async"}, dataset=wine, models=["forest"], folds=70)
    assert (accepted.status_code, accepted.json()["kind"]) == (202, "evaluation")
    address = accepted.headers["location"]
    job = wait_for(lambda: (job := server.http.get(address).json())["progress"] > 0 and job)
    assert job["status"] == "running" and job["stage"].endswith("of 70")
    assert server.http.post(f"{address}/cancel").json()["status"] == "cancelled"
    after = post(server, dataset=wine).json()  # it runs once the worker is free
    assert server.http.get("/v1/evaluations").json()["items"][1:] == before["items"]
    assert after["results"][0]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("changes", "status", "code", "pointer"),
    [
        ({"dataset": None}, 422, "invalid_spec", "/dataset"),
        ({"dataset": None, "rows": "a.csv"}, 422, "invalid_spec", "/rows"),
        ({"dataset": "nothing"}, 404, "dataset_not_found", None),
        ({"test_dataset": "nothing"}, 404, "dataset_not_found", None),
        ({"datset": "x"}, 422, "invalid_spec", "/datset"),
        ({"target": "cultivr"}, 422, "unknown_column", "/target"),
        ({"folds": 90}, 422, "too_few_rows", "/folds"),
        ({"models": [{"kind": "knn", "n_jobs": 9}]}, 422, "invalid_spec", "/models/0/n_jobs"),
        ({"candidates": {"a": {"steps": [{"kind": "x"}]}}}, 422, "invalid_spec", "/candidates/a/steps/0"),
        ({"candidates": {"a": {"from": 3}}}, 422, "invalid_spec", "/candidates/a/from"),
        ({"candidates": {"a": {"from": "nothing@1"}}}, 404, "featurizer_not_found", None),
    ],
)
def test_refusals(server, wine, changes, status, code, pointer):
    reply = post(server, **{"dataset": wine, **changes})
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert pointer is None or reply.json()["errors"][0]["pointer"] == pointer


def test_an_unknown_evaluation_is_not_found(server):
    reply = server.http.get("/v1/evaluations/nothing")
    assert (reply.status_code, reply.json()["code"]) == (404, "evaluation_not_found")


def test_the_openapi_example_runs(server):
    body = server.http.get("/openapi.json").json()["paths"]["/v1/evaluations"]["post"]["requestBody"]
    results = server.http.post("/v1/evaluations", json=body["content"]["application/json"]["example"]).json()[
        "results"
    ]
    assert len(results) == 4 and all("accuracy" in result for result in results)
