"""Counts one column of a batch, a block at a time, and compares it with the column's profile."""

import math
import sys
from collections import Counter
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Block, Floats, Ints, Strings, incomplete_rows
from ..core.table import Input
from ..profiles.baselines import Distribution, Vocabulary, count_sorted
from ..profiles.measures import LATER_DATES_SECONDS, finite_sorted, terms_of, vector_measures, vector_numbers
from ..profiles.profile import ColumnProfile
from ..statistics.counts import count_values
from .shares import moved, psi, reshuffled, rose

_REMEMBERED_STRINGS = 1000
_EXAMPLES = 5
_CHARTED_LEVELS = 20
_DAY = 86_400
_ROUNDED_DOWN, _ROUNDED_UP = Context(2, ROUND_FLOOR), Context(2, ROUND_CEILING)


class Finding(NamedTuple):
    figures: dict[str, Any]
    p_values: dict[str, float]  # by the reason that a small one would give


class Tally:
    """What every type has: gaps, and for all but categories one or more distributions."""

    # The service stores `sums`, so a change to their number or order needs a migration.
    totals: ClassVar[tuple[str, ...]] = ("rows", "missing")
    rows = missing = 0
    low, high = math.inf, -math.inf

    def __init__(self, profile: ColumnProfile) -> None:
        self.profile = profile
        self.counts: NDArray[Any] = np.zeros(len(profile.levels), dtype=np.int64)
        self.unlisted: Counter[str] = Counter()  # levels that the profile does not list
        self.binned = {name: _Binned(each) for name, each in profile.distributions.items()}

    def add(self, block: Block, weight: int = 1) -> None:
        """Each row counts `weight` times."""
        raise NotImplementedError

    def sums(self) -> Ints:
        arrays = [getattr(*place) for place in self._arrays()]
        return np.concatenate([[getattr(self, name) for name in self.totals], *arrays])

    def take_sums(self, sums: NDArray[Any]) -> NDArray[Any]:
        """Undoes `sums` with the first of these numbers, and gives the rest."""
        vars(self).update(zip(self.totals, sums[: len(self.totals)].tolist(), strict=True))
        sums = sums[len(self.totals) :]
        for owner, name in self._arrays():
            length = len(getattr(owner, name))
            setattr(owner, name, sums[:length])
            sums = sums[length:]
        return sums

    def _arrays(self) -> list[tuple[object, str]]:
        binned = [(each, name) for each in self.binned.values() for name in ("counts", "histogram")]
        return [(self, "counts"), *binned]

    def rounded_range(self) -> tuple[float, float]:
        """Outwards, to two digits: the exact range of one row would be that row."""
        down, up = _ROUNDED_DOWN.create_decimal(repr(self.low)), _ROUNDED_UP.create_decimal(repr(self.high))
        return max(float(down), -sys.float_info.max), min(float(up), sys.float_info.max)

    def finding(self) -> Finding:
        profile, first = self.profile, next(iter(self.binned.values()), None)
        figures = {
            "psi": first.psi() if first else None,
            "missing_rate": self.missing / self.rows,
            "training_missing_rate": profile.missing / profile.rows,
        }
        p_values = {name: each.p_value() for name, each in self.binned.items()}
        p_values["missing"] = moved(profile.missing, profile.rows, self.missing, self.rows)
        return Finding(figures, p_values)

    def histogram(self) -> dict[str, Any] | None:
        """The training and batch counts to draw."""
        for name, each in self.binned.items():
            counts = {"training": each.training.histogram, "batch": each.histogram.tolist()}
            return {"of": name, "edges": each.training.histogram_edges().tolist(), **counts}
        return None

    def _count(self, gaps: Any, weight: int, **measures: Floats) -> None:
        self.rows += weight * len(gaps)
        self.missing += weight * int(np.count_nonzero(gaps))
        for name in measures.keys() & self.binned.keys():
            self.binned[name].add(finite_sorted(measures[name]), weight)


class _Binned:
    def __init__(self, training: Distribution) -> None:
        self.training = training
        self._edges, self._histogram_edges = np.array(training.edges), training.histogram_edges()
        self.counts = np.zeros(len(training.counts), dtype=np.int64)
        self.histogram = np.zeros(len(training.histogram), dtype=np.int64)
        self.caution = 1.0  # the training sample counts as this many times smaller
        self.only: Literal["up", "down"] | None = None  # the one direction that is drift

    def add(self, ordered: Floats, weight: int) -> None:
        self.counts += weight * count_sorted(ordered, self._edges)
        self.histogram += weight * count_sorted(ordered, self._histogram_edges)

    def psi(self) -> float | None:
        return psi(self.training.counts, self.counts) if self.counts.any() else None

    def p_value(self) -> float:
        """Tests the share above each cut, which a shift moves, and between any two, which a spread does."""
        before, after = np.cumsum(self.training.counts) / self.caution, self.counts.cumsum()
        totals = before[-1], after[-1]
        before, after = before[:-1], after[:-1]
        if self.only == "down":
            return rose(before, totals[0], after, totals[1])
        if self.only == "up":
            return rose(totals[0] - before, totals[0], totals[1] - after, totals[1])
        ordered = before[:, None] > before
        between = (before[:, None] - before)[ordered], (after[:, None] - after)[ordered]
        shift, spread = (moved(a, totals[0], b, totals[1]) for a, b in ((before, after), between))
        return min(2 * min(shift, spread), 1.0)


