"""Chooses how each column of a training table is read, and says where that is in doubt."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from ...core.blocks import Block
from ...core.notices import LISTED_ROWS, Notice, notice
from ...core.table import ColumnType, Input
from ...errors import Fault, InvalidData, InvalidSpec, nearest_hint
from ...text.unspaced import are_unspaced_sentences
from ..cells.arrays import whole_array
from ..cells.columns import Invalid, read_column
from ..cells.durations import SECONDS
from ..cells.raw import Column, prepare
from ..cells.values import MARKERS, CellReader
from ..options import ReadOptions
from ..sources.base import BATCH_ROWS, Source, repeated_name
from .evidence import DURATION, FEW_LEVELS, MOST_WORDS, Evidence

_TYPED: tuple[ColumnType, ...] = ("number", "datetime", "vector", "boolean")
_RANGE = re.compile(
    r"\d+ ?(?:[-–]|to) ?\d+|\d+ ?(?:\+|(?:or|and) \w+)|(?:[<>≤≥]=?|over|under|above|below|\w+ than|up to) ?\d+",
    re.IGNORECASE,
)
_USABLE = "Turn it into numbers, strings, booleans, dates or lists of numbers."
_SEASON = re.compile(r"\d{4}[-/]\d\d")
_DECIMAL_MARKS = {"point": ".", "comma": ","}


class Reading(NamedTuple):
    """All that decides the values of a column."""

    input: Input
    decimal: str | None


class Survey:
    """The evidence on every column of a source."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options, self.names = source, options, source.names
        self.evidence = [
            Evidence(options.markers_for(name), options.date_order == "ymd") for name in self.names
        ]

    def check_options(self) -> None:
        """Refuse options that name a column which is not there."""
        known = set(self.names)
        for option in ("types", "missing"):
            named = getattr(self.options, option)
            for name in named if isinstance(named, dict) else ():
                if name not in known:
                    detail = f"`{option}` names {name!r}, which is not a column.{nearest_hint(name, known)}"
                    raise InvalidSpec(detail, errors=[Fault(detail=detail, pointer=f"/{option}")])

    def add(self, columns: Iterable[Column], rows: int) -> None:
        for evidence, column in zip(self.evidence, columns, strict=True):
            evidence.add(column, rows)

    def types(self) -> list[ColumnType]:
        declared = {**dict.fromkeys(self.source.categorical, "category"), **self.options.types}
        return [declared.get(name) or _type_of(each) for name, each in zip(self.names, self.evidence)]  # type: ignore[misc]  # noqa: B905

    def decimals(self, types: Sequence[ColumnType]) -> set[str]:
        """The decimal marks that the number columns show beyond doubt."""
        numeric = (each for each, kind in zip(self.evidence, types, strict=True) if kind == "number")
        return {decimal for each in numeric if (decimal := own_decimal(each))}

    def decimal(self, evidence: Evidence, decimals: set[str], trained: str | None = None) -> str | None:
        """A column's decimal mark: as given, as its cells show, as the file shows, or as in training."""
        if not self.source.has_locale:
            return "."
        shown = (
            self.options.decimal
            or own_decimal(evidence)
            or (min(decimals) if len(decimals) == 1 else trained)
        )
        if shown is not None:
            return shown
        # 1.234 is an everyday number, except in a file with semicolons or with decimal commas elsewhere.
        doubtful = "comma?" in evidence.first or (
            "point?" in evidence.first and (bool(decimals) or self.source.read_as.get("delimiter") == ";")
        )
        return None if doubtful else "."

    @cached_property
    def _orders(self) -> dict[str, tuple[str, ...]]:
        """The levels of each ordered category, spelled as its cells will be."""
        names, orders = list(self.source.ordered), {}
        for _, raws in islice(self.source.batches(names, BATCH_ROWS), 1):
            for name, raw in zip(names, raws, strict=True):
                if hasattr(array := whole_array(raw), "dictionary"):
                    cells = CellReader(
                        Input(name=name, type="category"), markers=self.options.markers_for(name)
                    )
                    levels = read_column(prepare(array.dictionary), cells)[0][0].to_list()
                    orders[name] = tuple(dict.fromkeys(filter(None, levels)))
        return orders

    def readings(self) -> list[Reading]:
        types = self.types()
        decimals = self.decimals(types)
        dated = (each for each, kind in zip(self.evidence, types, strict=True) if kind == "datetime")
        orders = {order for each in dated if (order := own_order(each))}
        readings = []
        for name, kind, evidence in zip(self.names, types, self.evidence, strict=True):
            how: dict[str, Any] = {"missing_markers": self.options.markers_for(name)}
            if kind == "number" and (units := _units(evidence)):
                how["unit"] = units[0]
            elif kind == "category" and name in self.source.ordered:
                how["order"] = self._orders.get(name)
            elif kind == "datetime" and evidence.separators:
                order = self.options.date_order or own_order(evidence)
                if order := order or (min(orders) if len(orders) == 1 else None):
                    how.update(date_order=order, date_separators="".join(sorted(evidence.separators)))
            elif kind == "boolean":
                how["words"] = _words(evidence)
            elif kind == "vector" and len(lengths := evidence.lengths - {0}) == 1:
                how.update(length=min(lengths), sparse=evidence.sparse)
            decimal = self.decimal(evidence, decimals) if kind == "number" else "."
            readings.append(Reading(Input(name=name, type=kind, **how), decimal))
        return readings


