"""Vectors through every format, and dropped rows through the training-set route."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_digits

import featurizers
from tests.support.files import arrow_stream, every_format, written
from tests.support.server import unique
from tests.support.tables import assert_same_bits

IMAGES = load_digits().data[:30] / 16
TABLE = {"pixels": IMAGES.tolist(), "ink": [row[row > 0].tolist() for row in IMAGES]}
TABLE["pixels"][3][20] = TABLE["ink"][4][1] = TABLE["pixels"][5] = TABLE["ink"][6] = None
STEPS = [
    {"kind": "smooth_series", "columns": ["pixels", "ink"]},
    {"kind": "describe", "columns": ["ink"], "stats": ["length", "mean", "p90"]},
    {"kind": "histogram", "columns": ["ink"], "bins": 4},
    {"kind": "kl_divergence", "columns": ["pixels"]},
]
FRAME = pd.DataFrame(TABLE)
AS_TEXT = FRAME.map(json.dumps, na_action="ignore")
FILES = {
    "json": written(FRAME.to_json, orient="records"),
    "csv": written(AS_TEXT.to_csv, index=False),
    "parquet": written(FRAME.to_parquet),
    "arrow": arrow_stream(
        pa.table(TABLE, pa.schema({"pixels": pa.list_(pa.float32(), 64), "ink": pa.large_list(pa.float64())}))
    ),
}


@pytest.fixture(scope="module")
def local():
    return featurizers.fit(TABLE, steps=STEPS)


def fit(server, file, **spec):
    url = f"/v1/featurizers/{unique()}"
    reply = server.http.post(f"{url}/fit", files={"file": file}, data={"spec": json.dumps(spec)})
    assert reply.status_code == 201, reply.text
    return f"{url}@1", reply.json()


@pytest.mark.parametrize("fitted_on", FILES)
def test_every_format_fits_the_same_version_and_gives_the_same_bits(server, local, fitted_on):
    url, version = fit(server, FILES[fitted_on], steps=STEPS)
    assert [(each["type"], each["length"]) for each in version["inputs"]] == [
        ("vector", 64),
        ("vector", None),
    ]
    assert version["fingerprint"] == local.fingerprint
    for file in FILES.values():
        reply = server.http.post(f"{url}/transform", content=file).json()
        assert_same_bits(np.array(reply["data"], dtype=float), local.transform(TABLE))


def test_the_other_formats_give_the_same_bits(local):
    for file in every_format(FRAME).values():
        assert_same_bits(local.transform(file), local.transform(TABLE))


def test_another_length_is_refused_only_where_it_was_fixed(server):
    url, _ = fit(server, FILES["json"], steps=STEPS)
    row = {"pixels": TABLE["pixels"][0], "ink": [0.5] * 500}
    assert server.http.post(f"{url}/transform", json=[row]).status_code == 200
    reply = server.http.post(f"{url}/transform", json=[row, row | {"pixels": [1, 2]}])
    assert reply.status_code == 422
    assert [(each["row"], each["column"]) for each in reply.json()["errors"]] == [(1, "pixels")]


def test_dropped_rows_leave_the_training_set_and_never_a_transform(server):
    file = b"x,label\n1,a\n2,b\n1000,a\n3,b\n4,a\n5,b\n"
    steps = [{"kind": "outliers", "action": "drop_training_rows"}, {"kind": "center"}]
    url, _ = fit(server, file, steps=steps, target="label")
    assert server.http.post(f"{url}/transform", content=file).json()["data"] == [
        [-2],
        [-1],
        [997],
        [0],
        [1],
        [2],
    ]
    reply = server.http.get(f"{url}/training-set", headers={"Accept": "text/csv"})
    assert pd.read_csv(io.BytesIO(reply.content)).to_dict("list") == {
        "x": [-2, -1, 0, 1, 2],
        "label": list("abbab"),
    }