class _Numbers(Tally):
    totals = (*Tally.totals, "below", "above", "outside")
    below = above = outside = 0
    headroom = 0.0  # above the training maximum, and still in range

    def _beyond(self, values: Floats) -> tuple[Any, Any]:
        """Which values lie below the training range, and which above. Notes the batch's own range too."""
        finite = np.isfinite(values)
        self.low = float(values.min(initial=self.low, where=finite))
        self.high = float(values.max(initial=self.high, where=finite))
        low, high = self.profile.min or 0.0, (self.profile.max or 0.0) + self.headroom
        return finite & (values < low), finite & (values > high)

    def add(self, block: Block, weight: int = 1) -> None:
        self._count(~np.isfinite(block[0]), weight, value=block[0])
        self._count_beyond(weight, *self._beyond(block[0]))

    def _count_beyond(self, weight: int, below: Any, above: Any) -> None:
        self.below += weight * int(np.count_nonzero(below))
        self.above += weight * int(np.count_nonzero(above))
        self.outside += weight * int(np.count_nonzero(below | above))

    def _with_values(self) -> tuple[int, int]:
        """The rows that could have been out of range, in training and in the batch."""
        return self.profile.rows - self.profile.missing, self.rows - self.missing

    def finding(self) -> Finding:
        found, (trained, sent) = super().finding(), self._with_values()
        found.figures.update(
            out_of_range_rate=self.outside / self.rows,
            min=self.low if self.low <= self.high else None,
            max=self.high if self.low <= self.high else None,
            training_min=self.profile.min,
            training_max=self.profile.max,
        )
        found.p_values["out_of_range"] = rose([0, 0], trained, [self.below, self.above], sent)
        return found


class _Dates(_Numbers):
    """Time moves on, so only a move to earlier dates is drift."""

    totals = (*_Numbers.totals, "later")
    later = 0
    headroom = LATER_DATES_SECONDS

    def __init__(self, profile: ColumnProfile) -> None:
        super().__init__(profile)
        for each in self.binned.values():
            each.only = "down"

    def add(self, block: Block, weight: int = 1) -> None:
        super().add(block, weight)
        self.later += weight * int(np.count_nonzero(block[0] > (self.profile.max or 0.0)))

    def finding(self) -> Finding:
        found = super().finding()
        found.figures["later_rate"] = self.later / self.rows
        return found

    def rounded_range(self) -> tuple[float, float]:
        return float(np.floor(self.low / _DAY) * _DAY), float(np.ceil(self.high / _DAY) * _DAY)


class _Vectors(_Numbers):
    def add(self, block: Block, weight: int = 1) -> None:
        gaps = incomplete_rows(block)
        values, row_of, _ = vector_numbers(block)
        gaps[row_of[np.isinf(values)]] = True
        self._count(gaps, weight, **vector_measures(block))
        self._count_beyond(
            weight, *(np.bincount(row_of[each], minlength=len(gaps)) > 0 for each in self._beyond(values))
        )

    def _with_values(self) -> tuple[int, int]:
        return self.profile.rows, self.rows


class _Strings(Tally):
    def __init__(self, profile: ColumnProfile) -> None:
        super().__init__(profile)
        self.vocabulary = known = profile.vocabulary or Vocabulary(b"", 0, 0)
        # The Good-Turing estimate of what is new varies this many times more than a plain count would.
        self.caution = 1 + 2 * known.twice / (known.once + 1)
        self.new: Counter[str] = Counter()

    def _remember(self, counter: Counter[str], more: dict[str, int]) -> None:
        """Count strings within bounded memory. Only those that are rare in the batch are undercounted."""
        counter.update(more)
        if len(counter) > 2 * _REMEMBERED_STRINGS:
            kept = dict(counter.most_common(_REMEMBERED_STRINGS))
            counter.clear()
            counter.update(kept)

    def _examples(self) -> list[str]:
        commonest = sorted(self.new.items(), key=lambda pair: (-pair[1], pair[0]))
        return [string[:200] for string, _ in commonest[:_EXAMPLES]]


