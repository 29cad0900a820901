"""The encoders of categories. Each is asked what it gives for every level, for a gap and for an unseen value."""

from copy import deepcopy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.blocks import Ints
from ..core.features import Feature
from ..core.labels import BOOLEAN_LABELS, number_label
from ..formats.cells.numbers import EXACT_INTEGERS
from ..statistics.counts import ValueCounts
from ..steps.columns.one_hot import Levels, OneHot
from ..steps.columns.ordinal import Ordinal, Ranks
from ..steps.columns.target_encode import Encodings, TargetEncode
from ..training.data import Data
from .builder import Builder, Column
from .imputer import FILLED, is_gap
from .refusal import Unsupported

_WIDE = 256  # features, up to which a dense block is the quicker
_TWO_GAPS = "it tells None from NaN, and a version has one kind of missing value. Make the gaps alike and fit it again"


class _Answers(NamedTuple):
    """What an encoder gives for one column. The first axis of `values` is the levels, a gap and an unseen value."""

    levels: list[str]
    values: Any
    infrequent: set[str]


def one_hot_encoder(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    plain = _plain(fitted).set_params(sparse_output=True)
    if fitted.handle_unknown == "error":
        plain.set_params(handle_unknown="ignore")
    widths = _one_hot_widths(fitted)
    starts = np.cumsum([0, *widths])

    def positions(rows: Any) -> Ints:
        ones, found = plain.transform(rows).tocoo(), np.full(rows.shape, -1)
        owners = starts.searchsorted(ones.col, side="right") - 1
        found[ones.row, owners] = ones.col - starts[owners]
        return found

    answers = _ask(fitted, positions, builder, columns)
    slots = [_slots(each, width) for each, width in zip(answers, widths, strict=True)]

    def state_of(at: list[int], data: Data) -> Levels:
        levels, counts, rare, has_missing, fallbacks = [], [], [], [], []
        for index, found in zip(at, data.value_counts(), strict=True):
            own, each = slots[index], answers[index]
            levels.append([level for level in each.levels if level not in each.infrequent])
            counts.append(_counts(levels[-1], found))
            rare.append([level for level in each.levels if level in each.infrequent])
            has_missing.append(len(own) > len(levels[-1]) + bool(rare[-1]))
            fallbacks.append([own.index(position) if position >= 0 else -1 for position in each.values[-2:]])
        return Levels(levels, counts, rare, np.array(has_missing), np.array(fallbacks))

    result = []
    step = OneHot(sparse=fitted.sparse_output and sum(widths) > _WIDE)
    for own, made, width in zip(slots, builder.add(step, columns, state_of), widths, strict=True):
        by_position = dict(zip(own, made, strict=True))
        result += [Column(by_position[at].name, sparse=fitted.sparse_output) for at in range(width)]
    return result


def _one_hot_widths(fitted: Any) -> list[int]:
    dropped = [None] * len(fitted.categories_) if fitted.drop_idx_ is None else fitted.drop_idx_
    return [
        len(levels) - max(len(rare) - 1, 0) - (drop is not None)
        for levels, rare, drop in zip(fitted.categories_, _infrequent(fitted), dropped, strict=True)
    ]


def _slots(answers: _Answers, width: int) -> list[int]:
    """The encoder's position of each of our features: the levels, then (other), then (missing). -1 is dropped."""
    pairs = list(zip(answers.levels, answers.values.tolist(), strict=False))
    slots = [position for level, position in pairs if level not in answers.infrequent]
    slots += {position for level, position in pairs if level in answers.infrequent}
    left = sorted(set(range(width)).difference(slots))
    if len(left) > 1:
        raise Unsupported(_TWO_GAPS)
    return [*slots, *left] or [-1]


def ordinal_encoder(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    plain = _plain(fitted)
    if fitted.handle_unknown == "error":
        plain.set_params(handle_unknown="use_encoded_value", unknown_value=np.nan, dtype=np.float64)
    answers = _ask(fitted, lambda rows: plain.transform(rows).astype(np.float64), builder, columns)

    def state_of(at: list[int], data: Data) -> Ranks:
        own = [answers[each] for each in at]
        ranks = [each.values[:-2].astype(np.int64) for each in own]
        return Ranks([each.levels for each in own], ranks, None, np.array([each.values[-2:] for each in own]))

    return builder.replace(Ordinal(), columns, state_of)


def target_encoder(fitted: Any, builder: Builder, columns: list[Column]) -> list[Column]:
    plain = _plain(fitted)
    answers = _ask(fitted, lambda rows: plain.transform(rows).reshape(*rows.shape, -1), builder, columns)
    classes = [] if fitted.classes_ is None else [*map(str, fitted.classes_)][len(fitted.classes_) == 2 :]
    smoothing = fitted.smooth if fitted.smooth == "auto" else float(fitted.smooth)
    step = TargetEncode(smoothing=smoothing, folds=2)

    def state_of(at: list[int], data: Data) -> Encodings:
        levels, served = [answers[each].levels for each in at], [answers[each].values.T.copy() for each in at]
        pairs = zip(levels, data.value_counts(), strict=True)
        counts = [np.append(_counts([*own, None], found), 0) for own, found in pairs]
        # An imported version has no training rows, so nothing reads the values out of fold.
        unread = [np.stack([each] * step.folds, axis=1) for each in served]
        return Encodings(levels, counts, served, unread, [classes] * len(at), np.zeros(len(at), np.int64))

    return builder.replace(step, columns, state_of)


def _plain(fitted: Any) -> Any:
    """A copy that gives an array, and takes any objects as levels."""
    plain = deepcopy(fitted).set_output(transform="default")
    plain.categories_ = [each.astype(object) for each in fitted.categories_]
    return plain


def _infrequent(fitted: Any) -> list[list[Any]]:
    listed = getattr(fitted, "infrequent_categories_", None) or [None] * len(fitted.categories_)
    return [[] if each is None else each.tolist() for each in listed]


def _counts(levels: list[Any], counts: ValueCounts) -> Ints:
    return np.array([counts[level] for level in levels], dtype=np.int64)


def _ask(fitted: Any, encode: Any, builder: Builder, columns: list[Column]) -> list[_Answers]:
    """`encode` takes objects as (rows, columns), and gives an array whose first two axes are the same."""
    labelled, questions = [], []
    for column, known in zip(columns, fitted.categories_, strict=True):
        feature = builder.feature(column)
        if known.dtype.kind in "mMS":
            raise Unsupported(f"the levels of {column.name!r} are of the type {known.dtype}")
        gaps = [each for each in known.tolist() if is_gap(each)]
        if column.gap is FILLED and None in gaps:
            raise Unsupported(
                f"it knows the level None in {column.name!r}, which the imputer before it lets through. Add a row "
                "with None to the sample"
            )
        gap = gaps[0] if len(gaps) == 1 and column.gap is np.nan else column.gap
        values = [each for each in known.tolist() if not is_gap(each) and each != gap]
        labelled.append({_label(value, feature): value for value in values})
        questions.append([*values, gap, object(), *(gaps if len(gaps) > 1 else [gap] * 2)[:2]])
    rows = np.empty((max(map(len, questions)), len(columns)), dtype=object)
    for at, asked in enumerate(questions):
        rows[:, at] = asked + asked[-1:] * (len(rows) - len(asked))
    found, answers = encode(rows), []
    for at, (levels, rare) in enumerate(zip(labelled, _infrequent(fitted), strict=True)):
        values, rare_values = found[: len(questions[at]), at], set(rare)
        if not np.array_equal(values[-1], values[-2], equal_nan=True):
            raise Unsupported(_TWO_GAPS)
        infrequent = {label for label, value in levels.items() if value in rare_values}
        answers.append(_Answers(list(levels), values[:-2], infrequent))
    return answers


def _label(level: Any, feature: Feature) -> str:
    """As a program spells the feature's value."""
    if feature.form == "strings" and isinstance(level, str):
        if level.encode(errors="replace").decode() != level:
            raise Unsupported(f"the level {level!r:.60} of {feature.name!r} is not valid Unicode")
        return str(level)
    if feature.form != "strings" and isinstance(level, Real | np.bool_):
        if feature.type == "boolean" and level in (0, 1):
            return BOOLEAN_LABELS[bool(level)]
        if isinstance(level, int | np.integer) and abs(int(level)) >= EXACT_INTEGERS:
            raise Unsupported(f"the level {level} of {feature.name!r} is too large for float64. Use strings")
        return number_label(float(level))
    holds = "strings" if feature.form == "strings" else "no strings"
    raise Unsupported(f"it has the level {level!r:.60}, and {feature.name!r} holds {holds} in the sample")