def own_decimal(evidence: Evidence) -> str | None:
    """The decimal mark of the column's first number that fits only one."""
    shown = evidence.first.keys() & _DECIMAL_MARKS
    return _DECIMAL_MARKS[min(shown, key=evidence.first.__getitem__)] if shown else None


def own_order(evidence: Evidence) -> str | None:
    """The date order that fits more cells than any other."""
    ranked = evidence.orders.most_common(2)
    return ranked[0][0] if len(ranked) == 1 or (ranked and ranked[0][1] > ranked[1][1]) else None


def _units(evidence: Evidence) -> list[str]:
    units = [trait.removeprefix("unit ") for trait in evidence.first if trait.startswith("unit ")]
    return units or [SECONDS] * (evidence.clocks > evidence.counts["number"])


def _words(evidence: Evidence) -> tuple[str, str] | None:
    spellings = {level.lower(): level for level in sorted(evidence.levels)}
    if spellings.keys().isdisjoint(("no", "yes")):
        return None
    return spellings.get("no", "no"), spellings.get("yes", "yes")


def _type_of(evidence: Evidence) -> ColumnType:
    counts, filled = evidence.counts, evidence.counts.total()
    kind = max(_TYPED, key=lambda kind: counts[kind])
    fitting, strays = counts[kind], filled - counts[kind]
    if kind == "number" and (
        "code" in evidence.first or ("long" in evidence.first and "fraction" not in evidence.first)
    ):
        return _string_type(evidence)
    if kind == "number" and DURATION in evidence.first:
        fitting, strays = fitting + evidence.clocks, strays - evidence.clocks
    if not strays:
        return kind
    if _are_brackets(evidence) if kind == "number" else kind == "datetime" and _are_seasons(evidence):
        return "category"
    # A few stray cells must not turn measurements into categories: the type stays, and is in doubt.
    if fitting and kind != "boolean":
        words = len(evidence.words)
        if (
            fitting >= 9 * strays
            or (fitting >= strays and words < MOST_WORDS)
            or (words <= 2 and len(evidence.levels) > 8)
        ):
            return kind
    return _string_type(evidence)


def _are_brackets(evidence: Evidence) -> bool:
    """Whether a few whole numbers and some words are answers to choose from: 0, 1, 2-10 and Over 100."""
    levels, counts = len(evidence.levels), evidence.counts
    if "fraction" in evidence.first or levels == len(evidence.words):
        return False
    common, ranges = (
        9 * counts["word"] > counts["number"],
        sum(map(bool, map(_RANGE.fullmatch, evidence.words))),
    )
    if levels > FEW_LEVELS:
        return common and ranges > 1
    # One word without a digit, such as `unknown`, more often stands for a gap.
    answers = len(evidence.words) > 1 or any(map(str.isdigit, "".join(evidence.words)))
    return bool(ranges) or (common and answers and counts.total() >= 3 * levels)


def _are_seasons(evidence: Evidence) -> bool:
    """2011-12 reads as a month, but not beside 2012-13."""
    return any(map(_SEASON.fullmatch, evidence.words)) and all(map(_SEASON.fullmatch, evidence.levels))


def _string_type(evidence: Evidence) -> ColumnType:
    filled = evidence.counts.total()
    words = 1 + evidence.spaces / filled
    # Chinese, Japanese and Thai have no spaces, and three bytes to a character.
    if evidence.bytes > 2 * evidence.characters and are_unspaced_sentences(
        dict.fromkeys(islice(evidence.levels, 1000), 1)
    ):
        return "text"
    if evidence.bytes > 2.5 * evidence.characters:
        words = max(words, evidence.characters / filled / 2.5)
    varied = len(evidence.levels) > min(filled / 2, 1000)
    return "text" if words >= 8 or (words >= 3 and varied) else "category"


