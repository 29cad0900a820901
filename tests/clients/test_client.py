"""The clients against a running service. The library is the measure of what they must give."""

import asyncio
import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import featurizers
from featurizers import FeaturizerWarning
from featurizers.client import AsyncClient, ServiceError
from tests.support.tables import EXAMPLES, assert_same_bits, customers

ARROW = "application/vnd.apache.arrow.stream"
STANDARDIZE = [{"kind": "standardize"}]
FORMS = {
    "records": list,
    "iterator": iter,
    "columns": lambda rows: {name: [row[name] for row in rows] for name in rows[0]},
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.Table.from_pylist,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("batch_rows", [None, 100])
def test_transform_gives_the_librarys_bits(pair, form, batch_rows):
    local, remote = pair
    features = remote.transform(FORMS[form](customers()), batch_rows=batch_rows)
    assert sparse.issparse(features) == local.sparse
    assert_same_bits(features, local.transform(customers()))


def test_a_record_a_file_and_no_rows(pair):
    local, remote = pair
    for rows in (customers()[0], EXAMPLES / "customers.csv", [], pd.DataFrame(customers()).iloc[:0]):
        assert_same_bits(remote.transform(rows), local.transform(rows))


def test_odd_cells_arrive_as_the_library_reads_them(client):
    day = datetime.date(2024, 1, 2)
    columns = {
        "x": [np.float32(0.1), decimal.Decimal("2.5"), float("inf"), pd.NA, "7"],
        "code": [2**70, "a", 1.0, day, float("nan")],
        "when": [
            day,
            pd.Timestamp("2024-01-02T03:04:05.123456789+02:00"),
            pd.NaT,
            np.datetime64("2020"),
            None,
        ],
        "unread": [object()] * 5,
    }
    steps = [
        {"kind": "passthrough", "columns": ["x"]},
        {"kind": "one_hot", "columns": ["code"]},
        {"kind": "datetime_parts", "columns": ["when"], "parts": ["hour", "epoch_seconds"]},
    ]
    frame = pd.DataFrame(columns, dtype=object)
    local = featurizers.fit(frame.drop(columns="unread"), steps, types={"code": "category"})
    remote = client.import_version("odd", local)
    for rows in (frame, frame.to_dict("records")):
        assert_same_bits(remote.transform(rows), local.transform(rows))


@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array])
def test_matrices(client, make):
    matrix = make(np.random.default_rng(0).random((20, 4)).round())
    local = featurizers.fit(matrix, [{"kind": "unit_length"}])
    assert_same_bits(client.import_version("matrix", local).transform(matrix), local.transform(matrix))


def test_a_matrix_of_another_width_is_refused(client):
    matrix = np.random.default_rng(0).random((6, 4))
    remote = client.fit("narrow", matrix[:, :3], STANDARDIZE)
    assert_same_bits(remote.transform(matrix[:, 1:]), remote.download().transform(matrix[:, 1:]))
    with pytest.raises(featurizers.FeaturizerError, match="those at fit had 3"):
        remote.transform(matrix)


def test_pandas_own_types_are_fitted_and_sent_as_the_library_reads_them(client):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3, 4], dtype="Int64"),
            "flag": pd.array([True, None, False, True], dtype="boolean"),
            "grade": pd.Categorical([1, None, 2, 2]),
            "when": pd.to_datetime(["2024-03-01 23:30", None, "2025-07-01 01:00", "2025-08-02 12:00"]),
            "half": np.array([0.1, 0.2, np.nan, 7], dtype=np.float16),
            7: np.array([0.1, 0.2, np.inf, 7], dtype=np.float32),
        },
        index=[9, 3, 3, 0],
    )
    frame["zoned"] = frame["when"].dt.tz_localize("Europe/Oslo")
    local, remote = featurizers.fit(frame), client.fit("typed", frame)
    assert remote.fingerprint == local.fingerprint
    assert_same_bits(remote.transform(frame, batch_rows=1), local.transform(frame))


