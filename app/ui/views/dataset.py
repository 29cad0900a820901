"""How a dataset is read, column by column."""

from collections.abc import Mapping
from typing import Any, get_args

from featurizers.core.table import ColumnType
from featurizers.formats.datasets.dataset import StoredTable

from ...base.figures import figure
from ..listing import Listing

_COLUMNS_A_PAGE = 15
_FIRST_VALUES = 4


def reading_view(table: StoredTable, query: Mapping[str, str]) -> dict[str, Any]:
    document, first_rows = table.document(), table.preview(_FIRST_VALUES)
    columns = Listing.of(document["columns"], query, "column", _COLUMNS_A_PAGE, lambda column: column["name"])
    return {
        "table": document,
        "columns": columns,
        "doubts": table.doubts,
        "first_values": {
            each["name"]: ", ".join(_as_read(row[each["name"]]) for row in first_rows)
            for each in columns.shown
        },
        "types": get_args(ColumnType),
    }


def _as_read(cell: Any) -> str:
    """A number has no commas here, since they would look like the file's own.

    >>> [_as_read(cell) for cell in (1951.0, 0.25, None, "none", [1.5, 2.0])]
    ['1951', '0.25', '(missing)', 'none', '[1.5, 2]']
    """
    if isinstance(cell, list):
        more = ", …" if len(cell) > _FIRST_VALUES else ""
        return f"[{', '.join(map(_as_read, cell[:_FIRST_VALUES]))}{more}]"
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return str(cell).removesuffix(".0")
    return "(missing)" if cell is None else figure(cell)
