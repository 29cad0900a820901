"""Kononenko's ReliefF weights. A sparse feature costs only the rows that share it with the probe."""

from collections.abc import Iterator

import numpy as np

from ...core.blocks import Block, Floats, Ints, Sparse, with_values
from ...statistics import Batch
from ...statistics.moments import MomentsOf

_DENSE_SHARE = 0.2  # a feature that fills more of the rows than this is quicker to treat as dense
_PROBES_AT_ONCE = 128
_DISTANCE_UNITS = 2.0**30  # distances are compared as whole numbers, so that rounding settles no tie


def relieff_weights(pool: Batch, probes: Ints, neighbors: int) -> Floats:
    """Each feature's weight, from the rows of `pool` at the positions `probes` and their nearest in it."""
    dense_at, dense, sparse_at, sparse = _scaled(pool)
    by_feature, magnitudes = sparse.tocsc(), abs(sparse)
    lengths, rows = magnitudes.sum(axis=1), len(pool.rows)
    nearest = _Neighbors(pool.classes, neighbors)
    dense_weights, sparse_weights, pulls = np.zeros(len(dense_at)), np.zeros(len(sparse_at)), np.zeros(rows)
    for probe, distances in zip(probes.tolist(), _dense_distances(dense, probes), strict=True):
        span = slice(sparse.indptr[probe], sparse.indptr[probe + 1])
        features, own = sparse.indices[span], sparse.data[span]
        # |x - p| is |x| + |p|, less an overlap that is zero unless both rows have the feature.
        shared = by_feature[:, features]
        repeated = np.repeat(own, np.diff(shared.indptr))
        shared.data = np.abs(shared.data) + np.abs(repeated) - np.abs(shared.data - repeated)
        chosen, shares = nearest(probe, distances + lengths + lengths[probe] - shared @ np.ones(len(own)))
        pull = np.bincount(chosen, shares, rows)
        pulls += pull
        sparse_weights[features] += np.abs(own) * shares.sum() - pull @ shared
        dense_weights += shares @ np.abs(dense[chosen] - dense[probe])
    weights = np.empty(len(dense_at) + len(sparse_at))
    weights[dense_at], weights[sparse_at] = dense_weights, sparse_weights + pulls @ magnitudes
    return weights / len(probes)


class _Neighbors:
    """A probe's nearest rows in each class, and what each adds to a weight. Ties go to the earlier row."""

    def __init__(self, classes: Ints, most: int) -> None:
        self._classes, self._most = classes, most
        self._sizes = np.bincount(classes)
        self._sort_keys = classes.astype(np.min_scalar_type(len(self._sizes)))  # small ones sort by radix
        ordered = np.sort(classes)
        self._leading = np.flatnonzero(np.arange(len(classes)) - ordered.searchsorted(ordered) < most)
        self._rows = np.arange(len(classes))

    def __call__(self, probe: int, distances: Floats) -> tuple[Ints, Floats]:
        sizes, own, rows = self._sizes, self._classes[probe], len(self._rows)
        units = min(_DISTANCE_UNITS, 2.0**61 / rows / (distances.max() + 1))
        keys = np.rint(distances * units).astype(np.int64)
        keys[probe] = keys.max() + 1
        order = np.sort(keys * rows + self._rows) % rows
        chosen = order[np.argsort(self._sort_keys[order], kind="stable")[self._leading]]
        chosen = chosen[chosen != probe]
        shares = sizes / (rows - sizes[own]) / np.clip(sizes, 1, self._most)
        shares[own] = -1 / min(max(sizes[own] - 1, 1), self._most)
        return chosen, shares[self._classes[chosen]]


def _dense_distances(dense: Floats, probes: Ints) -> Iterator[Floats]:
    from scipy.spatial.distance import cdist

    for first in range(0, len(probes), _PROBES_AT_ONCE):
        yield from cdist(dense[probes[first : first + _PROBES_AT_ONCE]], dense, "cityblock")


def _scaled(pool: Batch) -> tuple[Ints, Floats, Ints, Sparse]:
    """The dense and the sparse features, each as positions and (rows, features) values over their ranges."""
    from scipy.sparse import csr_array

    block: Block = pool.values
    moments, rows = MomentsOf().summarize(pool), len(pool.rows)
    half_ranges = np.where(moments.constant, np.inf, moments.max / 2 - moments.min / 2)
    if isinstance(block, np.ndarray):
        is_dense = np.count_nonzero(block, axis=1) > _DENSE_SHARE * rows
        dense, sparse = block[is_dense].T, csr_array(block[~is_dense].T)
    else:
        is_dense = np.bincount(block.indices, minlength=block.shape[1]) > _DENSE_SHARE * rows
        dense, sparse = block[:, is_dense].toarray(), block[:, ~is_dense]
    dense_at, sparse_at = np.flatnonzero(is_dense), np.flatnonzero(~is_dense)
    centred = (dense / 2 - moments.mean[dense_at] / 2) / half_ranges[dense_at]
    features = sparse_at[sparse.indices]
    values = np.where(np.isnan(sparse.data), moments.mean[features], sparse.data) / 2 / half_ranges[features]
    return (
        dense_at,
        np.ascontiguousarray(np.nan_to_num(centred, copy=False)),
        sparse_at,
        with_values(sparse, values),
    )
