"""The library beside the workload written by hand for Polars, DuckDB and ONNX Runtime, all in float64.

Each peer gets scikit-learn's fitted parameters and its input ready-made, and leaves its result in its own form.
"""

import json
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import featurizers

from . import workload
from .harness import Row, Work, compare, table
from .workload import BINNED, CATEGORIES, SCALED


class Learned(NamedTuple):
    medians: list[float]
    means: list[float]
    deviations: list[float]
    edges: list[list[float]]
    levels: list[list[str]]

    @classmethod
    def of(cls, pipeline: Any) -> "Learned":
        (imputer, scaler), bins, encoder = map(
            pipeline.named_transformers_.get, ["scaled", "binned", "levels"]
        )
        return cls(
            *(each.tolist() for each in (imputer.statistics_, scaler.mean_, scaler.scale_)),
            [edges[1:-1].tolist() for edges in bins.bin_edges_],
            [levels.tolist() for levels in encoder.categories_],
        )

    def scaled(self) -> list[tuple[str, float, float, float]]:
        return list(zip(SCALED, self.medians, self.means, self.deviations, strict=True))

    def indicators(self) -> list[tuple[str, str]]:
        return [(name, each) for name, levels in zip(CATEGORIES, self.levels, strict=True) for each in levels]


def with_polars(learned: Learned, batch: Any) -> Work:
    import polars as pl

    expressions = [(pl.col(name).fill_null(fill) - mean) / std for name, fill, mean, std in learned.scaled()]
    expressions += [
        pl.sum_horizontal(pl.col(name) >= edge for edge in edges).cast(pl.Float64).alias(name)
        for name, edges in zip(BINNED, learned.edges, strict=True)
    ]
    expressions += [
        (pl.col(name) == each).cast(pl.Float64).alias(name + each) for name, each in learned.indicators()
    ]
    return partial(pl.from_arrow(batch).select, expressions)


def with_duckdb(learned: Learned, batch: Any) -> Work:
    import duckdb

    columns = [
        f"(coalesce({name}, {fill:.16e}) - {mean:.16e}) / {std:.16e}"
        for name, fill, mean, std in learned.scaled()
    ]
    for name, edges in zip(BINNED, learned.edges, strict=True):
        cases = " ".join(f"WHEN {name} < {edge:.16e} THEN {at}" for at, edge in enumerate(edges))
        columns.append(f"(CASE {cases} ELSE {len(edges)} END)::DOUBLE")
    columns += [f"({name} = '{each}')::DOUBLE" for name, each in learned.indicators()]
    connection = duckdb.connect(config={"threads": 1})
    connection.register("batch", batch)
    query = f"SELECT {', '.join(f'{each} AS f{at}' for at, each in enumerate(columns))} FROM batch"
    return lambda: connection.sql(query).to_arrow_table()


def with_onnx_runtime(learned: Learned, batch: Any) -> Work:
    """skl2onnx cannot be used: ONNX Runtime's imputer, scaler and one-hot encoder have no float64."""
    import onnx
    import onnxruntime

    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 19, "ai.onnx.ml" : 2]>
        workload (double[N, 10] scaled, double[N, 10, 1] binned, string[N, 4, 1] categories) => (double[N, 60] features)
        <int64[1] last = {{2}}, int64[10] codes = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}> {{
            gaps = IsNaN(scaled)
            filled = Where(gaps, medians, scaled)
            centred = Sub(filled, means)
            scores = Div(centred, deviations)
            beyond = GreaterOrEqual(binned, edges)
            passed = Cast <to = 11> (beyond)
            bins = ReduceSum <keepdims = 0> (passed, last)
            found = ai.onnx.ml.LabelEncoder <keys_strings = {json.dumps(learned.levels[0])},
                values_int64s = {list(range(10))}> (categories)
            hits = Equal(found, codes)
            flat = Flatten(hits)
            indicators = Cast <to = 11> (flat)
            features = Concat <axis = 1> (scores, bins, indicators)
        }}""")
    for name in ("medians", "means", "deviations", "edges"):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(getattr(learned, name)), name))
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # idle threads spin, which would count against it
    session, frame = onnxruntime.InferenceSession(model.SerializeToString(), options), batch.to_pandas()
    feeds = {
        "scaled": np.ascontiguousarray(frame[SCALED]),
        "binned": np.ascontiguousarray(frame[BINNED])[:, :, None],
        "categories": np.ascontiguousarray(frame[CATEGORIES], object)[:, :, None],
    }
    return lambda: session.run(None, feeds)[0]


PEERS: dict[str, Callable[[Learned, Any], Work]] = {
    "Polars": with_polars,
    "DuckDB": with_duckdb,
    "ONNX Runtime": with_onnx_runtime,
}


def rows() -> list[Row]:
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    training, found = workload.training_table(), []
    ours = featurizers.fit(training, steps=workload.STEPS)
    learned = Learned.of(workload.scikit_learn_pipeline().fit(training.to_pandas()))
    for work, count in [("1 record", 1), ("1M rows of Arrow", 1_000_000)]:
        batch = workload.make_table(count, seed=1)
        transform = partial(ours.transform, batch.to_pylist() if count == 1 else batch)
        for name, prepare in PEERS.items():
            peer = prepare(learned, batch)
            workload.check_agreement(transform(), peer())
            found.append(compare(f"Library, {work}", name, transform, peer))
    return found


if __name__ == "__main__":
    print(table(rows()))