def caught(transform, rows, **options):
    with pytest.warns(FeaturizerWarning) as raised:
        transform(rows, **options)
    assert {each.filename for each in raised} == {__file__}
    return {
        (each.message.notice["code"], each.message.notice["column"]): each.message.notice for each in raised
    }


def test_warnings_and_errors_count_rows_across_batches(dense_pair):
    local, remote = dense_pair
    rows = customers()
    rows[3]["city"] = rows[205]["city"] = "Atlantis"
    rows[210]["age"] = "old"
    found = caught(remote.transform, rows, invalid="missing", batch_rows=100)
    assert found == caught(local.transform, rows, invalid="missing")
    assert found["unseen_category", "city"]["rows"] == [3, 205]
    with pytest.raises(ServiceError, match="row 210: 'old'") as error:
        remote.transform(rows, batch_rows=100)
    assert (error.value.status, error.value.code, error.value.errors[0]["row"]) == (422, "invalid_value", 210)


def test_a_large_table_goes_as_arrow_in_batches_and_still_warns(client):
    sent = []
    local = featurizers.fit({"x": [0.5, 1.5]}, STANDARDIZE)
    remote = client.import_version("large", local)
    table = pd.DataFrame({"x": np.linspace(0.5, 1.5, 1_200_000), "unread": "text"})
    table.loc[7, "x"] = np.nan
    client._driver.http.event_hooks = {"request": [sent.append]}
    with pytest.warns(FeaturizerWarning, match="unexpected_missing"):
        features = remote.transform(table)
    assert_same_bits(features, local.transform(table))
    assert [each.headers[key] for each in sent for key in ("Content-Type", "Accept")] == [ARROW] * 4
    assert pa.ipc.open_stream(sent[0].content).schema.names == ["x"]


def test_a_misspelt_column_is_named(dense_pair):
    with pytest.raises(ServiceError, match="Did you mean 'cty'"):
        dense_pair[1].transform(pd.DataFrame(customers()).rename(columns={"city": "cty"}))


@pytest.mark.parametrize("form", ["records", "pandas", "folder"])
def test_fit_and_training_set_equal_the_librarys(client, pair, form, tmp_path):
    local, _ = pair
    if form == "folder":
        whole = pa.Table.from_pylist(customers())
        for start in (0, 120):
            pq.write_table(whole.slice(start, 120), tmp_path / f"{start:03}.parquet")
    remote = client.fit(
        "fitted", FORMS.get(form, lambda _: tmp_path)(customers()), local.spec["steps"], "outcome"
    )
    assert (remote.fingerprint, remote.parameters()["steps"]) == (
        local.fingerprint,
        local.parameters["steps"],
    )
    (features, labels), expected = remote.training_set(), local.training_set(customers())
    assert_same_bits(features, expected[0])
    assert labels.tolist() == expected[1].tolist()


def test_upload_reports_progress_and_keeps_types(client):
    shares = []
    frame = pd.DataFrame({"n": np.arange(70_000.0), "grade": pd.Categorical([1, 2] * 35_000), "zip": 2139})
    dataset = client.upload(frame, types={"zip": "category"}, progress=lambda share, _: shares.append(share))
    assert [column["type"] for column in dataset["columns"]] == ["number", "category", "category"]
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1
    assert client.dataset(dataset["id"])["rows"] == 70_000
    client.delete_dataset(dataset["id"])
    assert dataset["id"] not in [each["id"] for each in client.datasets()]


def test_aliases_move_and_a_pinned_version_does_not(client):
    first = client.fit("pinned", {"x": [0, 2]}, STANDARDIZE)
    client.set_alias("pinned", "production", first.version)
    pinned = client.get("pinned@production", expect=first.fingerprint)
    second = client.fit("pinned", {"x": [0, 4]}, refit=first.ref)
    client.set_alias("pinned", "production", second.version, expected_version=first.version)
    assert pinned.transform({"x": 2}).item() == pinned.download().transform({"x": 2}).item() == 1
    assert client.get("pinned@production").transform({"x": 2}).item() == 0
    for refused, code in [
        (lambda: client.get("pinned@production", expect=first.fingerprint), "fingerprint_mismatch"),
        (lambda: client.get("pinned"), "version_required"),
        (lambda: client.set_alias("pinned", "production", 1, expected_version=1), "alias_conflict"),
    ]:
        with pytest.raises(ServiceError) as error:
            refused()
        assert error.value.code == code
    client.rollback("pinned", "production", expected_version=second.version)
    assert [each["version"] for each in client.alias_history("pinned", "production")] == [1, 2, 1]
    client.delete_alias("pinned", "production")
    client.delete_version(second.ref)
    assert (client.aliases("pinned"), [each["version"] for each in client.versions("pinned")]) == ([], [1])


