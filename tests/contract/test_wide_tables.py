"""A wide table is read in banks, fitted in slabs, summed in tiles and sampled through a file. No result shows it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

import featurizers
from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import MemoryTable, read_table
from featurizers.spec import parse_spec
from featurizers.statistics import tiles
from featurizers.steps import step_class
from featurizers.training import data, query, slabs
from featurizers.training.engines.local import LocalEngine
from featurizers.versions.artifact import dump_version
from tests.support.kinds import varied_pipelines

ROWS, WIDTH = 150, 23
NUMBERS = [f"n{index}" for index in range(WIDTH)]


def wide_table():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, ROWS)
    values = random.lognormal(size=(ROWS, WIDTH)) + labels[:, None]
    values[random.random(values.shape) < np.resize([0, 0.1, 0.8], WIDTH)] = np.nan
    values[3, 9] = np.inf
    table = pd.DataFrame(values, columns=NUMBERS)
    table.insert(4, "y", labels)
    table.insert(7, "city", random.choice(["Oslo", "Rome"], ROWS))
    return table


def as_if_wide(patch):
    patch.setattr(query, "MAX_BANKS", 4)
    patch.setattr(tiles, "_TILE_CELLS", 100)
    patch.setattr(data, "_SORTED_CELLS", 400)


def stored(spec, cache_bytes=1 << 30):
    return dump_version(
        fit_version(read_table(wide_table()), parse_spec(spec), engine=LocalEngine(cache_bytes))
    )


@pytest.mark.parametrize("sample_rows", [1000, 100])
@pytest.mark.parametrize(
    "steps",
    [
        None,
        [{"kind": "impute"}, {"kind": "standardize"}, {"kind": "bin_quantile", "encode": "mean"}],
        [{"kind": "bin_mdlp"}, {"kind": "one_hot", "columns": ["city", "n0"]}],
        [
            {"kind": "min_max", "columns": ["n10", "n2"], "keep": True},
            {"kind": "robust_scale", "columns": ["n9"]},
        ],
        [
            {"kind": "outliers", "columns": ["n3"], "action": "drop_training_rows"},
            {"kind": "fmax", "columns": NUMBERS},
        ],
    ],
)
def test_the_version_is_stored_byte_for_byte_alike(steps, sample_rows, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 32)
    spec = {"steps": steps, "target": "y", "sample_rows": sample_rows}
    monkeypatch.setattr(tiles, "_TILE_CELLS", 1)
    expected = stored(spec)
    assert "non_finite" in {each["code"] for each in featurizers.load(expected).warnings}
    as_if_wide(monkeypatch)
    assert stored(spec) == expected
    assert stored(spec, cache_bytes=0) == expected
    monkeypatch.setattr(data, "spool_cells", lambda: 0)
    assert stored(spec) == expected


def in_slabs(patch):
    patch.setattr(query, "MAX_BANKS", 12)
    patch.setattr(slabs, "MIN_FEATURES", 1)
    patch.setattr(slabs, "SLAB_CELLS", 6 * ROWS)


IN_SLABS = {
    name: {**step, "columns": NUMBERS}
    for name, (step, *_) in varied_pipelines().items()
    if step_class(step["kind"]).fits_in_slabs
}


@pytest.mark.parametrize("name", IN_SLABS)
def test_slabs_change_no_byte(name, monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 32)
    step = {
        key: {"leaves": 1}.get(value, value) if key == "event" else value
        for key, value in IN_SLABS[name].items()
    }
    steps = [{"kind": "max_abs"}, step, {"kind": "standardize", "columns": ["n*"]}]
    spec = {"steps": steps, "target": "y", "sample_rows": 100}
    expected = stored(spec)
    in_slabs(monkeypatch)
    assert stored(spec, cache_bytes=0) == expected


def test_batches_after_a_widening_step_are_sized_by_all_its_slabs(monkeypatch):
    monkeypatch.setattr(query, "CHUNK_BYTES", 64 * 8 * (WIDTH + 2))
    steps = [
        {"kind": "bin_quantile", "encode": "one_hot", "bins": 4},
        {"kind": "standardize", "columns": ["n1"]},
    ]
    expected = stored({"steps": steps, "target": "y"})
    in_slabs(monkeypatch)
    assert stored({"steps": steps, "target": "y"}) == expected


def test_a_step_reads_each_slab_once_and_progress_never_falls(monkeypatch):
    in_slabs(monkeypatch)
    read, shares, read_numbers = [], [], MemoryTable.read_numbers

    def counted(table, positions, *rows):
        read.extend(positions)
        return read_numbers(table, positions, *rows)

    monkeypatch.setattr(MemoryTable, "read_numbers", counted)
    table = read_table(np.random.default_rng(0).normal(size=(ROWS, 24)))
    spec = parse_spec({"steps": [{"kind": "standardize"}, {"kind": "bin_quantile"}]})
    fit_version(table, spec, engine=LocalEngine(0), progress=lambda share, _: shares.append(share))
    assert sorted(read) == sorted([*range(24)] * 4)  # to look them over, for each step, and to profile them
    assert shares == sorted(shares)
    assert len(set(shares)) >= 12


def test_passes_do_not_multiply_with_the_width(monkeypatch):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 8)
    monkeypatch.setattr(data, "_SORTED_CELLS", 1000)

    def passes(width):
        shares = []
        table = read_table(np.random.default_rng(0).normal(size=(400, width)))
        fit_version(
            table, parse_spec({"steps": [{"kind": "impute"}]}), progress=lambda *each: shares.append(each)
        )
        return len(shares)

    assert passes(100) == passes(10)


def test_it_equals_scikit_learn_and_transforms_any_layout():
    random = np.random.default_rng(0)
    matrix = np.where(random.random((40, 2100)) < 0.1, np.nan, random.normal(size=(40, 2100)))
    featurizer = featurizers.fit(matrix, [{"kind": "impute"}, {"kind": "standardize"}])
    expected = StandardScaler().fit_transform(SimpleImputer(strategy="median").fit_transform(matrix))
    for rows in (matrix, np.asfortranarray(matrix), matrix.tolist()):
        np.testing.assert_allclose(featurizer.transform(rows), expected, atol=1e-12)


def test_candidates_that_ignore_other_columns_share_no_bank_and_a_test_set_needs_only_those_in_use(
    monkeypatch,
):
    table = wide_table()

    def candidate(columns, ignore):
        return {"steps": [{"kind": "impute", "columns": columns}], "ignore": ignore}

    candidates = {"a": candidate(["n1", "n3"], []), "b": candidate(["n3", "n4"], ["n1"])}

    def results():
        test = table[["n1", "n3", "n4", "y"]].iloc[::2]
        found = featurizers.evaluate(table, target="y", candidates=candidates, test=test)
        return [
            {key: value for key, value in each.items() if "seconds" not in key} for each in found["results"]
        ]

    expected = results()
    as_if_wide(monkeypatch)
    assert results() == expected
