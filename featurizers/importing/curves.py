"""The transformers that cut a number's range into pieces, and the products of numbers."""

from contextlib import suppress
from copy import deepcopy
from math import factorial
from typing import Any

import numpy as np

from ..core.blocks import Floats
from ..core.features import group_positions
from ..statistics.moments import Ranges
from ..steps.columns.impute import Fills, Impute
from ..steps.derived.interactions import Interactions, Products
from ..steps.derived.spline import Knots, Spline
from ..steps.descriptive.percentile import Percentile, Ranks
from ..steps.discretization._binning import Binning, Bins
from ..steps.discretization.bin_kmeans import BinKmeans
from ..steps.discretization.bin_quantile import BinQuantile
from ..steps.discretization.bin_width import BinWidth
from ..training.data import Data
from .builder import Builder, Column
from .refusal import Unsupported
from .scalers import floats

_BINNINGS = {"uniform": BinWidth, "quantile": BinQuantile, "kmeans": BinKmeans}
_NEAR_AN_END = 1e-7  # within this of its ends, a QuantileTransformer with normal output gives the extreme


class _GivenEdges(Binning):
    """Counts the sample in bins that are settled."""

    edges: Any

    def find_edges(self, data: Data, ranges: Ranges) -> list[Floats]:
        return list(self.edges)


def k_bins_discretizer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    edges = [floats(each[1:-1]) for each in fitted.bin_edges_]
    if fitted.dtype is not None and np.dtype(fitted.dtype) == np.float32:
        edges = [*map(_before_rounding, edges)]

    def state_of(at: list[int], data: Data) -> Bins:
        return _GivenEdges(kind="", edges=[edges[each] for each in at]).fit(data)

    encode = "ordinal" if fitted.encode == "ordinal" else "one_hot"
    step = _BINNINGS[fitted.strategy](bins=int(max(fitted.n_bins_)), encode=encode)
    binned = builder.replace(step, columns, state_of)
    return [Column(each.name, sparse=fitted.encode == "onehot") for each in binned]


def _before_rounding(edges: Floats) -> Floats:
    """For each edge, the least float64 that reaches it as a float32."""
    near = edges.astype(np.float32)
    reaching = np.where(near < edges, np.nextafter(near, np.float32(np.inf)), near)
    middle = (floats(np.nextafter(reaching, np.float32(-np.inf))) + floats(reaching)) / 2
    return np.where(middle.astype(np.float32) < edges, np.nextafter(middle, np.inf), middle)


def quantile_transformer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    quantiles, normal = floats(fitted.quantiles_).T, fitted.output_distribution == "normal"
    if not (np.diff(quantiles) >= 0).all():
        raise Unsupported("the quantiles of a column are missing or do not rise")
    if columns[0].sparse and (normal or quantiles.min() < 0):
        raise Unsupported("it ranks only the stored values of a sparse matrix. Give it a dense one")

    def state_of(at: list[int], data: Data) -> Ranks:
        lines = [_rank_line(quantiles[each], floats(fitted.references_), normal) for each in at]
        return Ranks([knots for knots, _ in lines], [[] for _ in at], [ranks for _, ranks in lines])

    step = Percentile(quantiles=max(quantiles.shape[1], 2), distribution=fitted.output_distribution)
    return builder.replace(step, columns, state_of)


def _rank_line(quantiles: Floats, references: Floats, normal: bool) -> tuple[Floats, Floats]:
    """The knots, each with the rank just below it, at it and just above it."""
    low, high = quantiles[0], quantiles[-1]
    if normal:
        low, high = _clear_of(low), -_clear_of(-high)
        if low > high:
            return np.array([low]), np.array([[0.0, 1.0, 1.0]])
    knots = np.unique([low, *quantiles[(low < quantiles) & (quantiles < high)], high])
    below, above = (
        -np.interp(-knots, -quantiles[::-1], -references[::-1]),
        np.interp(knots, quantiles, references),
    )
    ranks = np.column_stack([below, (below + above) / 2, above]) + 0.0
    if normal:
        ranks[0, 0], ranks[-1, 2] = 0.0, 1.0
    else:
        ranks[-1, 1] = 1.0
        ranks[0, 1] = 0.0
    return knots, ranks


