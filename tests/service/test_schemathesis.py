"""Requests generated from our own OpenAPI document never give a server error."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.server import Server

ROWS = [{"x": 1.5, "c": "a"}, {"x": 2.5, "c": "b"}]
EXAMPLES = int(os.environ.get("FEATURIZERS_TEST_EXAMPLES", "3"))  # for each route


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its own, since these requests change whatever they reach."""
    with Server(tmp_path_factory.mktemp("fuzzed")) as running:
        yield running


def test_no_request_gives_a_500(server):
    version = server.http.post("/v1/featurizers/known/fit", json={"rows": ROWS}).json()
    known = {"ref": "known@1", "name": "known", "id": version["dataset"], "alias": "live", "version": "1"}
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    operations = [each.ok() for each in schema.get_all_operations()]
    statuses = set()
    for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(cases, st.booleans())
        def send(case, existing):
            if existing and case.path_parameters:  # random names would mostly stop at a 404
                case.path_parameters = {
                    key: known.get(key, value) for key, value in case.path_parameters.items()
                }
            reply = case.call()
            statuses.add(reply.status_code)
            assert reply.status_code < 500, case.as_curl_command()

        send()
    assert {200, 404, 422} <= statuses
