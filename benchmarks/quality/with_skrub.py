"""Runs in skrub's own environment. Takes a table, a model, and the file to write the outcome to."""

import sys
from pathlib import Path

import numpy as np
import skrub
from sklearn.linear_model import LogisticRegression, Ridge

from .scoring import Fitted, Split, booster, measure, through


def skrub_default(split: Split, model: str) -> Fitted:
    """What `tabular_pipeline` puts before this kind of model."""
    linear = Ridge() if split.is_regression else LogisticRegression()
    np.random.seed(0)  # noqa: NPY002 - its text encoder takes no seed
    return through(skrub.tabular_pipeline(booster(split) if model == "boosting" else linear)[:-1], split)


if __name__ == "__main__":
    table, model, output = sys.argv[1:]
    np.savez(output, **measure(skrub_default, Split(Path(table)), model)._asdict())
