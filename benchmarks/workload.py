"""The workload of the speed figures: 20 float columns and 4 categories, to 60 features."""

from typing import Any

import numpy as np
import pyarrow as pa

SCALED = [f"n{index}" for index in range(10)]
BINNED = [f"n{index}" for index in range(10, 20)]
CATEGORIES = [f"c{index}" for index in range(4)]
STEPS: list[dict[str, Any]] = [
    {"kind": "impute", "columns": SCALED},
    {"kind": "standardize", "columns": SCALED},
    {"kind": "bin_quantile", "columns": BINNED},
    {"kind": "one_hot", "columns": CATEGORIES},
]
STEP_A_COLUMN = [{**step, "columns": [column]} for step in STEPS for column in step["columns"]]


def make_table(rows: int, seed: int = 0) -> Any:
    """Normal and log-normal columns, 5% missing in the first ten, and categories of ten levels."""
    random = np.random.default_rng(seed)
    columns = {}
    for index, name in enumerate(SCALED + BINNED):
        values = random.lognormal(size=rows) if index % 2 else random.normal(size=rows)
        columns[name] = pa.array(values, mask=random.random(rows) < 0.05 if name in SCALED else None)
    levels = pa.array([f"level_{index}" for index in range(10)])
    for name in CATEGORIES:
        columns[name] = levels.take(random.integers(0, 10, rows))
    return pa.table(columns)


def training_table() -> Any:
    """What every server and optional peer is fitted on."""
    return make_table(100_000)


def scikit_learn_pipeline() -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler

    return ColumnTransformer(
        [
            ("scaled", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), SCALED),
            (
                "binned",
                KBinsDiscretizer(10, encode="ordinal", quantile_method="linear", subsample=None),
                BINNED,
            ),
            ("levels", OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES),
        ]
    )


def check_agreement(ours: Any, peer: Any) -> None:
    np.testing.assert_allclose(
        np.asarray(ours, dtype=float), np.asarray(peer, dtype=float), rtol=1e-9, atol=1e-9
    )
