"""Weka's ARFF files, dense or sparse, read with liac-arff."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import arff

from ....errors import FeaturizerError
from ...cells.values import clean
from ..base import Batch, Tabular, batch_rows, transposed
from ..content import TextContent, unreadable

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]++)\s*(.*)", re.IGNORECASE | re.DOTALL)
_LEVELS = re.compile(rf"\{{(?:{_QUOTED}|[^}}])*+\}}")
_QUOTED_OR_SPACE = re.compile(rf"({_QUOTED})|\s+")
_TYPES = {"integer": "numeric", "date": "string"}  # it would cut 1.5 down to 1, and knows no dates
_FAULTS = {
    arff.BadNominalValue: "has a value that its @attribute does not list",
    arff.BadNumericalValue: "has a value that is not a number for a numeric @attribute",
    arff.BadDataFormat: "does not have one value for each @attribute",
    arff.BadAttributeType: "has an @attribute that is not numeric, nominal, string or date",
    arff.BadAttributeName: "repeats the name of an @attribute",
}


class Arff(Tabular):
    def __init__(self, text: TextContent) -> None:
        self._text, self._line = text, 0
        with self._decoded() as document:
            attributes = document["attributes"]
        super().__init__(text.context, {"format": "arff"}, [name for name, _ in attributes])
        self.warnings, self.position = text.warnings, text.content.position
        self.categorical = [clean(name) for name, kind in attributes if isinstance(kind, list)]

    @contextmanager
    def _decoded(self) -> Iterator[Any]:
        try:
            yield arff.load(self._lines(), return_type=arff.DENSE_GEN)
        except FeaturizerError:
            raise
        except (arff.ArffException, ValueError, LookupError, OverflowError, TypeError, csv.Error) as error:
            what = _FAULTS.get(type(error), "is not valid ARFF")
            raise unreadable(f"Line {self._line} {what}. Correct it.", self._line) from None

    def _lines(self) -> Iterator[str]:
        in_data = False
        for self._line, line in enumerate(self._text.lines(), 1):  # noqa: B020
            in_data = in_data or line.lstrip()[:5].lower() == "@data"
            yield line if in_data else _declaration(line)

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        with self._decoded() as document:
            width, cells = len(document["attributes"]), 0
            while rows := list(islice(document["data"], batch_rows(width))):
                cells += len(rows) * width
                self.context.check_bytes(8 * cells)  # a sparse file stands for far more than its size
                columns = transposed(rows, width)
                yield Batch(len(rows), [columns[position] for position in positions])
        self.read_as["encoding"] = self._text.encoding


def _declaration(line: str) -> str:
    """A line of the header as liac-arff takes it: Weka also allows tabs, comments and more types."""
    if line.lstrip()[:9].lower() == "@relation":
        return "@relation table"
    if not (found := _ATTRIBUTE.match(line)):
        return line.strip()
    if levels := _LEVELS.match(found[2]):
        # Its pattern for the levels can take exponential time if they hold a space.
        kind = _QUOTED_OR_SPACE.sub(lambda each: re.sub(r"\s", r"\\040", each[1] or ""), levels[0])
    else:
        kind = re.split(r"[\s%]", found[2].lower(), maxsplit=1)[0].lstrip("{")
    return f"@attribute {found[1]} {_TYPES.get(kind, kind)}"
