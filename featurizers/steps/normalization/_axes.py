"""The principal axes of some features, which `pca` and `whiten` both project on."""

from dataclasses import dataclass

import numpy as np

from ...core.blocks import Floats
from ...training.data import Data
from ._scaling import refuse_unless

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Axes:
    """Only the directions that have variance, the largest first."""

    mean: Floats
    directions: Floats  # (features, axes), each of length 1
    variances: Floats
    total_variance: float


def axes_of_covariance(data: Data) -> tuple[Axes, Floats]:
    """The axes of complete dense rows, and the (features, axes) weights that give each unit variance.

    The eigenvalues of a covariance are only as exact as the largest, so an income beside a ratio would drown
    the ratio. Hence the correlations are whitened first, and the result is turned onto the covariance's axes.
    """
    ranges, moments = data.ranges(), data.comoments()
    covariance = moments.covariance
    std = np.sqrt(np.diag(covariance))
    refuse_unless(ranges.constant | ((std > 1e-150) & (std < 1e150)), data, "variance")
    # Largest scale first, which keeps the small axes of the SVD below exact.
    live = np.array([at for at in np.argsort(-std, kind="stable") if not ranges.constant[at]], dtype=np.intp)
    scale = std[live, None]
    values, vectors = np.linalg.eigh(covariance[np.ix_(live, live)] / scale / scale.T)
    rounding_of_data = ((vectors * (EPSILON * ranges.magnitude[live, None] / scale)) ** 2).sum(axis=0)
    real = values > np.maximum(4 * EPSILON * len(live) * values.max(initial=0), rounding_of_data)
    roots = np.sqrt(values[real])
    turned, spreads, rotation = np.linalg.svd(vectors[:, real] * scale * roots, full_matrices=False)
    weights = (vectors[:, real] / scale / roots) @ rotation.T
    empty = np.linalg.qr(vectors[:, ~real] / scale).Q
    weights -= empty @ (empty.T @ weights)
    directions, whitening = np.zeros((2, len(std), len(spreads)))
    directions[live], whitening[live] = turned, weights
    signs = fixed_signs(directions)
    return Axes(moments.mean, directions * signs, spreads**2, float((scale**2).sum())), whitening * signs


def fixed_signs(directions: Floats) -> Floats:
    """For each axis, the sign that makes its largest loading positive; of equal loadings, the first."""
    sizes = np.abs(directions)
    leading = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-8), axis=0)
    return np.where(directions[leading, np.arange(len(leading))] < 0, -1.0, 1.0)


def pad_axes(array: Floats, count: int) -> Floats:
    """The first `count` entries of the last axis, with zeros for those that it lacks."""
    padded = np.zeros((*array.shape[:-1], count))
    padded[..., : array.shape[-1]] = array[..., :count]
    return padded


def warn_no_variance(data: Data, count: int) -> None:
    if count > 0:
        directions = "One direction has" if count == 1 else f"{count:,} directions have"
        detail = (
            f"{directions} no variance in training, and will give 0. Some columns are constant or follow from "
            "the others, or there are too few rows."
        )
        data.warn("no_variance", detail, count=count)