def test_a_repeated_fit_with_one_key_is_one_version(client):
    job = client.start_fit("once", {"x": [0, 2]}, STANDARDIZE, idempotency_key="nightly-1")
    again = client.fit("once", {"x": [0, 2]}, STANDARDIZE, idempotency_key="nightly-1")
    assert client.wait(job["id"])["version"] == again.version == len(client.versions("once")) == 1
    assert client.job(job["id"])["status"] == "succeeded"
    assert job["id"] in [each["id"] for each in client.jobs()]


def test_a_failed_fit_raises_its_problem_and_leaves_no_dataset(client):
    before = client.datasets()
    with pytest.raises(ServiceError, match="Did you mean 'x'") as error:
        client.fit("failing", {"x": [0, 2]}, [{"kind": "standardize", "columns": ["xx"]}])
    assert (error.value.status, client.datasets()) == (422, before)


def test_a_refit_reads_its_file_as_the_first_fit_did(client, tmp_path):
    path = tmp_path / 'odd "name"; 年.csv'
    path.write_text("a~b\n1~2\n3~5\n")
    first = client.fit("tilde", path, STANDARDIZE, delimiter="~")
    assert client.fit("tilde", path, refit=first.ref).feature_names == ["a", "b"]
    assert client.fit("tilde", dataset=first.document["dataset"], refit=first.ref).version == 3
    assert client.dataset(first.document["dataset"])["name"] == path.name.replace('"', "_")


def test_evaluate_equals_the_librarys(client):
    options = {"candidates": {"scaled": STANDARDIZE}, "models": ["gaussian_nb"]}
    for held_out in ({"folds": 3}, {"test": EXAMPLES / "wine.csv"}):
        remote = client.evaluate(EXAMPLES / "wine.csv", "cultivar", **options, **held_out)
        local = featurizers.evaluate(EXAMPLES / "wine.csv", "cultivar", **options, **held_out)
        assert remote["results"] == local["results"]


def test_diff_and_drift(client, dense_pair):
    _, remote = dense_pair
    older = client.import_version(
        "older", featurizers.fit(customers(), [{"kind": "one_hot", "columns": ["city"]}])
    )
    assert "age" in remote.diff(older.ref)["outputs"]["added"]
    frame = pd.DataFrame(customers())
    assert remote.drift(frame.assign(age=frame["age"] + 40))["drifted"] == ["age"]


def test_the_schema_route_gives_the_librarys_schema(dense_pair, server):
    local, remote = dense_pair
    assert (
        server.http.get(f"/v1/featurizers/{remote.ref}/schema").json()
        == remote.input_schema
        == local.input_schema
    )


def test_the_async_client_does_the_same(server, dense_pair):
    local, _ = dense_pair

    async def main():
        async with AsyncClient(server.url) as client:
            remote = await client.fit("async", EXAMPLES / "customers.csv", local.spec["steps"], "outcome")
            alone = await asyncio.gather(*(remote.transform(row) for row in customers()[:8]))
            with pytest.raises(ServiceError, match="no column"):
                await remote.transform([{}])
            with warnings.catch_warnings(action="error"), pytest.raises(FeaturizerWarning, match="unseen"):
                await remote.transform({**customers()[0], "city": "Atlantis"})
            return alone, await remote.transform(pl.DataFrame(customers())), await remote.download()

    alone, together, downloaded = asyncio.run(main())
    assert_same_bits(together, local.transform(customers()))
    assert_same_bits(np.concatenate(alone), together[:8])
    assert downloaded.fingerprint == local.fingerprint
