"""Tables written as files by other programs, and read back by our reader as plain values."""

import gzip
import io

import numpy as np
import pyarrow as pa

from featurizers.core.limits import DEFAULT_LIMITS
from featurizers.core.notices import Report
from featurizers.formats.datasets.in_memory import read_table
from featurizers.formats.options import ReadOptions
from featurizers.formats.rows.reader import RowOptions, RowReader


def written(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def arrow_stream(table, compression=None):
    buffer = io.BytesIO()
    with pa.ipc.new_stream(
        buffer, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
    ) as out:
        out.write_table(table)
    return buffer.getvalue()


def workbook(*rows, **sheets):
    """One sheet of these rows, or several by name."""
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, cells in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    return written(book.save)


def every_format(frame):
    """A pandas frame as each kind of file that is read."""
    files = {
        "csv": written(frame.to_csv, index=False),
        "csv_utf16": written(frame.to_csv, sep="\t", encoding="utf-16"),
        "json": written(frame.to_json, orient="records", date_format="iso"),
        "json_columns": written(frame.to_json, date_format="iso"),
        "json_split": written(frame.to_json, orient="split", date_format="iso"),
        "json_lines": written(frame.to_json, orient="records", lines=True, date_format="iso"),
        "parquet": written(frame.to_parquet),
        "arrow_file": written(frame.to_feather),
        "arrow_stream": arrow_stream(pa.Table.from_pandas(frame)),
        "xlsx": written(frame.to_excel, index=False),
    }
    zipped = ("csv", "json", "json_lines", "parquet", "arrow_stream", "xlsx")
    return files | {f"{name}_gzip": gzip.compress(files[name], mtime=0) for name in zipped}


def plain(block):
    """A block's rows, with None for NaN."""
    if isinstance(block, list):
        column = block[0]
        if hasattr(column, "offsets"):
            return [plain(each[None]) for each in np.split(column.values, column.offsets[1:-1])]
        return column.to_list()
    rows = np.where(np.isnan(block), None, block).T.tolist()
    return [row[0] for row in rows] if len(block) == 1 else rows


def values_of(table):
    names = [column.name for column in table.inputs]
    return dict(zip(names, map(plain, table.read(names, 0, table.rows)), strict=True))


def at_fit(source, limits=DEFAULT_LIMITS, **options):
    """The values of each column, once none is in doubt."""
    table = read_table(source, ReadOptions(**options), limits)
    for column in table.inputs:
        table.check_usable(column.name)
    return values_of(table)


def at_transform(table, source, limits=DEFAULT_LIMITS, report=None, **options):
    """The values that a version fitted on every column of `table` reads from `source`."""
    opened = RowReader(table.inputs, table.read_as).open(source, RowOptions(**options), limits)
    values = {column.name: [] for column in table.inputs}
    for frame, _ in opened.batches(report or Report()):
        start, others = 0, {"strings": iter(frame.strings), "vectors": iter(frame.vectors)}
        for column in table.inputs:
            if column.form == "dense":
                block, start = frame.dense[start : start + column.width], start + column.width
            else:
                block = [next(others[column.form])]
            values[column.name] += plain(block)
    return values
