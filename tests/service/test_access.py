"""Keys, scopes and the guards of a keyless service; metrics and logs."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.routing import APIRoute, iter_route_contexts
from featurizers_server.api import Needs
from featurizers_server.server.application import create_routes
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import ROWS, SPEC, address, answered, fit, refused
from tests.support.server import Server

SCOPES = ["transform", "read", "write"]
PROBES = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
# They hold no data, so any key will do.
ANY_KEY = {"/openapi.json", "/docs", "/docs/oauth2-redirect", "/docs/assets"}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """Two serving processes. `keys` has a key of each scope, and `http` sends the write key."""
    with Server(
        tmp_path_factory.mktemp("keyed"), "--workers", 2, env={"FEATURIZERS_API_KEY": "from-env"}
    ) as server:
        server.keys = {"write": "from-env"}
        for scope in SCOPES[:2]:
            (server.keys[scope],) = server.run(
                "keys", "create", f"{scope}-key", "--scope", scope
            ).stdout.splitlines()
        server.http.headers.update(bearer("from-env"))
        with httpx.Client(
            base_url=server.url, trust_env=False, timeout=60, headers={"connection": "close"}
        ) as anonymous:
            server.anonymous = anonymous
            yield server


def route_table():
    for route in iter_route_contexts(create_routes().routes):
        needs = [each.dependency for each in getattr(route, "dependencies", None) or ()]
        scopes = [each.scope for each in needs if isinstance(each, Needs)]
        for method in getattr(route, "methods", None) or ["GET"]:
            yield (
                method,
                route.path,
                max(scopes, key=SCOPES.index, default=None),
                isinstance(route.original_route, APIRoute),
            )


def test_every_route_refuses_a_missing_or_weak_key(keyed):
    table = list(route_table())
    assert len(table) > 30
    for method, template, scope, is_api in table:
        path = re.sub(r"\{[^}]+\}", "x", template)

        def status(headers, method=method, path=path):
            return keyed.anonymous.request(method, path, headers=headers).status_code

        if template in PROBES:
            assert status({}) == 200
            continue
        assert (status({}), status(bearer("wrong"))) == (401, 401), template
        assert scope or template in ANY_KEY or not is_api, f"{template} names no scope"
        if method in ("PUT", "DELETE") or template.endswith(("/fit", "/import", "/rollback", "/cancel")):
            assert scope == "write", template
        for held in SCOPES:
            too_weak = SCOPES.index(held) < SCOPES.index(scope or "transform")
            got = status(bearer(keyed.keys[held]))
            assert got == 403 if too_weak else got not in (401, 403, 500), (method, template, held, got)


def test_a_transform_key_cannot_read_a_dataset_through_a_transform(keyed):
    version, key = fit(keyed.http), bearer(keyed.keys["transform"])
    path = f"{address(version)}/transform"
    assert version["created_by"] == "FEATURIZERS_API_KEY"
    answered(keyed.anonymous.post(path, json=ROWS, headers=key))
    refused(
        keyed.anonymous.post(path, json={"dataset": version["dataset"]}, headers=key),
        403,
        "insufficient_scope",
    )


def test_a_browser_gives_the_key_as_a_password_but_not_for_another_site(keyed):
    asked = keyed.anonymous.get("/docs", headers={"user-agent": "Mozilla/5.0"})
    assert asked.headers["www-authenticate"].startswith("Basic")
    assert keyed.anonymous.get("/docs").headers["www-authenticate"].startswith("Bearer")
    assert keyed.anonymous.get("/docs", auth=("", keyed.keys["read"])).status_code == 200
    foreign = {"origin": "https://other.example"}
    refused(
        keyed.anonymous.post("/v1/datasets", auth=("", "from-env"), headers=foreign), 403, "forbidden_origin"
    )


def test_metrics_add_up_over_workers(keyed):
    version = fit(keyed.http)
    rows, key = [ROWS[0], {"age": 30, "city": "Lima"}], bearer("from-env")

    def transform(body):
        return keyed.anonymous.post(f"{address(version)}/transform", json=body, headers=key).status_code

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(transform, [rows] * 60 + [[{}]])) == [200] * 60 + [422]
    for _ in range(4):
        text = keyed.anonymous.get("/metrics", headers=key).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        ours = {
            (
                sample.name.removeprefix("featurizers_transform_"),
                sample.labels.get("status") or sample.labels.get("code"),
            ): sample.value
            for sample in samples
            if sample.labels.get("featurizer") == version["featurizer"]
        }
        assert (ours["requests_total", "200"], ours["requests_total", "422"]) == (60, 1)
        assert (ours["rows_total", None], ours["warnings_total", "unseen_category"]) == (120, 60)
        assert ours["duration_seconds_count", None] == 61
    assert any(each.value for each in samples if each.labels == {"kind": "fit", "status": "succeeded"})
    assert "/v1/featurizers/{name}/fit" in {sample.labels.get("route") for sample in samples}


def test_logs_are_json_with_the_request_id_and_no_values(keyed):
    path = f"{address(fit(keyed.http))}/transform"
    reply = keyed.http.post(
        path, json=[{"age": "a-secret", "city": "Oslo"}], headers={"x-request-id": "trace-1"}
    )
    assert "a-secret" in reply.json()["detail"]
    assert reply.headers["x-request-id"] == reply.json()["request_id"] == "trace-1"
    keyed.http.get("/healthz")  # on the same connection, so the line above has been written
    (line,) = (
        line for line in map(json.loads, keyed.logs().splitlines()) if line.get("request_id") == "trace-1"
    )
    assert (line["status"], line["path"], line["code"]) == (422, path, reply.json()["code"])
    assert not any(secret in keyed.logs() for secret in ("a-secret", *keyed.keys.values()))


def test_a_keyless_service_answers_only_its_own_pages(server):
    for host in ("localhost:1", "127.0.0.1", "[::1]:8000"):
        answered(server.http.get("/v1/featurizers", headers={"host": host, "origin": f"http://{host}"}))
    for host in ("other.example", "localhost.other.example:80", "127.0.0.1.other.example"):
        refused(server.http.get("/v1/featurizers", headers={"host": host}), 403, "forbidden_host")
        answered(server.http.get("/readyz", headers={"host": host}))
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        refused(
            server.http.post("/v1/featurizers/x/fit", json=SPEC, headers={"origin": origin}),
            403,
            "forbidden_origin",
        )


def test_the_first_key_closes_a_running_service_and_revoking_it_does_not_open_it(tmp_path):
    with Server(
        tmp_path, "--no-fit-worker", env={"FEATURIZERS_ALLOWED_HOST": "features.example,other"}
    ) as server:
        answered(server.http.get("/v1/jobs", headers={"host": "features.example:8000"}))
        key = server.run("keys", "create", "ops", "--scope", "read").stdout.strip()
        refused(server.http.get("/v1/jobs"), 401, "unauthenticated")
        answered(server.http.get("/v1/jobs", headers=bearer(key)))
        assert server.run("keys", "revoke", "ops").returncode == 0
        for headers in ({}, bearer(key)):
            refused(server.http.get("/v1/jobs", headers=headers), 401, "unauthenticated")
        listed = server.run("keys", "list").stdout
        assert re.fullmatch(r"ops +read +created \S+ +revoked \S+\n", listed)
        assert not any(key.encode() in path.read_bytes() for path in server.data_dir.glob("featurizers.db*"))
