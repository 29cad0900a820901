"""The normal distribution's quantile function as a formula: Wichura's algorithm AS 241, without its far tails."""

from collections.abc import Sequence

from ...program import Node, ops

LEAST_RANK = 1e-7 - 2.0**-52  # where scikit-learn cuts the tails off

# A numerator and a denominator each, from the highest power down.
_MIDDLE = (
    (2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
     13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665),
    (5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
     5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0),
)  # fmt: skip
_TAILS = (
    (7.745450142783414e-4, 2.2723844989269184e-2, 0.2417807251774506, 1.2704582524523684,
     3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835),
    (1.0507500716444169e-9, 5.475938084995345e-4, 1.5198666563616457e-2, 0.14810397642748008,
     0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0),
)  # fmt: skip


def normal_scores(ranks: Node) -> Node:
    ranks = ops.minimum(ops.maximum(ranks, LEAST_RANK), 1 - LEAST_RANK)
    centred = ranks - 0.5
    middle = centred * _quotient(_MIDDLE, 0.180625 - centred * centred)
    tail = _quotient(_TAILS, ops.sqrt(-ops.log(ops.minimum(ranks, 1.0 - ranks))) - 1.6)
    return ops.where(abs(centred) <= 0.425, middle, ops.apply("copysign", tail, centred))


def _quotient(polynomials: Sequence[Sequence[float]], x: Node) -> Node:
    values = []
    for highest, *others in polynomials:
        values.append(ops.constant(highest))
        for coefficient in others:
            values[-1] = values[-1] * x + coefficient
    return values[0] / values[1]
