"""How a dataset is read, column by column."""

from collections.abc import Mapping
from typing import Any, get_args

from featurizers.core.table import ColumnType
from featurizers.formats.datasets.dataset import StoredTable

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
        "first_values": {each["name"]: [row[each["name"]] for row in first_rows] for each in columns.shown},
        "types": get_args(ColumnType),
    }
