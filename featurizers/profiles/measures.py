"""One number a row for columns that are not numbers. Rows are independent; the parts of one row are not."""

import numpy as np

from ..core.blocks import Block, Floats, Ints, Vectors, rows_of_entries
from ..text.tokenizer import tokenize

# A date this much later than any in training is still in range: time moves on. Beyond lie wrong units and 9999.
LATER_DATES_SECONDS = 100 * 365.25 * 86_400
# Only the start of a longer text is split into terms.
_READ_CHARACTERS = 5000
# A vector's mean and spread are kept to this many bits of its spread, so that rounding noise is no signal.
_BITS = 14


def terms_of(text: str) -> set[str]:
    return set(tokenize(text[:_READ_CHARACTERS]))


def vector_numbers(block: Block) -> tuple[Floats, Ints, Ints]:
    """The stored numbers of a vector column in any form, the row of each, and each row's length."""
    if isinstance(block, np.ndarray):
        width, rows = block.shape
        return block.T.ravel(), np.repeat(np.arange(rows), width), np.full(rows, width)
    if isinstance(block, list):
        column: Vectors = block[0]
        return column.values, np.repeat(np.arange(len(column)), column.lengths), column.lengths
    return block.data, rows_of_entries(block), np.full(block.shape[0], block.shape[1])


def vector_measures(block: Block) -> dict[str, Floats]:
    """Each row's mean, spread and length. They are not finite for a row without numbers.

    >>> {name: each.tolist() for name, each in vector_measures(np.array([[1.0], [np.nan], [5.0]])).items()}
    {'mean': [3.0], 'spread': [2.0], 'length': [3.0]}
    """
    values, row_of, lengths = vector_numbers(block)
    rows, present = len(lengths), np.isfinite(values)
    zeros = lengths - np.bincount(row_of, minlength=rows)
    values, row_of = values[present], row_of[present]
    count = zeros + np.bincount(row_of, minlength=rows)
    with np.errstate(all="ignore"):
        mean = np.bincount(row_of, values, rows) / count
        spread = np.sqrt((np.bincount(row_of, (values - mean[row_of]) ** 2, rows) + zeros * mean**2) / count)
        step = np.ldexp(1.0, np.frexp(spread)[1] - _BITS)
        return {
            "mean": np.where(spread > 0, np.rint(mean / step) * step, mean),
            "spread": np.rint(spread / step) * step,
            "length": np.where(count > 0, lengths, np.nan),
        }


def finite_sorted(values: Floats) -> Floats:
    return np.sort(values[np.isfinite(values)]) + 0.0