class Conversion:
    """Reads batches by a survey's readings, and keeps what went wrong in each column."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.readings = survey.readings()
        self.inputs = [reading.input for reading in self.readings]
        self.rows = 0
        self.doubts = {name: repeated_name(name) for name in sorted(survey.source.repeated)}
        self._readers = [CellReader(*reading) for reading in self.readings]

    def read(self, columns: Iterable[Column], rows: int) -> list[Block]:
        blocks = []
        for column, reader in zip(columns, self._readers, strict=True):
            block, invalid = read_column(column, reader)
            if invalid is not None:
                self._doubt(reader.column.name, invalid)
            blocks.append(block)
        self.rows += rows
        return blocks

    def _doubt(self, name: str, invalid: Invalid) -> None:
        if name not in self.doubts:
            advice = "Correct it, list it in `missing`, or give the column another type in `types`."
            error = invalid.error(name, self.rows, advice)
            self.doubts[name] = notice(error.code, error.detail, name)
        doubt = self.doubts[name]
        doubt["count"] += len(invalid.rows)
        doubt["rows"] = [*doubt["rows"], *(invalid.rows[:LISTED_ROWS] + self.rows).tolist()][:LISTED_ROWS]

    def finish(self) -> tuple[dict[str, Any], list[Notice]]:
        """The table's `read_as` and warnings, once every row has been read."""
        source, options = self.survey.source, self.survey.options
        warnings = list(source.warnings)
        for column, evidence in zip(self.inputs, self.survey.evidence, strict=True):
            doubt = self.doubts.get(column.name)
            if column.name in options.types:
                if doubt and doubt["code"] == "invalid_value":
                    raise refusal(doubt)
            elif column.unit == "%" and "bare" in evidence.first:
                detail = (
                    f"Column {column.name!r} has numbers with and without a % sign, and 12% is 0.12. "
                    "Write them alike, or set `types` to number to read each as it is written."
                )
                self.doubts.setdefault(column.name, notice("ambiguous_value", detail, column.name))
            if doubt and doubt["code"] == "invalid_value" and (held := _unusable(evidence, doubt)):
                detail = f"Column {column.name!r} holds {held}, which cannot be used. {_USABLE}"
                doubt.update({"code": "unsupported_type", "detail": detail})
            if evidence.infinite and column.type == "number":
                detail = f"Column {column.name!r} has infinite values. A fit treats them as missing."
                warnings.append(notice("non_finite", detail, column.name, evidence.infinite))
            if column.type == "category":
                warnings += _category_warnings(column.name, evidence, column.name in options.types)
        read_as = dict(source.read_as)
        decimals = self.survey.decimals([column.type for column in self.inputs])
        if source.has_locale:
            read_as["decimal"] = options.decimal or self._file_decimal(decimals)
            if len(decimals) > 1 and not options.decimal:
                detail = "Some columns have decimal points and others decimal commas; each is read its way."
                warnings.append(notice("mixed_decimal_marks", f"{detail} Set `decimal` to allow only one."))
        for field, key in (("unit", "units"), ("date_order", "date_orders")):
            if chosen := {each.name: value for each in self.inputs if (value := getattr(each, field))}:
                read_as[key] = chosen
        if zones := self._zones(warnings):
            read_as["timezones"] = zones
        return read_as, [*self.doubts.values(), *warnings]

    def _zones(self, warnings: list[Notice]) -> dict[str, str]:
        zones = {}
        for column, evidence in zip(self.inputs, self.survey.evidence, strict=True):
            if column.type == "datetime" and evidence.zones:
                zone, fits = evidence.zones.zone()
                zones.update({column.name: zone} if zone else {})
                if not fits:
                    detail = (
                        f"Column {column.name!r} has offsets that no one time zone gives. Each time is read "
                        f"with its own, and the commonest, {zone or 'UTC'}, counts as the column's zone."
                    )
                    warnings.append(notice("mixed_offsets", detail, column.name))
        return zones

    def _file_decimal(self, decimals: set[str]) -> str | None:
        if decimals:
            return min(decimals) if len(decimals) == 1 else None
        pairs = zip(self.readings, self.survey.evidence, strict=True)
        return "." if any(how.decimal and "point?" in each.first for how, each in pairs) else None


def _unusable(evidence: Evidence, doubt: Notice) -> str | None:
    """What a column holds, if no cell of it could be read because of its type."""
    if doubt["count"] < evidence.counts.total():
        return None
    return evidence.strange or ("lists of other things than numbers" if evidence.counts["vector"] else None)


def no_rows() -> InvalidData:
    return InvalidData("The table has no rows. Give at least one row of data.", code="no_rows")


def refusal(doubt: Notice) -> InvalidData:
    """The error for a fit that needs a column in doubt."""
    fault = Fault(detail=doubt["detail"], column=doubt["column"] or "")
    faults = [Fault(**fault, row=row) for row in doubt["rows"][:1]] or [fault]
    return InvalidData(doubt["detail"], code=doubt["code"], errors=faults)


def _category_warnings(name: str, evidence: Evidence, declared: bool) -> Iterable[Notice]:
    if kept := sorted(level for level in evidence.levels if level.lower() in MARKERS):
        detail = f"Column {name!r} keeps {kept[0]!r} as a value. If it means no value, list it in `missing`."
        yield notice("marker_kept", detail, name)
    by_folded: dict[str, str] = {}
    for level in sorted(evidence.levels):
        if (other := by_folded.setdefault(level.casefold(), level)) != level:
            detail = (
                f"Column {name!r} has {other!r} and {level!r} as two categories. "
                "Set `fold_case` on `one_hot` to make them one."
            )
            yield notice("case_variants", detail, name)
            break
    if not declared and 0 < evidence.counts["word"] <= evidence.counts["number"]:
        detail = (
            f"Column {name!r} mixes numbers with other values, and is a category. `types` can change that."
        )
        yield notice("mixed_values", detail, name, evidence.counts["word"])
