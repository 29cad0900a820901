"""What `linear` and `trees` both work out before they write steps: the columns' roles, and derived columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from ...core.blocks import Floats, Ints, Strings
from ...core.table import Input
from ...steps.columns._calendar import DAY
from .columns import Column, Labels
from .dates import TREND, cycles_of
from .effects import FEWEST_ROWS, FINE_BINS, MOST_ROWS, Effects, binned
from .recipe import Recipe
from .strings import MANY_LEVELS, has_telling_words

_MOST_FEATURES = 1000  # well within the 1,664 columns of a PostgreSQL query
_MOST_CELLS = 250_000_000  # of the training table's features: 2 GB
_MOST_STUDIED = 500  # columns; in a wider table, a search would mostly find chance
_PAIRED_COLUMNS, _MOST_PAIRS = 8, 4
_MOST_ENCODED_CLASSES = 20
# More folds would give a row's label away, to a model that can also tell the levels apart by other features.
_FOLDS, _SMOOTHING = 5, 10
_LONGEST_STEM = 60


class _Derived(NamedTuple):
    name: str
    formula: str
    values: Floats
    words: str
    columns: tuple[Column, Column]


class Study:
    """Adds the step that makes derived columns to `recipe`, and lists those among the others."""

    def __init__(self, recipe: Recipe, columns: Sequence[Column], labels: Labels | None) -> None:
        if labels is not None and len(np.unique(labels.values)) < 2:
            labels = None  # there is nothing to learn from them
        self.recipe, self.labels = recipe, labels
        self.vectors = [each for each in columns if each.type == "vector"]
        plain = [each for each in columns if each.type != "vector"]
        varying = [each for each in plain if each.distinct > 1 or each.has_gaps or each.is_sampled]
        if varying or self.vectors:
            constant = {each.name for each in plain} - {each.name for each in varying}
            recipe.say(constant, "It has one value only, and was left out.")
            plain = varying
        self.numbers = [each for each in plain if each.type in ("number", "boolean")]
        self.dates = [each for each in plain if each.type == "datetime"]
        self.strings = [each for each in plain if each.input.form == "strings"]
        self.cycles = {each.name: cycles_of(each) if each.distinct > 1 else {} for each in self.dates}
        self.worded = [each for each in self.strings if has_telling_words(each)]
        self.room = min(_MOST_FEATURES, _MOST_CELLS // columns[0].total)  # features that may still be made
        self.room -= sum(each.input.width + each.has_gaps for each in columns)
        self.effects: Effects | None = None
        self.derived: dict[str, str] = {}  # formulas
        self._notes: list[tuple[list[str], str]] = []
        self._add_durations()
        if labels is not None and len(labels.rows) >= FEWEST_ROWS and 0 < len(plain) <= _MOST_STUDIED:
            self.effects = Effects(labels, dict(self._terms()))
            self._add_pairs(self.effects)
            self._add_prefixes(self.effects)
        if self.derived:
            recipe.steps.append({"kind": "expression", "features": self.derived})

    def finish(self) -> Recipe:
        for names, sentence in self._notes:
            self.recipe.say(names, sentence)
        return self.recipe

    @property
    def encoded_width(self) -> int:
        """How many features target encoding makes of a column; 0 if it cannot be used."""
        if self.labels is None or self.labels.is_regression:
            return int(self.labels is not None)
        classes = len(self.labels.target.labels)
        return 1 if classes == 2 else classes * (classes <= _MOST_ENCODED_CLASSES)

    def encode(self, columns: Sequence[Column]) -> list[str]:
        """Add the target's mean in each level, beside these columns. Gives the new columns' names."""
        names = [each.name for each in columns]
        self.recipe.say(names, "It has many levels, so each gets the target's mean in its rows.")
        return self._add_means(names)

    def encode_codes(self, columns: Sequence[Column]) -> list[str]:
        """The same for numbers that act as codes."""
        names = [each.name for each in columns]
        self.recipe.say(names, "It acts as a code, so each value also gets the target's mean in its rows.")
        return self._add_means(names)

    def known(self, column: Column, values: Floats | None = None) -> Floats:
        """The column, or other `values` of its sampled rows, in the rows that `effects` models."""
        assert self.labels is not None
        known: Floats = self.labels.of(column, MOST_ROWS, values)
        return known

    def ranked(self, columns: Sequence[Column]) -> list[Column]:
        """The columns from the most telling to the least, if that is known."""
        places = {name: at for at, name in enumerate(self.effects.ranked if self.effects else ())}
        return sorted(columns, key=lambda each: places.get(each.name, -1))

    def acts_as_code(self, column: Column) -> bool:
        """Whether a number's exact value tells more than its size does, as with a postal code or a shop's number."""
        if self.effects is None or not self.encoded_width or column.name in self.derived:
            return False
        if not FINE_BINS < column.distinct < 0.7 * column.filled or (column.numbers % 1).any():
            return False
        return self.effects.gain(np.unique(self.known(column), return_inverse=True)[1]) > 0

    def _add_means(self, names: list[str]) -> list[str]:
        return self.recipe.add_beside("target_encode", names, "mean", smoothing=_SMOOTHING, folds=_FOLDS)

    def _terms(self) -> Iterator[tuple[str, Ints]]:
        for column in self.numbers:
            yield column.name, binned(self.known(column), FINE_BINS)
        for column in self.strings:
            yield column.name, self.known(column).astype(np.intp)
        for column in self.dates:
            yield f"{column.name}:{TREND}", binned(self.known(column), FINE_BINS)
            for part, values in self.cycles[column.name].items():
                yield f"{column.name}:{part}", binned(self.known(column, values), 31)

    def _add_durations(self) -> None:
        for earlier, later in islice(combinations(self.dates, 2), 6):
            formula, words = f"({_read(later)} - {_read(earlier)}) / {DAY}", "The days from {} to {} are"
            days = (later.values - earlier.values) / DAY
            if len(np.unique(days[days == days])) > 1:
                name = f"days_{_stem(earlier)}_to_{_stem(later)}"
                self._add(_Derived(name, formula, days, words, (earlier, later)))

    def _add_pairs(self, effects: Effects) -> None:
        """Differences and ratios that tell more than the two numbers do, each by itself."""
        varied = [
            each for each in self.numbers if each.distinct > FINE_BINS and each.name not in self.derived
        ]
        pairs = combinations(self.ranked(varied)[:_PAIRED_COLUMNS], 2)
        candidates = [each for pair in pairs for each in _combined(*pair)]
        groups = [binned(self.known(each.columns[0], each.values), FINE_BINS) for each in candidates]
        for at in best_of(groups, effects, _MOST_PAIRS):
            self._add(candidates[at])

    def _add_prefixes(self, effects: Effects) -> None:
        """Codes are often nested, so that the first characters of a rare one name its group."""
        worded = {each.name for each in self.worded}
        for column in [
            each for each in self.strings if each.distinct > MANY_LEVELS and each.name not in worded
        ]:
            options = {length: _prefixes(column, length) for length in (1, 2, 3, 4)}
            lengths = [length for length, each in options.items() if 1 < each.distinct <= column.distinct / 3]
            for at in best_of([self.known(options[each]).astype(np.intp) for each in lengths], effects, 1):
                name = self.recipe.free(f"{_stem(column)}_prefix")
                self.derived[name] = f"prefix({_read(column)}, {lengths[at]})"
                self.strings.append(replace(options[lengths[at]], input=Input(name=name, type="category")))
                self._notes.append(([column.name], f"Its first characters are a category too, {name!r}."))

    def _add(self, derived: _Derived) -> None:
        name, (first, second) = self.recipe.free(derived.name), derived.columns
        self.derived[name] = derived.formula
        present = first.total - (first.has_gaps or second.has_gaps)
        values = np.where(np.isfinite(derived.values), derived.values, np.nan)
        self.numbers.append(Column(Input(name=name, type="number"), present, first.total, first.rows, values))
        words = derived.words.format(repr(first.name), repr(second.name))
        self._notes.append(([first.name, second.name], f"{words} a number too, {name!r}."))


def best_of(
    candidates: Sequence[Ints], effects: Effects, most: int, fits: Callable[[int], bool] = lambda at: True
) -> Iterator[int]:
    """The positions of the terms that gain most, each judged with the ones before it added to `effects`."""
    left = list(range(len(candidates)))
    for _ in range(most):
        gains = {at: effects.gain(candidates[at]) for at in left if fits(at)}
        if not (
            left := sorted((at for at in gains if gains[at]), key=gains.__getitem__, reverse=True)[: 4 * most]
        ):
            return
        effects.absorb(candidates[left[0]])
        yield left.pop(0)


def _combined(first: Column, second: Column) -> Iterator[_Derived]:
    if 0.2 < first.numbers.std() / second.numbers.std() < 5:  # else one would drown the other
        formula, name = f"{_read(first)} - {_read(second)}", f"{_stem(first)}_minus_{_stem(second)}"
        yield _Derived(name, formula, first.values - second.values, "{} minus {} is", (first, second))
    for above, below in [(first, second), (second, first)]:
        if below.numbers.min() > 0 and above.numbers.min() >= 0:
            formula, name = f"{_read(above)} / {_read(below)}", f"{_stem(above)}_per_{_stem(below)}"
            yield _Derived(name, formula, above.values / below.values, "{} divided by {} is", (above, below))
            return


def _prefixes(column: Column, length: int) -> Column:
    starts = [value and value[:length] for value in column.values.values]
    return replace(column, values=Strings(starts, column.values.codes))


def _read(column: Column) -> str:
    return f"col({column.name!r})"


def _stem(column: Column) -> str:
    return column.name[:_LONGEST_STEM].strip()
