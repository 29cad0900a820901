"""The example for Node, in onnxruntime-node. `.ci/runtimes` installs it, sets NODE_PATH and runs these."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import featurizers
from tests.export.cases import CASES, every_primitive
from tests.support.programs import unavailable
from tests.support.runtimes import OnnxRuntime, assert_exported
from tests.support.tables import EXAMPLES, customers


@pytest.fixture(scope="module", autouse=True)
def _installed():
    found = ["node", "-e", "require.resolve('onnxruntime-node')"]
    if (
        shutil.which("node") is None
        or subprocess.run(found, capture_output=True, cwd=EXAMPLES / "node").returncode
    ):
        unavailable("the example needs Node, and onnxruntime-node in NODE_PATH")


def featurize(featurizer, rows_file, folder):
    (model := folder / "model.onnx").write_bytes(featurizer.to_onnx())
    command = ["node", EXAMPLES / "node/featurize.js", model, rows_file]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)


class Node:
    def __init__(self, folder):
        self._folder = folder

    def transform(self, featurizer, rows):
        columns = {}
        for each in featurizer.inputs:
            cells = OnnxRuntime.tensor(each, rows)  # in which dates are seconds
            columns[each["name"]] = (
                cells if cells.dtype == object else np.where(np.isfinite(cells), cells, None)
            ).tolist()
        records = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        (file := self._folder / "rows.json").write_text(json.dumps(records))
        ran = featurize(featurizer, file, self._folder)
        assert ran.returncode == 0, ran.stderr
        return np.array(json.loads(ran.stdout), dtype=np.float64)


def test_the_example_of_the_docs(tmp_path):
    featurizer = featurizers.fit(EXAMPLES / "wine.csv", [{"kind": "standardize"}], target="cultivar")
    ran = featurize(featurizer, file := EXAMPLES / "rows.json", tmp_path)
    assert json.loads(ran.stdout) == featurizer.transform(json.loads(file.read_text())["rows"]).tolist()


def test_a_pipeline_with_every_primitive(tmp_path):
    assert_exported(Node(tmp_path), *every_primitive())


@pytest.mark.parametrize("name", ["odd_column_names", "odd_levels_in_any_case", "functions_of_one_number"])
def test_a_hard_case(tmp_path, name):
    assert_exported(Node(tmp_path), *CASES[name]())


@pytest.mark.parametrize(
    ("row", "message"), [({"joined": "2024-01-01"}, "takes numbers"), ({}, "has no column")]
)
def test_a_row_that_is_not_typed_is_refused(tmp_path, row, message):
    (file := tmp_path / "rows.json").write_text(json.dumps([row]))
    ran = featurize(featurizers.fit(customers(), [{"kind": "datetime_parts"}]), file, tmp_path)
    assert ran.returncode and message in ran.stderr
