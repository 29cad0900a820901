"""A refit is the same in the library, the service and the command line."""

import pandas as pd
import pyarrow as pa
import pytest
from featurizers_server.cli import app
from typer.testing import CliRunner

import featurizers
from tests.support.calls import address, answered
from tests.support.server import unique
from tests.support.tables import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::featurizers.FeaturizerWarning")

OLD = "x1,zip,note,label\n1,02139,a,1.5\n3,10001,b,2.5\n-999,10001,c,3.5\n"
NEW = "x1,x2,zip,label\n0,1,10001,1\n10,2,60601,2\n-999,3,60601,3\n"
STEPS = [{"kind": "min_max", "columns": ["x*"]}, {"kind": "one_hot", "columns": ["zip"]}]
MIXED = "paid,day,rent,share\nyes,13/01/2025,$1200,5%\nno,02/03/2025,$900,7%\nno,04/05/2025,n.d.,9%\n"


@pytest.fixture(scope="module")
def old():
    options = {"ignore": ["note"], "missing": [-999], "task": "regression", "description": "first"}
    return featurizers.fit(OLD.encode(), STEPS, "label", **options)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (EXAMPLES / "customers.csv", {"target": "outcome"}),
        (pd.read_csv(EXAMPLES / "wine.csv"), {"target": "cultivar", "steps": [{"kind": "bin_mdlp"}]}),
        (MIXED.encode(), {"missing": {"rent": ["n.d."]}}),
        ([{"v": [1.0, 2.0]}, {"v": [3.0, 5.0]}], {"steps": [{"kind": "standardize"}], "seed": 3}),
    ],
)
def test_the_same_data_keeps_the_fingerprint(data, options):
    first = featurizers.fit(data, **options)
    assert first.refit(data).fingerprint == first.fingerprint


def test_globs_match_anew_and_columns_keep_their_types_and_markers(old):
    new = old.refit(NEW.encode())
    assert new.feature_names == ["x1", "x2", "zip=10001", "zip=60601"]
    rows = [{"x1": 5, "x2": 2, "zip": 60601}, {"x1": -999, "x2": 3, "zip": 10001}]
    assert str(new.transform(rows).tolist()) == "[[0.5, 0.5, 0.0, 1.0], [nan, 1.0, 1.0, 0.0]]"
    assert (new.spec["description"], new.spec["ignore"]) == ("first", [])


def test_rows_may_come_from_a_stream(old):
    rows = [{"x1": x, "zip": "02139", "label": x} for x in (1, 2)]
    assert old.refit(row for row in rows).fingerprint == old.refit(rows).fingerprint
    assert old.refit(pa.Table.from_pylist(rows).to_reader()).fingerprint == old.refit(rows).fingerprint


def test_an_unknown_override_is_refused(old):
    with pytest.raises(featurizers.FeaturizerError, match="Unknown key 'sead'"):
        old.refit(NEW.encode(), sead=1)


@pytest.mark.parametrize(
    "overrides", [{}, {"seed": 7, "missing": ["0"]}, {"target": "x2"}, {"types": {"x2": "boolean"}}]
)
def test_the_route_agrees(server, old, overrides):
    data = NEW.replace(",2,", ",0,").replace(",3,", ",0,") if "types" in overrides else NEW
    name, http = unique(), server.http
    answered(http.post(f"/v1/featurizers/{name}/import", content=old.to_bytes()), 201)
    dataset = answered(http.post("/v1/datasets", content=data), 201)["id"]
    spec = {"from": f"{name}@1", "dataset": dataset, **overrides}
    remote = answered(http.post(f"/v1/featurizers/{name}/fit", json=spec), 201)

    local = old.refit(data.encode(), **overrides)
    assert (local.fingerprint, local.spec) == (remote["fingerprint"], remote["spec"] | {"dataset": None})
    downloaded = featurizers.load(http.get(f"{address(remote)}/artifact").content)
    assert downloaded.refit(data.encode()).spec["dataset"] is None


def test_the_command_line_agrees(old, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old.save("old.safetensors")
    (tmp_path / "new.csv").write_text(NEW)
    result = CliRunner().invoke(
        app, ["fit", "new.csv", "--from", "old.safetensors", "-o", "new", "--seed", "7"]
    )
    assert result.exit_code == 0, result.output
    assert featurizers.load("new").fingerprint == old.refit("new.csv", seed=7).fingerprint