class _Categories(_Strings):
    totals = (*Tally.totals, "unseen")
    unseen = 0

    def __init__(self, profile: ColumnProfile) -> None:
        super().__init__(profile)
        self._positions = {level: at for at, level in enumerate(profile.levels)}

    def add(self, block: Block, weight: int = 1) -> None:
        column: Strings = block[0]
        self._count(column.missing(), weight)
        unlisted: dict[str, int] = {}
        for level, count in count_values(column).items():
            if level in self._positions:
                self.counts[self._positions[level]] += weight * count
            elif level is not None:
                unlisted[level] = weight * count
        known = self.vocabulary.knows(unlisted)
        new = {level: unlisted[level] for level, seen in zip(unlisted, known, strict=True) if not seen}
        self.unseen += sum(new.values())
        self._remember(self.new, new)
        self._remember(self.unlisted, unlisted)

    def _with_rest(self, levels: int) -> tuple[Floats, Floats]:
        """The counts of the first levels, then that of all others: in training, and in the batch."""
        before, after = np.array(self.profile.counts[:levels], dtype=np.float64), self.counts[:levels]
        rest = self.profile.counted - before.sum(), self.rows - self.missing - after.sum()
        return np.append(before, rest[0]), np.append(after, float(rest[1]))

    def finding(self) -> Finding:
        found, profile, sent = super().finding(), self.profile, self.rows - self.missing
        counts, trained, once = np.array(profile.counts), profile.counted, self.vocabulary.once
        # Where the list was cut, the levels near its end are on it by luck, and would seem to shrink.
        cutoff = int(counts[-1]) if counts.sum() < trained else 0
        before, after = self._with_rest(int(np.count_nonzero(counts > cutoff + 6 * math.sqrt(cutoff))))
        commonest_unlisted = max(self.unlisted.values(), default=0)
        grown = rose(np.append(counts, cutoff), trained, np.append(self.counts, commonest_unlisted), sent)
        shrunk = rose(trained - before[:-1], trained, sent - after[:-1], sent)
        spread = reshuffled(before[:-1], after[:-1]) if sent else 1.0
        # Levels that training happened to miss could have been the one that grew.
        grown *= 1 + once**2 / (2 * self.vocabulary.twice + 1) / max(len(counts), 1)
        found.p_values["value"] = min(3 * min(grown, shrunk, spread), 1.0)
        found.p_values["unseen"] = rose(once / self.caution, trained / self.caution, self.unseen, sent)
        found.figures.update(
            psi=psi(before, after) if sent and trained else None,
            unseen_rate=self.unseen / self.rows,
            expected_unseen_rate=once / max(trained, 1) * sent / self.rows,
            unseen_examples=self._examples(),
        )
        return found

    def histogram(self) -> dict[str, Any]:
        before, after = (each.astype(int).tolist() for each in self._with_rest(_CHARTED_LEVELS))
        levels = self.profile.levels[:_CHARTED_LEVELS]
        return {"of": "value", "levels": levels, "training": before, "batch": after}


class _Texts(_Strings):
    totals = (*Tally.totals, "terms", "unknown")
    terms = unknown = 0

    def __init__(self, profile: ColumnProfile) -> None:
        super().__init__(profile)
        if "unknown_terms" in self.binned:
            self.binned["unknown_terms"].caution = self.caution
            self.binned["unknown_terms"].only = "up"

    def add(self, block: Block, weight: int = 1) -> None:
        column: Strings = block[0]
        texts = [text for text in column.to_list() if text is not None]
        documents = [terms for text in texts if (terms := terms_of(text))]
        used = list(set().union(*documents))
        new = {term for term, seen in zip(used, self.vocabulary.knows(used), strict=True) if not seen}
        found = [each & new for each in documents]
        shares = np.array([len(a) / len(b) for a, b in zip(found, documents, strict=True)])
        lengths = np.array([len(text) for text in texts], dtype=np.float64)
        self._count(column.missing(), weight, length=lengths, unknown_terms=shares)
        self.terms += weight * sum(map(len, documents))
        self.unknown += weight * sum(map(len, found))
        self._remember(self.new, Counter(term for each in found for term in sorted(each)))

    def finding(self) -> Finding:
        found = super().finding()
        found.figures.update(
            unknown_term_rate=self.unknown / self.terms if self.terms else None,
            expected_unknown_term_rate=self.vocabulary.once / max(self.profile.counted, 1),
            unknown_term_examples=self._examples(),
        )
        return found


def tally_for(column: Input, profile: ColumnProfile) -> Tally:
    kinds: dict[str, type[Tally]] = {
        "category": _Categories,
        "text": _Texts,
        "vector": _Vectors,
        "datetime": _Dates,
    }
    return kinds.get(column.type, _Numbers)(profile)
