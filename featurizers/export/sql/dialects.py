"""What differs between databases: spellings, limits, and how a typed column is read.

In templates, `{0}` is the first operand. The loops use the names `item`, `place` and `so_far`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Literal, TypeAlias

DialectName: TypeAlias = Literal["duckdb", "postgres", "sqlite", "spark"]


class Dialect(ABC):
    title: str
    double, text, integer = "DOUBLE", "VARCHAR", "BIGINT"
    most_columns: int
    most_layers: int
    longest_name: int | None = None  # in bytes
    ignores_case = True  # in quoted names
    checks_range = False  # whether overflow and underflow are errors
    fence = ""  # keeps a subquery from being merged into the next, which would copy its expressions
    screen = ""  # passes the columns {0} on unchanged, in a way that the optimizer cannot see through
    nan_as_null = "NULLIF({0}, CAST('NaN' AS DOUBLE))"
    floor = "floor({0})"
    least, greatest = "least", "greatest"
    to_nfc: str | None = None
    trim, trim_left, trim_right = "trim({0}, {1})", "ltrim({0}, {1})", "rtrim({0}, {1})"
    find = "instr"
    is_ascii = "octet_length({0}) = length({0})"
    lower_ascii = "lower({0})"
    xor: str
    shift_right = "({0} >> {1})"
    read_number = "CAST({0} AS DOUBLE)"
    read_text: str  # without the column's collation, which might make two levels equal
    read_seconds: str
    read_item: str  # of a vector; {1} counts from 0
    entry: str | None = None  # of the constant array {0}; {1} counts from 0
    position: str | None = None  # of {1} in the constant array {0}, from 1; 0 if it is not there
    is_whole_code: str  # such as 12.0, which the reader takes for 12
    map_characters: str  # joins {1} for each `item` of {0}, whose `place` counts from 1
    map_words = ""  # with NFC only: joins {1} for each `item` between the spaces of {0}
    fold: str  # starts `so_far` at 0, and sets it to {1} for each `place` from 0 to {0}
    to_bytes: str
    count_bytes: str
    byte: str  # of the bytes {0} at the offset {1}

    def quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def can_quote(self, name: str) -> bool:
        return bool(name) and "\0" not in name

    def number(self, value: float) -> str:
        if math.isnan(value):
            return f"CAST(NULL AS {self.double})"
        if math.isinf(value):
            return f"CAST('{'-' * (value < 0)}Infinity' AS {self.double})"
        return f"(-{self._magnitude(-value)})" if value < 0 else self._magnitude(abs(value))

    def _magnitude(self, value: float) -> str:
        """With an exponent, so that it is no decimal."""
        return text if "e" in (text := repr(value).removesuffix(".0")) else f"{text}e0"

    @abstractmethod
    def string(self, text: str) -> str: ...

    def numbers(self, values: Sequence[float]) -> str:
        return self.array([self.number(each) for each in values])

    def array(self, items: Sequence[str]) -> str:
        return f"[{', '.join(items)}]"

    def code_point(self, point: int) -> str:
        """In a regular expression."""
        return f"\\x{{{point:x}}}"


def _pieces(text: str, character: str) -> list[str]:
    """Quoted runs, with a call for each character that a file or a terminal might not keep, such as a return."""
    pieces = []
    for is_printable, run in groupby(text, str.isprintable):
        if is_printable:
            pieces.append("'" + "".join(run).replace("'", "''") + "'")
        else:
            pieces += [f"{character}({ord(each)})" for each in run]
    return pieces or ["''"]


def _escaped(text: str, needs_escape: Callable[[str], bool]) -> str:
    """With `\\u` escapes for the characters that would be hard to see, and for those of `needs_escape`."""
    return "".join(
        f"\\u{ord(each):04x}"
        if ord(each) < 0x10000 and (needs_escape(each) or not each.isprintable())
        else each
        for each in text
    )


_WHOLE_CODE = "'^(0|-?[1-9][0-9]*)[.]00?$'"
_RECURSIVE_FOLD = (
    "(WITH RECURSIVE folding(place, so_far) AS (SELECT 0, CAST(0 AS BIGINT) UNION ALL "
    "SELECT place + 1, {1} FROM folding WHERE place <= {0}) SELECT so_far FROM folding WHERE place > {0})"
)


class DuckDB(Dialect):
    title = "DuckDB"
    most_columns, most_layers = 100_000, 200
    to_nfc = "nfc_normalize({0})"
    is_ascii = "strlen({0}) = length({0})"
    xor = "xor({0}, {1})"
    read_text = 'CAST({0} AS VARCHAR) COLLATE "C"'
    read_seconds = "epoch({0})"
    read_item = "{0}[{1} + 1]"
    entry = "list_extract({0}, CAST({1} AS INTEGER) + 1)"
    position = "COALESCE(list_position({0}, {1}), 0)"
    is_whole_code = f"regexp_matches({{0}}, {_WHOLE_CODE})"
    map_characters = "array_to_string(list_transform(string_split({0}, ''), lambda item, place: {1}), '')"
    map_words = "array_to_string(list_transform(string_split({0}, ' '), lambda item: {1}), '')"
    fold = "list_reduce(list_prepend(0, range({0} + 1)), lambda so_far, place: {1})"
    to_bytes, count_bytes = "hex(encode({0}))", "(length({0}) // 2)"
    byte = "CAST('0x' || substr({0}, 2 * {1} + 1, 2) AS BIGINT)"

    def string(self, text: str) -> str:
        first, *rest = _pieces(text, "chr")
        return f"concat({', '.join([first, *rest])})" if rest else first


class Postgres(Dialect):
    title = "PostgreSQL"
    double, text = "float8", "text"
    most_columns, most_layers, longest_name = 1600, 200, 63
    ignores_case, checks_range, fence = False, True, " OFFSET 0"
    nan_as_null = "NULLIF({0}, 'NaN'::float8)"
    to_nfc = "normalize({0}, NFC)"
    trim, find = "btrim({0}, {1})", "strpos"
    lower_ascii = 'lower({0} COLLATE "C")'
    xor = "({0} # {1})"
    read_number, read_text = "CAST({0} AS float8)", 'CAST({0} AS text) COLLATE "C"'
    read_seconds = "CAST(extract(epoch FROM {0}) AS float8)"
    read_item = "{0}[array_lower({0}, 1) + {1}]"
    entry = "({0})[CAST({1} AS integer) + 1]"
    position = "COALESCE(array_position({0}, {1}), 0)"
    is_whole_code = f"{{0}} ~ {_WHOLE_CODE}"
    map_characters = (
        "array_to_string(ARRAY(SELECT {1} FROM unnest(string_to_array({0}, NULL)) "
        "WITH ORDINALITY AS items(item, place) ORDER BY place), '')"
    )
    map_words = map_characters.replace("NULL", "' '")
    fold = _RECURSIVE_FOLD
    to_bytes, count_bytes = "convert_to({0}, 'UTF8')", "length({0})"
    byte = "CAST(get_byte({0}, {1}) AS BIGINT)"

    def number(self, value: float) -> str:
        return (
            f"'{repr(value).removesuffix('.0')}'::float8" if math.isfinite(value) else super().number(value)
        )

    def string(self, text: str) -> str:
        """An E string means the same whatever `standard_conforming_strings` is. Text there holds no NUL."""
        escaped = _escaped(text.replace("\0", "\t(nul)\t"), "\\".__contains__).replace("'", "''")
        return f"E'{escaped}'" if "\\" in escaped else f"'{escaped}'"

    def numbers(self, values: Sequence[float]) -> str:
        return "'{" + ",".join("NULL" if math.isnan(each) else repr(each) for each in values) + "}'::float8[]"

    def array(self, items: Sequence[str]) -> str:
        return f"ARRAY{super().array(items)}"

    def code_point(self, point: int) -> str:
        return f"\\U{point:08x}"


class SQLite(Dialect):
    title = "SQLite"
    double, text = "REAL", "TEXT"
    most_columns, most_layers, fence = 2000, 200, " LIMIT -1 OFFSET 0"
    nan_as_null = "{0}"
    least, greatest = "min", "max"
    is_ascii = "length(CAST({0} AS BLOB)) = length({0})"
    xor = "(({0} | {1}) - ({0} & {1}))"
    # A cast alone would read '' and 'NA' as 0.
    read_number = "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END"
    read_text = "CAST({0} AS TEXT)"
    # Its own functions round to milliseconds, so the fraction is read apart.
    read_seconds = (
        "CASE WHEN typeof({0}) <> 'text' THEN CAST({0} AS REAL) WHEN substr({0}, 20, 1) = '.' THEN "
        "strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 21), '0123456789')) + CAST(substr({0}, 20) AS REAL) "
        "ELSE CAST(strftime('%s', {0}) AS REAL) END"
    )
    read_item = "CASE WHEN json_valid({0}) THEN json_extract({0}, '$[{1}]') END"
    is_whole_code = (
        "({0} GLOB '*.0' OR {0} GLOB '*.00') AND ({0} IN ('0.0', '0.00') OR ({0} GLOB '[1-9]*' OR {0} GLOB '-[1-9]*') "
        "AND ltrim(substr({0}, 2), '0123456789') IN ('.0', '.00'))"
    )
    map_characters = (
        "(WITH RECURSIVE items(place, item, so_far) AS (SELECT 1, substr({0}, 1, 1), '' UNION ALL "
        "SELECT place + 1, substr({0}, place + 1, 1), so_far || {1} FROM items WHERE item <> '') "
        "SELECT so_far FROM items WHERE item = '')"
    )
    fold = _RECURSIVE_FOLD
    to_bytes, count_bytes = "CASE WHEN {0} IS NOT NULL THEN hex({0}) END", "(length({0}) / 2)"
    byte = (
        "(instr('123456789ABCDEF', substr({0}, 2 * {1} + 1, 1)) * 16 + "
        "instr('123456789ABCDEF', substr({0}, 2 * {1} + 2, 1)))"
    )

    def number(self, value: float) -> str:
        return ("9e999" if value > 0 else "(-9e999)") if math.isinf(value) else super().number(value)

    def _magnitude(self, value: float) -> str:
        """Its parser can miss by an ulp, but not on whole numbers. Scaling by a power of two is exact."""
        if value.is_integer() and value < 2**53:
            return f"{value:.1f}"
        if value < 2**20 and (value * 1024).is_integer():
            return repr(value)
        fraction, exponent = math.frexp(value)
        whole, exponent = int(fraction * 2**53), exponent - 53
        steps = [*[62] * (abs(exponent) // 62), abs(exponent) % 62]
        operator = " * " if exponent > 0 else " / "
        return "(" + operator.join([f"{whole}.0", *(str(1 << step) for step in steps)]) + ")"

    def string(self, text: str) -> str:
        pieces = _pieces(text, "char")
        while len(pieces) > 1:  # in brackets, since an expression is as deep as it is long
            pieces = [f"({' || '.join(pieces[start : start + 50])})" for start in range(0, len(pieces), 50)]
        return pieces[0]


class Spark(Dialect):
    title = "Spark SQL"
    text = "STRING"
    # Its analyzer gives up after 100 passes, and takes a little over one for each subquery.
    most_columns, most_layers = 10_000, 70
    # It would copy each subquery's expressions into the next wherever an input is a constant, and into any
    # filter on a feature. They double in size with each subquery, and planning never ends.
    screen = "LATERAL VIEW inline(array(struct({0})))"
    nan_as_null = "nanvl({0}, CAST(NULL AS DOUBLE))"
    # Its floor gives a BIGINT.
    floor = "CASE WHEN abs({0}) < 4503599627370496e0 THEN CAST(floor({0}) AS DOUBLE) ELSE {0} END"
    trim, trim_left, trim_right = (
        f"trim({side} {{1}} FROM {{0}})" for side in ("BOTH", "LEADING", "TRAILING")
    )
    xor, shift_right = "({0} ^ {1})", "shiftright({0}, {1})"
    read_text = "CAST({0} AS STRING)"
    # A cast would read a date, or a timestamp without a zone, in the session's time zone.
    read_seconds = (
        "CAST(CASE WHEN typeof({0}) = 'timestamp' THEN unix_micros(CAST({0} AS TIMESTAMP)) ELSE timestampdiff("
        "MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', CAST({0} AS TIMESTAMP_NTZ)) END AS DOUBLE) / 1e6"
    )
    read_item = "try_element_at({0}, {1} + 1)"
    entry = "try_element_at({0}, CAST({1} AS INT) + 1)"
    position = "COALESCE(array_position({0}, {1}), 0)"
    is_whole_code = f"{{0}} RLIKE {_WHOLE_CODE}"
    map_characters = (
        "array_join(transform(transform(sequence(1, length({0})), place -> substr({0}, place, 1)), "
        "(item, before) -> transform(array(before + 1), place -> {1})[0]), '')"
    )
    fold = "aggregate(sequence(0, {0}), CAST(0 AS BIGINT), (so_far, place) -> {1})"
    to_bytes, count_bytes = "hex({0})", "CAST(length({0}) / 2 AS INT)"
    byte = "CAST(conv(substr({0}, 2 * {1} + 1, 2), 16, 10) AS BIGINT)"

    def quoted(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def can_quote(self, name: str) -> bool:
        """Spark puts a setting or a variable of the environment in place of ${...}, even within quotes."""
        return super().can_quote(name) and "${" not in name

    def string(self, text: str) -> str:
        return "'" + _escaped(text, "\\'$".__contains__) + "'"

    def array(self, items: Sequence[str]) -> str:
        return f"array({', '.join(items)})"


DIALECTS: dict[str, Dialect] = {
    "duckdb": DuckDB(),
    "postgres": Postgres(),
    "sqlite": SQLite(),
    "spark": Spark(),
}
