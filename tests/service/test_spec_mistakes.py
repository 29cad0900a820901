"""Slips in a typed spec or a saved file that must not pass for something else."""

import pytest

import featurizers
from tests.support.server import unique

ROWS = b"x,y\n1,a\n2,b\n4,a\n8,b\n"
AMOUNTS = b"amount;kind\n1.100;a\n2.250;b\n3.500;a\n"


def fit(server, spec, rows=ROWS):
    return server.http.post(f"/v1/featurizers/{unique()}/fit", files={"file": rows, "spec": (None, spec)})


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("steps:\n- kind: bin_width\n  bins: 2\n  bins: 3\n", "Line 4: The key 'bins' is given twice"),
        ("steps:\n- kind: impute\n  kind: standardize\n", "'kind' is given twice"),
        ("target: y\n'target': x\n", "'target' is given twice"),
        ('{"steps": [{"kind": "bin_width", "bins": 2, "bins": 3}]}', "'bins' is given twice"),
        ("target: y\nsteps:\n# - kind: impute\n", "Line 2: `steps:` is empty"),
        ("steps:\n- kind: impute\n  columns:\n", "`columns:` is empty"),
    ],
)
def test_a_repeated_or_empty_key_is_refused(server, spec, said):
    reply = fit(server, spec)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_spec")
    assert said in reply.json()["detail"]


def test_a_merged_key_may_be_overridden_and_null_still_means_left_out(server):
    merged = """
steps:
- &first {kind: bin_width, columns: [x], bins: 4}
- &second {<<: *first, bins: 3}
- {<<: *second, bins: 2}
"""
    assert [step["bins"] for step in fit(server, merged).json()["spec"]["steps"]] == [4, 3, 2]
    for spec in ("steps: null", '{"steps": null}'):
        assert fit(server, spec).json()["features"] == ["x", "y=a", "y=b"]


def test_a_column_of_ambiguous_numbers_is_not_left_out_as_empty(server, tmp_path):
    assert "'1.100' may be 1.1 or 1100" in fit(server, "", AMOUNTS).json()["detail"]
    assert fit(server, "decimal: ','", AMOUNTS).json()["features"] == ["amount", "kind=a", "kind=b"]
    assert fit(server, "ignore: [amount]", AMOUNTS).json()["features"] == ["kind=a", "kind=b"]
    (tmp_path / "amounts.csv").write_bytes(AMOUNTS)
    with pytest.raises(featurizers.FeaturizerError, match="Set `decimal`"):
        featurizers.fit(tmp_path / "amounts.csv")


def test_a_from_candidate_is_written_out_with_the_evaluated_dataset(server):
    old = fit(server, "target: y").json()
    dataset = server.http.post("/v1/datasets", content=ROWS + b"9,a\n7,b\n").json()["id"]
    candidates = {"old": {"from": f"{old['featurizer']}@1"}}
    asked = {"dataset": dataset, "target": "y", "candidates": candidates, "folds": 2}
    written = server.http.post("/v1/evaluations", json=asked).json()["request"]["candidates"]["old"]
    made = server.http.post(f"/v1/featurizers/{unique()}/fit", json=written).json()
    assert (made["dataset"], made["rows"]) == (dataset, 6)
