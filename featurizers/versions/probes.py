"""A few made-up rows and their features, stored with a version and replayed each time it is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..core.blocks import Block, Floats, Ints, Strings, Vectors, csr
from ..core.notices import UnreadReport
from ..core.table import Frame, Input
from ..errors import InvalidArtifact
from ..profiles.profile import ColumnProfile
from .version import Version

ROWS = 4  # the last is missing throughout
TOLERANCE = 1e-9
_SPARSE_ENTRIES = 64
_VECTOR_LENGTH = 9
_TEXT = "A made-up text, naïve in 2 ways: 日本語 and हिन्दी."


@dataclass(frozen=True)
class Matrix:
    """The non-zero entries of a (rows, features) matrix."""

    values: Floats
    indices: Ints
    indptr: Ints

    @classmethod
    def of(cls, block: Block) -> "Matrix":
        if not isinstance(block, np.ndarray):
            return cls(block.data, block.indices, block.indptr)
        rows, indices = block.nonzero()
        return cls(block[rows, indices], indices, rows.searchsorted(np.arange(len(block) + 1)))

    def dense(self, width: int) -> Floats:
        result = np.zeros((len(self.indptr) - 1, width))
        result[np.repeat(np.arange(len(result)), np.diff(self.indptr)), self.indices] = self.values
        return result


@dataclass(frozen=True)
class Probes:
    dense: Floats
    strings: list[list[str | None]]
    vectors: list[Matrix]  # only values and offsets matter
    sparse: list[Matrix]
    expected: Matrix

    def frame(self, inputs: list[Input]) -> Frame:
        widths = [column.width for column in inputs if column.form == "sparse"]
        sparse = [
            csr(each.values, each.indices, each.indptr, width)
            for each, width in zip(self.sparse, widths, strict=True)
        ]
        for block in sparse:
            block.check_format(full_check=True)
        vectors = [Vectors(each.values, each.indptr) for each in self.vectors]
        return Frame(ROWS, self.dense, [Strings(values) for values in self.strings], vectors, sparse)


def make_probes(version: Version) -> Probes:
    texts = [each.step.probe_text(each.state) for each in version.operations]
    text = " ".join([*filter(None, texts), _TEXT])
    random = np.random.default_rng(0)
    columns, blocks = [], []
    pairs = zip(version.inputs, version.profiles, strict=True)
    for is_number, run in groupby(pairs, lambda pair: pair[0].type == "number"):
        if is_number:  # as one block, which takes the same draws
            inputs, profiles = zip(*run, strict=True)
            columns.append(inputs[0])
            blocks.append(_dense(profiles, len(profiles), random))
        else:
            for column, profile in run:
                columns.append(column)
                blocks.append(_made_up(column, profile, text, random))
    frame = Frame.of_columns(columns, blocks, ROWS)
    return Probes(
        frame.dense,
        [column.to_list() for column in frame.strings],
        [Matrix(column.values, np.empty(0, dtype=np.int64), column.offsets) for column in frame.vectors],
        [Matrix.of(block) for block in frame.sparse],
        Matrix.of(version.plan.run(frame, UnreadReport())),
    )


def check_probes(version: Version, probes: Probes) -> None:
    width = version.plan.width
    found = Matrix.of(version.plan.run(probes.frame(version.inputs), UnreadReport())).dense(width)
    agree = np.isclose(found, probes.expected.dense(width), TOLERANCE, TOLERANCE, equal_nan=True)
    if not agree.all():
        feature = version.assembly.outputs[int(np.argmin(agree.all(axis=0)))]
        raise InvalidArtifact(
            f"The version fails its self-test: {feature.name!r} is not what it was when the version was saved. "
            "Serve it with the release that made it, and report this.",
            code="self_test_failed",
        )


def _numbers(
    profiles: Sequence[ColumnProfile], shape: tuple[int, int], random: np.random.Generator
) -> Floats:
    """Random places in each range, since round ones could sit on a bin's edge."""
    share = random.uniform(0.05, 0.95, shape)
    low, high = np.array([[[each.min or 0.0], [each.max or 0.0]] for each in profiles]).swapaxes(0, 1)
    places: Floats = low * (1 - share) + high * share
    return places


def _dense(profiles: Sequence[ColumnProfile], width: int, random: np.random.Generator) -> Floats:
    block = _numbers(profiles, (width, ROWS), random)
    block[:, -1] = np.nan
    return block


def _made_up(column: Input, profile: ColumnProfile, text: str, random: np.random.Generator) -> Block:
    def numbers(count: int) -> Floats:
        return _numbers([profile], (1, count), random).ravel()

    if column.form == "strings":
        known = [*profile.levels[:2], text, text[: len(text) // 2], ""]
        return [Strings([*known[: ROWS - 1], None])]
    if column.form == "vectors":
        lengths = np.array([_VECTOR_LENGTH] * (ROWS - 1) + [0])
        return [Vectors.of_lengths(numbers(int(lengths.sum())), lengths)]
    if column.form == "sparse":
        count = min(column.width, _SPARSE_ENTRIES)
        indices = [np.sort(random.choice(column.width, count, replace=False)) for _ in range(ROWS - 1)]
        indptr = np.minimum(np.arange(ROWS + 1), ROWS - 1) * count
        return csr(numbers(count * (ROWS - 1)), np.concatenate(indices), indptr, column.width)
    block = _dense([profile], column.width, random)
    return np.rint(block) if column.type == "boolean" else block
