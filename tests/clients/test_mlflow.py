"""The payload forms of MLflow's page "Deploy MLflow Model as a Local Inference Server", sent to transform."""

import json

import numpy as np
import pandas as pd
import pytest

import featurizers
from tests.support.tables import assert_same_bits, customers

STANDARDIZE = [{"kind": "standardize"}]
FORMS = {
    "dataframe_split": lambda frame: {"dataframe_split": frame.to_dict(orient="split")},
    "dataframe_records": lambda frame: {"dataframe_records": frame.to_dict(orient="records")},
    "instances": lambda frame: {"instances": frame.to_dict(orient="records")},
    "inputs by name": lambda frame: {"inputs": frame.to_dict(orient="list")},
    "inputs with params": lambda frame: {"inputs": frame.to_dict(orient="list"), "params": {"top": 10}},
    "split with params": lambda frame: {"dataframe_split": frame.to_dict(orient="split"), "params": {}},
    "bare records": lambda frame: frame.to_dict(orient="records"),
}


def served(server, remote, content, content_type="application/json"):
    reply = server.http.post(
        f"/v1/featurizers/{remote.ref}/transform", content=content, headers={"Content-Type": content_type}
    )
    assert reply.status_code == 200, reply.text
    return np.array(reply.json()["data"], dtype=np.float64)


@pytest.mark.parametrize("form", FORMS)
def test_a_data_frame_as_json(server, dense_pair, form):
    local, remote = dense_pair
    frame = pd.DataFrame(customers()).assign(joined=lambda frame: frame["joined"] + "Z")
    assert_same_bits(served(server, remote, json.dumps(FORMS[form](frame))), local.transform(customers()))


def test_a_data_frame_as_csv(server, dense_pair):
    local, remote = dense_pair
    text = pd.DataFrame(customers()).to_csv()
    assert_same_bits(served(server, remote, text, "application/csv"), local.transform(customers()))


@pytest.mark.parametrize("key", ["inputs", "instances"])
def test_a_tensor_for_a_version_fitted_on_a_matrix(client, server, key):
    tensor = [[1, 2], [3, 4], [5, 6]]
    local = featurizers.fit(np.array(tensor), STANDARDIZE)
    features = served(
        server, client.import_version("tensor", local), json.dumps({key: tensor}), "application/json;"
    )
    assert_same_bits(features, local.transform(tensor))


@pytest.mark.parametrize("key", ["inputs", "instances"])
def test_bare_values_for_a_version_with_one_input(client, server, key):
    values = [1.0, 2.0, 5.0]
    local = featurizers.fit({"price": values}, STANDARDIZE)
    features = served(server, client.import_version("values", local), json.dumps({key: values}))
    assert_same_bits(features, local.transform({"price": values}))


@pytest.mark.parametrize("tensor", [[1.0, 2.0], [[1.0, 2.0]]], ids=str)
def test_unnamed_values_are_never_guessed_onto_named_columns(client, server, tensor):
    remote = client.import_version("named", featurizers.fit({"a": [1, 2], "b": [3, 5]}, STANDARDIZE))
    assert (
        server.http.post(f"/v1/featurizers/{remote.ref}/transform", json={"inputs": tensor}).status_code
        == 422
    )
