"""A version's reader, told what the training profiles show about how cells are spelled."""

from ..core.collector import collector_paused
from ..core.table import Input
from ..formats.cells.values import BOOLEANS
from ..formats.rows.reader import RowReader
from ..profiles.profile import ColumnProfile
from .version import Version

_FLAGS = {**BOOLEANS, "0": 0.0, "1": 1.0}


@collector_paused()
def reader_of(version: Version) -> RowReader:
    inputs = list(map(_with_boolean_words, version.inputs, version.profiles))
    # Releases that stored no digest took R's bare NA for a level, and a model may have learned from that.
    keeps_na = version.table_digest is None and version.read_as.get("format") == "csv"
    if keeps_na and any("NA" in profile.levels for profile in version.profiles):
        return RowReader(inputs, {**version.read_as, "keeps_na": True})
    return RowReader(inputs, version.read_as)


def _with_boolean_words(column: Input, profile: ColumnProfile) -> Input:
    """JSON's false and true stand for the levels that spell them, or for 0 and 1 where training had only those."""
    if column.type == "category":
        spellings = [
            [level for level in profile.levels if _FLAGS.get(level.lower()) == flag] for flag in (0, 1)
        ]
        is_counted = any(level.isdigit() and level not in _FLAGS for level in profile.levels)
        if is_counted or not any(spellings) or {"false", "true"} & {*profile.levels}:
            return column
        words = (next(iter(spellings[0]), "false"), next(iter(spellings[1]), "true"))
    elif column.type == "number" and _has_only_flags(profile):
        words = ("0", "1")
    else:
        return column
    return column.model_copy(update={"words": words})


def _has_only_flags(profile: ColumnProfile) -> bool:
    if not {profile.min, profile.max} <= {0, 1}:
        return False
    # A histogram gives each whole number a bin of its own, and so starts half a unit below the lowest.
    return profile.distributions["value"].low == (profile.min or 0) - 0.5
