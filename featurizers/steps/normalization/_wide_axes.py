"""The leading principal axes of rows too wide for a covariance matrix. Sparse rows are never centred."""

from functools import cached_property
from inspect import signature

import numpy as np

from ...core.blocks import Floats
from ...core.threads import single_threaded
from ...statistics.moments import MomentsOf
from ...training.data import Data
from ._axes import EPSILON, Axes, fixed_signs
from ._scaling import refuse_unless

_GRAM_ROWS = 1500  # up to here, decomposing the rows' products with each other beats iterating


class WideRows:
    def __init__(self, data: Data) -> None:
        batch = data.sample()
        moments = MomentsOf().summarize(batch)
        refuse_unless(moments.constant | ((moments.std > 1e-150) & (moments.std < 1e150)), data, "variance")
        self._seed, self._mean = data.seed, moments.mean
        self._total_variance = float((moments.std[~moments.constant] ** 2).sum())
        if data.form == "dense":
            self._rows, self._offset = batch.values.T - moments.mean, np.zeros(len(moments.mean))
            return
        # A feature with no zeros loses none by being centred, and its mean may dwarf its spread.
        self._rows = batch.values.copy()
        full = np.bincount(self._rows.indices, minlength=len(moments.mean)) == len(batch.rows)
        self._rows.data -= np.where(full, moments.mean, 0.0)[self._rows.indices]
        self._offset = np.where(full, 0.0, moments.mean)

    def leading(self, count: int) -> Axes:
        """Up to `count` axes: fewer if the others have no variance."""
        height, width = self._rows.shape
        if not self._total_variance:
            return Axes(self._mean, np.zeros((width, 0)), np.zeros(0), 0.0)
        by_rows = height <= max(_GRAM_ROWS, 2 * count)
        values, vectors = self._of_row_products if by_rows else self._iterate(count)
        order = np.argsort(-values, kind="stable")[:count]
        order = order[values[order] > 4 * EPSILON * min(height, width) * values.max()]
        directions = vectors[:, order]
        if by_rows:
            directions = self._transposed_times(directions) / np.sqrt(values[order])
        return Axes(
            self._mean, directions * fixed_signs(directions), values[order] / height, self._total_variance
        )

    def _transposed_times(self, columns: Floats) -> Floats:
        product: Floats = self._rows.T @ columns - np.multiply.outer(self._offset, columns.sum(axis=0))
        return product

    def _scatter_times(self, columns: Floats) -> Floats:
        return self._transposed_times(self._rows @ columns - self._offset @ columns)

    @cached_property
    def _of_row_products(self) -> tuple[Floats, Floats]:
        products = self._rows @ self._rows.T
        products = products if isinstance(products, np.ndarray) else products.toarray()
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        return np.linalg.eigh(products)

    def _iterate(self, count: int) -> tuple[Floats, Floats]:
        from scipy.sparse.linalg import LinearOperator, eigsh

        width = self._rows.shape[1]
        random = np.random.default_rng(self._seed)
        scatter = LinearOperator((width, width), self._scatter_times, dtype=np.float64)
        # From SciPy 1.17, restarts draw on the system's entropy unless they are given a generator.
        seeded = {"rng": random} if "rng" in signature(eigsh).parameters else {}
        with single_threaded():
            values, vectors = eigsh(scatter, count, v0=random.uniform(-1, 1, width), **seeded)
        return values, vectors
