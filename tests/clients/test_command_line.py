"""The commands that work on data and versions. What they write is read back by other libraries."""

import contextlib
import io
import json
import os
import pty
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from featurizers_server.cli import app
from typer.testing import CliRunner

import featurizers
from featurizers.steps import kind_names
from featurizers.versions.runtime import Runtime
from tests.support.server import COMMAND, free_port, unique
from tests.support.tables import EXAMPLES, assert_same_bits

WINE = EXAMPLES / "wine.csv"
STEPS = [{"kind": "standardize", "columns": ["alcohol", "proline"]}]


@pytest.fixture(autouse=True)
def local(tmp_path, monkeypatch):
    """Works in a folder that has wine.csv, spec.yaml and what they fit to, v.safetensors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEATURIZERS_URL", f"http://127.0.0.1:{free_port()}")  # where nothing listens
    Path("wine.csv").write_bytes(WINE.read_bytes())
    Path("spec.yaml").write_text(
        "target: cultivar\nsteps:\n- {kind: standardize, columns: [alcohol, proline]}"
    )
    featurizer = featurizers.fit(WINE, STEPS, "cultivar")
    featurizer.save("v.safetensors")
    return featurizer


def run(line, status=0, **options):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def as_json(line):
    return json.loads(run(f"{line} --json").stdout)


def test_fit_without_a_server_and_again_from_the_shown_spec(local):
    assert as_json("fit wine.csv -s spec.yaml -o a.safetensors")["fingerprint"] == local.fingerprint
    Path("shown.yaml").write_text(run("show a.safetensors spec").stdout)
    assert "2 inputs, 2 features" in run("fit - -s shown.yaml -o b", input=WINE.read_bytes()).stdout
    assert featurizers.load("b").fingerprint == local.fingerprint


def test_flags_override_the_spec_and_settle_the_reading():
    Path("odd.csv").write_text("zip;rent;id\n2139;1,234;1\n1001;-999;2\n1001;2,468;3\n")
    run("fit odd.csv -o v --types zip:category --missing -999 --decimal , --ignore id")
    document = as_json("show v")
    assert [(each["name"], each["type"]) for each in document["inputs"]] == [
        ("zip", "category"),
        ("rent", "number"),
    ]
    assert as_json("show v parameters")["steps"][0]["columns"]["rent"]["value"] == pytest.approx(1.851)
    assert as_json("show v schema") == document["input_schema"]


READERS = {
    "csv": lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
    "parquet": pd.read_parquet,
    "arrow": lambda path: pa.ipc.open_stream(path).read_pandas(),
    "json": lambda path: pd.DataFrame(json.loads(Path(path).read_text())["data"]),
}


@pytest.mark.parametrize("suffix", READERS)
def test_transform_writes_the_librarys_bits(local, suffix):
    run(f"transform v.safetensors wine.csv -o out.{suffix}")
    assert_same_bits(READERS[suffix](f"out.{suffix}"), local.transform(WINE))


def test_transform_in_a_pipe_keeps_warnings_out_of_the_data():
    result = run(
        "transform v.safetensors - --carry id --invalid missing", input="id,proline,alcohol\n007,?,x\n"
    )
    assert result.stdout == "id,alcohol,proline\n007,,\n"
    assert "Warning (invalid_value)" in result.stderr


def test_a_folder_of_parquet_files_is_fitted_and_transformed_in_order():
    values = np.random.default_rng(0).normal(size=150_000)
    Path("parts").mkdir()
    for index, part in enumerate(np.split(values, 3)):
        pq.write_table(pa.table({"x": part}), f"parts/{index}.parquet")
    run("fit parts -o big.safetensors")
    run("transform big.safetensors parts -o out.parquet")
    np.testing.assert_allclose(
        pd.read_parquet("out.parquet")["x"], (values - values.mean()) / values.std(), atol=1e-12
    )


def test_a_late_error_leaves_the_old_output_and_nothing_else():
    Path("late.csv").write_text("alcohol,proline\n" + "13,700\n" * 150_000 + "13,much\n")
    Path("out.csv").write_text("old")
    before = set(Path().iterdir())
    assert "row 150000" in run("transform v.safetensors late.csv -o out.csv", 1).stderr
    run("fit late.csv -s spec.yaml -o out.csv", 1)
    assert (set(Path().iterdir()), Path("out.csv").read_text()) == (before, "old")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_output_even_if_a_library_swallows_its_exception(monkeypatch, number):
    stream = Runtime.stream

    def signalled(*arguments):
        with contextlib.suppress(SystemExit):
            signal.getsignal(number)(number, None)
        return stream(*arguments)

    monkeypatch.setattr(Runtime, "stream", signalled)
    before = set(Path().iterdir())
    run("transform v.safetensors wine.csv -o out.csv", 128 + number)
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit wine.csv", "Give --name"),
        ("fit wine.csv -o a --from wine@1", "Give --name"),
        ("fit nothing.csv -o a", "nothing.csv: No such file"),
        ("fit wine.csv -o a -t cultivr", "Did you mean 'cultivar'"),
        ("fit wine.csv -o a -s wine.csv", "must hold a spec"),
        ("fit wine.csv -o no/a", "folder that exists"),
        ("transform v.safetensors wine.csv -o wine.csv", "would change the input"),
        ("transform v.safetensors wine.csv -o out.xlsx", "give --format"),
        ("transform v.safetensors wine.csv --sparse", "no sparse form"),
        ("transform wine.csv wine.csv", "Error (invalid_artifact)"),
        ("evaluate wine.csv", "--target"),
        ("steps standardise", "Did you mean 'standardize'"),
        ("list --url localhost", "must start with http"),
        ("list --url http://localhost:port", "is not a valid URL"),
        ("list", "Is the service running"),
    ],
)
def test_errors_are_one_message(line, message):
    result = run(line, 1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert message in result.stderr


def test_names_from_a_file_are_not_markup_or_escape_codes():
    featurizers.fit({"[bold]a\x1b[2J": [1, 2]}, [{"kind": "passthrough"}]).save("odd.safetensors")
    shown = run("show odd.safetensors").stdout
    assert "[bold]a\\x1b[2J" in shown and "\x1b" not in shown


def test_steps_here_are_the_servers(server):
    assert as_json("steps") == as_json(f"steps --url {server.url}")
    assert {line.split()[0] for line in run("steps").stdout.splitlines()[2:]} == set(kind_names())
    assert "one_hot" in run("steps bin_quantile").stdout


def test_evaluate_here_and_on_the_server(server):
    line = "evaluate wine.csv -s spec.yaml -m gaussian_nb,tree --folds 3"
    here = as_json(line)["results"]
    assert [(each["candidate"], each["model"]) for each in here] == [
        ("spec", "gaussian_nb"),
        ("spec", "tree"),
    ]
    assert as_json(f"{line} --url {server.url}")["results"] == here
    assert f"{here[0]['accuracy']:.4g}" in run(line).stdout
    Path("bad.json").write_text('[{"kind": "one_hot"}]')
    assert "bad with logistic failed" in run("evaluate wine.csv -t cultivar -s bad.json --folds 2", 1).stdout


def test_a_versions_life_on_the_server(server, local, monkeypatch):
    monkeypatch.setenv("FEATURIZERS_URL", server.url)
    name = unique()
    assert run(f"fit wine.csv -n {name} -s spec.yaml").stdout.startswith(f"Fitted {name}@1 on 178 rows")
    assert (
        as_json(f"fit wine.csv -n {name} --from {name}@1 -o 2.safetensors")["fingerprint"]
        == local.fingerprint
    )
    assert as_json(f"import {name} 2.safetensors")["version"] == 3
    run(f"alias set {name} live 1")
    assert "alias_conflict" in run(f"alias set {name} live 3 --expect 2", 1).stderr
    assert run(f"alias set {name} live 3 --expect 1").stdout == f"{name}@live is version 3 (was 1)\n"
    assert as_json(f"alias rollback {name} live --expect 3")["version"] == 1
    assert "rollback" in run(f"alias history {name} live").stdout
    assert [each["version"] for each in as_json(f"list {name}")] == [1, 2, 3]
    assert "live=1" in run("list").stdout and "live" in run(f"list {name}").stdout
    assert f"Version: {name}@1\nAliases: live\n" in run(f"show {name}@live").stdout
    assert featurizers.load(as_json(f"export {name}@live")["file"]).fingerprint == local.fingerprint
    written = io.StringIO(run(f"transform {name}@live wine.csv").stdout)
    assert_same_bits(READERS["csv"](written), local.transform(WINE))
    run(f"alias delete {name} live")
    assert as_json(f"alias list {name}") == []


def test_the_real_command_draws_progress_on_a_terminal_and_keeps_its_output_clean(local):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "transform", "v.safetensors", "wine.csv"]
    with open("out.csv", "wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    drawn = b""
    with contextlib.suppress(OSError):  # how Linux says that the other end has closed
        while piece := os.read(screen, 4096):
            drawn += piece
    os.close(screen)
    assert (process.wait(), b"178 rows" in drawn) == (0, True)
    assert_same_bits(READERS["csv"]("out.csv"), local.transform(WINE))
