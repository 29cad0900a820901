"""Calls to the service that many tests make."""

from tests.support.server import unique, wait_for

ROWS = [
    {"age": 20, "city": "Oslo", "label": "low"},
    {"age": 30, "city": "Rome", "label": "low"},
    {"age": 40, "city": "Oslo", "label": "high"},
    {"age": 60, "city": "Rome", "label": "high"},
]
STEPS = [{"kind": "min_max", "columns": ["age"]}, {"kind": "one_hot", "columns": ["city"]}]
SPEC = {"rows": ROWS, "target": "label", "steps": STEPS}
ASYNC = {"Prefer": "respond-async"}


def answered(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def refused(reply, status, code):
    problem = answered(reply, status)
    assert reply.headers["content-type"] == "application/problem+json"
    assert (problem["code"], problem["status"]) == (code, status), problem
    return problem


def fit(http, name=None, **spec):
    """A version's document. With no spec: `age` scaled from 20..60 to 0..1, and `city` one-hot."""
    return answered(http.post(f"/v1/featurizers/{name or unique()}/fit", json=spec or SPEC), 201)


def address(version):
    return f"/v1/featurizers/{version['featurizer']}@{version['version']}"


def job_when(http, job_id, *statuses):
    def reached():
        job = answered(http.get(f"/v1/jobs/{job_id}"))
        return job if job["status"] in statuses else None

    return wait_for(reached)


def every_item(http, path, limit=1000):
    items, cursor = [], ""
    while cursor is not None:
        page = answered(http.get(path, params={"limit": limit, "cursor": cursor}))
        assert len(page["items"]) <= limit
        items, cursor = items + page["items"], page["next"]
    return items
