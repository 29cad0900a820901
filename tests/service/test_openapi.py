"""The OpenAPI document, and the page on the API, against the running service."""

import re
from pathlib import Path

import pytest
from featurizers_server.base.problems import STATUS_OF_CODE
from jsonschema_rs import Draft202012Validator

from featurizers.steps import kind_names
from tests.support.calls import answered
from tests.support.server import unique

ROOT = Path(__file__).parents[2]
FEATURIZERS = "/v1/featurizers"


@pytest.fixture(scope="module")
def document(server):
    return answered(server.http.get("/openapi.json"))


def check(document, schema, value):
    Draft202012Validator({**schema, "components": document["components"]}).validate(value)


def test_examples_work_as_given_and_replies_fit_their_schemas(server, document):
    name, ids = unique(), {}
    first = [
        ("/v1/datasets", "post"),
        (f"{FEATURIZERS}/{{name}}/fit", "post"),
        (f"{FEATURIZERS}/{{ref}}/transform", "post"),
        (f"{FEATURIZERS}/{{name}}/aliases/{{alias}}", "put"),
    ]
    ours = {"Datasets", "Fit and transform", "Versions", "Aliases", "Jobs", "Service"}
    reads = [
        (path, "get")
        for path, item in document["paths"].items()
        if ours & set(item.get("get", {}).get("tags", ()))
    ]
    assert len(reads) > 15
    for template, method in [*first, *reads, (f"{FEATURIZERS}/{{name}}/aliases/{{alias}}/rollback", "post")]:
        operation = document["paths"][template][method]
        values = {
            each["name"]: each["examples"]["example"]["value"]
            for each in operation.get("parameters", ())
            if "examples" in each
        }
        path = template.format(**values, id=ids.get(template.partition("/{")[0])).replace("demo", name)
        if path.endswith("/rollback"):
            answered(server.http.put(path.removesuffix("/rollback"), json={"version": 2}))
        requests = [{}] if method == "get" else []
        for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
            examples = [each["value"] for each in content.get("examples", {}).values()]
            for example in examples or ([content["example"]] if "example" in content else []):
                check(document, content["schema"], example)
                if "from" in example:
                    example = {**example, "from": example["from"].replace("demo", name)}
                body = {"content" if isinstance(example, str) else "json": example}
                requests.append({**body, "headers": {"content-type": media_type}})
        assert requests, template
        for request in requests:
            reply = server.http.request(method, path, **request)
            assert reply.is_success, (path, reply.text)
            media_type = reply.headers["content-type"].partition(";")[0]
            described = operation["responses"][str(reply.status_code)]["content"][media_type]
            if media_type == "application/json":
                check(document, described["schema"], reply.json())
                if template in ("/v1/datasets", "/v1/jobs") and method == "get":
                    ids[template] = reply.json()["items"][0]["id"]
    check(document, {"$ref": "#/components/schemas/Problem"}, server.http.get("/v1/jobs/none").json())


def test_a_step_is_one_of_the_kinds(server, document):
    items = answered(server.http.get("/v1/steps"))["items"]
    step = Draft202012Validator({"$ref": "#/components/schemas/Step", "components": document["components"]})
    assert {item["kind"] for item in items} == set(
        document["components"]["schemas"]["Step"]["discriminator"]["mapping"]
    )
    assert len(items) == len(kind_names())
    for item in items:
        step.validate(item["example"])
    assert not step.is_valid({"kind": "bin_width", "bins": "many"})


def test_every_reference_resolves(server, document):
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', server.http.get("/openapi.json").text))
    assert named <= set(document["components"]["schemas"])


def test_the_docs_page_needs_no_other_host(server):
    page = server.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    assert all(asset.startswith("/") and server.http.get(asset).status_code == 200 for asset in assets)


def test_every_error_code_is_documented_with_its_status():
    sources = "".join(
        path.read_text() for folder in ("featurizers", "app") for path in (ROOT / folder).rglob("*.py")
    )
    raised = set(re.findall(r'(?:\bcode ?= ?|Problem\(\s*)"([a-z_]+)"', sources))
    rows = re.findall(r"^\| (\d{3}) \| ([^|]+) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    documented = {code: int(status) for status, codes in rows for code in re.findall(r"`(\w+)`", codes)}
    assert raised - documented.keys() <= {"client_left"}  # only the log has it
    assert STATUS_OF_CODE.items() <= documented.items()


def test_a_reply_without_a_body_is_not_held_back(server):
    reply = server.http.head("/openapi.json", timeout=30)
    assert (reply.status_code, reply.content) == (200, b"")
