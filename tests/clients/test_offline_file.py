"""An exported file: it works with no service and no heavy library, and a bad one is refused."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import featurizers
from featurizers.client import ServiceError
from featurizers.errors import InvalidArtifact
from featurizers.versions.container import pack, unpack
from tests.support.kinds import example_pipelines
from tests.support.tables import assert_same_bits, customers

STEPS = [
    {"kind": "standardize", "columns": ["height", "visits"]},
    {"kind": "bin_quantile", "columns": ["lat"], "bins": 4},
    {"kind": "one_hot", "columns": ["city"]},
]

OFFLINE_PROGRAM = """
import json, pathlib, sys, warnings

def no_network(event, arguments):
    assert not event.startswith("socket."), event

sys.addaudithook(no_network)
import featurizers, numpy

warnings.simplefilter("ignore")
folder = pathlib.Path(sys.argv[1])
rows = json.loads((folder / "rows.json").read_text())
for path in folder.glob("*.safetensors"):
    featurizer = featurizers.load(path)
    features = featurizer.transform(rows)
    numpy.save(path.with_suffix(".npy"), features.toarray() if featurizer.sparse else features)
    heavy = {"sklearn", "pandas", "fastapi", "sqlalchemy"} & sys.modules.keys()
    assert not heavy, f"{path.stem} imported {heavy}"
"""


def test_every_kind_gives_the_services_bits_without_heavy_imports(client, server, tmp_path):
    rows = [*customers()[:30], dict.fromkeys(customers()[0])]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    served = {}
    for kind, steps in example_pipelines().items():
        remote = client.import_version("offline", featurizers.fit(customers(), steps, target="outcome"))
        remote.export(tmp_path / f"{kind}.safetensors")
        reply = server.http.post(f"/v1/featurizers/{remote.ref}/transform", json=rows).raise_for_status()
        served[kind] = np.array(reply.json()["data"], dtype=np.float64)
    subprocess.run([sys.executable, "-c", OFFLINE_PROGRAM, tmp_path], check=True, cwd=tmp_path)
    for kind, expected in served.items():
        assert_same_bits(np.load(tmp_path / f"{kind}.npy"), expected)


@pytest.fixture(scope="module")
def artifact():
    return featurizers.fit(customers(), STEPS).to_bytes()


def forged(change):
    """Changes the manifest or the tensors, and gives the file a true checksum again."""

    def forge(artifact):
        manifest, tensors = unpack(artifact)
        tensors = {name: tensor.copy() for name, tensor in tensors.items()}
        change(manifest, tensors)
        return pack(manifest, tensors)

    return forge


def with_tensor(name, change):
    return forged(lambda manifest, tensors: tensors.update({name: change(tensors[name]).copy()}))


def with_keys(*path, **values):
    def change(manifest, tensors):
        for key in path:
            manifest = manifest[key]
        manifest.update(values)

    return forged(change)


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


INVALID, TOO_NEW = "invalid_artifact", "artifact_too_new"
BAD_FILES = {
    "empty": (lambda data: b"", INVALID, "not a whole"),
    "truncated": (lambda data: data[:-10], INVALID, "not a whole"),
    "appended to": (lambda data: data + b"\n", INVALID, "not a whole"),
    "a bit flipped": (lambda data: flipped(data, len(data) - 100), INVALID, "checksum"),
    "a pickle": (lambda data: pickle.dumps({"mean": 1}), INVALID, "not a whole"),
    "a model's weights": (
        lambda data: safetensors.numpy.save({"w": np.ones(2)}),
        INVALID,
        "not a Featurizers",
    ),
    "falling edges": (with_tensor("steps.1.0.edges", lambda edges: edges[::-1]), INVALID, "edges"),
    "an edge of NaN": (with_tensor("steps.1.0.edges", lambda edges: edges * np.nan), INVALID, "edges"),
    "a short tensor": (with_tensor("steps.0.0.mean", lambda mean: mean[:1]), INVALID, "inconsistent"),
    "integer means": (with_tensor("steps.0.0.mean", lambda mean: mean.astype(int)), INVALID, "inconsistent"),
    "a wrong shape": (with_keys("steps", 0, "states", 0, "mean", shape=[1]), INVALID, "one mean a column"),
    "a changed mean": (with_tensor("steps.0.0.mean", lambda mean: mean + 0.01), "self_test_failed", "height"),
    "other features": (with_keys(features=["a"]), INVALID, "listed features"),
    "no inputs": (with_keys(inputs=[]), INVALID, "inconsistent"),
    "a newer format": (with_keys(format=2), TOO_NEW, "format 2"),
    "a newer kind": (with_keys("steps", 0, "step", kind="embed"), TOO_NEW, "'embed'"),
    "a newer revision": (with_keys("steps", 0, revision=99), TOO_NEW, "revision 99"),
    "a newer parameter": (with_keys("steps", 0, "step", ddof=1), TOO_NEW, "'ddof'"),
}


def test_forging_by_itself_changes_nothing(artifact):
    assert with_keys()(artifact) == artifact


@pytest.mark.parametrize(("spoil", "code", "words"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_by_load_and_at_import(artifact, client, spoil, code, words):
    with pytest.raises(InvalidArtifact, match=words) as local:
        featurizers.load(spoil(artifact))
    with pytest.raises(ServiceError, match=words) as remote:
        client.import_version("refused", spoil(artifact))
    assert (local.value.code, remote.value.code, remote.value.status) == (code, code, 422)
    assert "refused" not in [each["name"] for each in client.featurizers()]


def test_no_flipped_bit_or_cut_goes_unnoticed(artifact):
    for position in range(0, len(artifact), 7):
        for data in (flipped(artifact, position), artifact[:position]):
            with pytest.raises(InvalidArtifact):
                featurizers.load(data)
