"""Tokenizes many texts at once, with Python's work done once a distinct word and not once a token."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.blocks import Ints
from .tokenizer import ASCII_FOLDING, spaced, stands_alone

_SLICE_CHARACTERS = 1 << 23  # bounds the memory of the arrays below
_SPACED_CHARACTERS = 1 << 16  # keeps the arrays of `spaced` in the CPU's cache


class Occurrences(NamedTuple):
    """Words in the order of the texts: occurrence i is `words[codes[i]]`, in the text `rows[i]`.

    `words` may hold repeats. An empty word stands for nothing.
    """

    words: list[str]
    codes: Ints
    rows: Ints


def as_arrow(words: list[str]) -> Any:
    import pyarrow as pa  # only batches pay for this import

    return pa.array(words, pa.large_string())


def slices(texts: Sequence[str | None], characters: int | None = None) -> Iterator[list[str]]:
    """The texts in one or more runs of bounded size. A missing text is empty."""
    return _runs([text or "" for text in texts], characters or _SLICE_CHARACTERS)


def _runs(texts: list[str], characters: int) -> Iterator[list[str]]:
    runs = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // characters
    cuts = [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(texts)]
    return (texts[start:end] for start, end in pairwise(cuts))


def tokenize_all(texts: Sequence[str]) -> Occurrences:
    """What `tokenize` gives for each text.

    >>> words, codes, rows = tokenize_all(["To be", "", "or—to be"])
    >>> [words[code] for code in codes], rows.tolist()
    (['to', 'be', 'or', 'to', 'be'], [0, 0, 2, 2, 2])
    """
    others = [text.replace("\n", " ") for text in texts if not text.isascii()]
    lines = (
        line for group in _runs(others, _SPACED_CHARACTERS) for line in spaced("\n".join(group)).split("\n")
    )
    words, codes, rows = _split_at_spaces([text if text.isascii() else next(lines) for text in texts])
    return Occurrences([each if len(each) > 1 or stands_alone(each) else "" for each in words], codes, rows)


def _split_at_spaces(texts: Sequence[str]) -> Occurrences:
    """The runs between ASCII separators, with ASCII in lower case."""
    import pyarrow as pa

    encoded = [text.encode() for text in texts]
    joined = b" ".join([b"", *encoded, b""]).translate(ASCII_FOLDING)
    filled = np.frombuffer(joined, np.uint8) != ord(" ")
    begins = np.zeros(len(joined) + 1, dtype=bool)
    np.greater(filled[1:], filled[:-1], out=begins[1:-1])
    begins[-1] = True
    offsets = np.flatnonzero(begins).astype(np.int64, copy=False)
    count = len(offsets) - 1
    if not count:
        return Occurrences([], offsets[:0], offsets[:0])
    # Each word keeps the spaces after it, so Arrow can number the words where they lie.
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined)]
    numbered = pa.Array.from_buffers(pa.large_binary(), count, buffers).dictionary_encode()
    _, ends, data = numbered.dictionary.buffers()
    size = int(np.frombuffer(ends, np.int64)[len(numbered.dictionary)])
    distinct = data[:size].to_pybytes().decode()
    codes = np.frombuffer(numbered.indices.buffers()[1], np.int32, count).astype(np.intp)
    text_ends = np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)) + 1)
    rows = np.repeat(np.arange(len(texts)), np.diff(offsets.searchsorted(text_ends), prepend=0))
    return Occurrences(list(filter(None, distinct.split(" "))), codes, rows)
