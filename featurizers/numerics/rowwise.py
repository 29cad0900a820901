"""Arithmetic across the features of a row that gives the same bits alone and in any batch.

`X @ W` does not, since BLAS picks its summation order by the batch's shape. Nor does a `sum` down the
features of a dense block, which is pairwise for one row and sequential for more.
"""

from typing import Literal, TypeAlias

import numpy as np

from ..core.blocks import Block, Floats, rows_of_entries, with_values

Norm: TypeAlias = Literal["l2", "l1", "max"]


def as_rows(block: Floats) -> Floats:
    """A dense block as contiguous (rows, features). Reductions along its last axis are batch-invariant."""
    return np.ascontiguousarray(block.T)


def sum_features(block: Floats) -> Floats:
    """Each row's sum over the features of a dense block."""
    total: Floats = as_rows(block).sum(axis=1)
    return total


def project(block: Block, weights: Floats) -> Floats:
    """A dense or sparse block times C-contiguous (features, outputs) weights, as a dense block."""
    if not isinstance(block, np.ndarray):
        return np.asarray(block @ weights).T
    product: Floats = (as_rows(block)[:, None, :] @ weights)[:, 0].T
    return product


def to_unit_length(block: Block, norm: Norm) -> Block:
    """Divide each row by its norm. Missing values are skipped, and a zero row stays zero."""
    if isinstance(block, np.ndarray):
        # Dividing by the largest first keeps squares from overflowing or vanishing.
        scaled = block / _or_one(np.fmax.reduce(np.abs(block), axis=0))
        if norm == "max":
            return scaled
        return scaled / _norms(sum_features(_terms(scaled, norm)), norm)
    rows = rows_of_entries(block)
    largest = np.zeros(block.shape[0])
    filled = np.flatnonzero(np.diff(block.indptr))
    largest[filled] = np.fmax.reduceat(np.abs(block.data), block.indptr[filled])
    values = block.data / _or_one(largest)[rows]
    if norm != "max":
        values /= _norms(np.bincount(rows, _terms(values, norm)).astype(np.float64), norm)[rows]
    return with_values(block, values)


def _terms(values: Floats, norm: Norm) -> Floats:
    return np.fmax(values * values if norm == "l2" else np.abs(values), 0.0)  # fmax turns NaN into 0


def _norms(sums: Floats, norm: Norm) -> Floats:
    return _or_one(np.sqrt(sums) if norm == "l2" else sums)


def _or_one(divisors: Floats) -> Floats:
    return np.where(divisors > 0, divisors, 1.0)