def _clear_of(end: float) -> float:
    """The least value that does not count as this lower end."""
    least = end + _NEAR_AN_END
    return float(np.nextafter(least, np.inf)) if least - _NEAR_AN_END < end else least


def spline_transformer(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    degree, periodic = int(fitted.degree), fitted.extrapolation == "periodic"
    if fitted.extrapolation == "linear" and degree < 2 and len(columns) > degree:
        raise Unsupported(
            "with linear extrapolation and a degree below 2, scikit-learn's values depend on a column's place. "
            "Use extrapolation='continue', which is linear for degree 1"
        )
    knots = floats([each.t[degree : len(each.t) - degree] for each in fitted.bsplines_])
    beyond = None if periodic else _continuations(fitted, knots)
    periods = (knots[:, -1] - knots[:, 0]).tolist() if periodic else [None] * len(columns)
    splines: dict[int, list[Column]] = {}
    for group in group_positions(periods):
        step = Spline(knots=knots.shape[1], degree=degree, period=periods[group[0]])
        state = Knots(knots[group], beyond)
        made = builder.add(step, [columns[at] for at in group], lambda at, _, state=state: state)  # type: ignore[misc]
        splines.update(zip(group, made, strict=True))
    result = [each for at in sorted(splines) for each in splines[at][: None if fitted.include_bias else -1]]
    if getattr(fitted, "handle_missing", "error") == "zeros":
        zeros = Impute(strategy="constant", value=0.0)
        result = builder.replace(zeros, result, lambda at, _: Fills([0.0] * len(at)))
    return [Column(each.name, sparse=fitted.sparse_output) for each in result]


def _continuations(fitted: Any, knots: Floats) -> Floats:
    """`Knots.beyond`. It is missing where scikit-learn would raise an error."""
    ends, ways = knots[:, [0, -1]], np.array([-1.0, 1.0])
    outside = np.nextafter(ends, ways * np.inf)
    if fitted.extrapolation == "continue":
        powers = range(fitted.degree + 1)
        pairs = zip(fitted.bsplines_, outside, strict=True)
        return floats(
            [[[spline(x, nu=n) / factorial(n) for n in powers] for x in xs] for spline, xs in pairs]
        )
    # Where knots tie, the values are not simply those at the end, so the transformer is asked.
    near = _splines_at(fitted, outside)
    if fitted.extrapolation != "linear":
        return near[:, :, None]
    far = ends + ways * np.maximum(ends[:, 1:] - ends[:, :1], 1.0)
    slopes = (_splines_at(fitted, far) - near) / (far - outside)[:, :, None]
    return np.stack([near - slopes * (outside - ends)[:, :, None], slopes], axis=2)


def _splines_at(fitted: Any, values: Floats) -> Floats:
    """(columns, values, splines), with zeros for a spline that `include_bias` leaves out."""
    plain = deepcopy(fitted).set_output(transform="default")
    result = np.full((*values.shape, fitted.bsplines_[0].c.shape[1]), np.nan)
    for at, row in enumerate(values.T):
        with suppress(ValueError):
            found = plain.transform(row[None, :])
            found = (found.toarray() if fitted.sparse_output else found).reshape(len(row), -1)
            result[:, at] = np.pad(found, ((0, 0), (0, int(not fitted.include_bias))))
    return result


def polynomial_features(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    # From the last factor to the first, as scikit-learn multiplies.
    factors = [np.flatnonzero(each).repeat(each[each > 0])[::-1].tolist() for each in fitted.powers_]
    degree = min(max(len(factors[-1]), 2), 4)
    step = Interactions(keep=False, degree=degree, powers=not fitted.interaction_only, within_blocks=True)
    return builder.replace(step, columns, lambda at, _: Products(factors))
