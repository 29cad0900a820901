"""The whole query: its comment, its chain of subqueries and the names of its columns."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from ...errors import InvalidSpec, nearest_hint
from ...versions.runtime import Runtime
from ..lowering import CannotExport, Exported
from .arithmetic import Arithmetic
from .dialects import DIALECTS, Dialect
from .expressions import Expr
from .layers import Layers
from .writer import NATIVE, SqlWriter

DEFAULT_TABLE = "input"


def to_sql(
    runtime: Runtime,
    dialect_name: str,
    table: str = DEFAULT_TABLE,
    carry: Sequence[str] = (),
    schema: str | None = None,
    ref: str | None = None,
) -> str:
    """`ref` is the version's name on a server."""
    if dialect_name not in DIALECTS:
        hint = nearest_hint(str(dialect_name), DIALECTS)
        raise InvalidSpec(
            f"There is no dialect {dialect_name!r}.{hint} The dialects are: {', '.join(DIALECTS)}."
        )
    dialect, carry = DIALECTS[dialect_name], list(dict.fromkeys([carry] if isinstance(carry, str) else carry))
    source = ".".join(_quoted(dialect, part) for part in [*(schema.split(".") if schema else []), table])
    if (width := len(carry) + runtime.plan.width) > dialect.most_columns:
        raise _over_limit(dialect, f"The result would have {width:,} columns", dialect.most_columns)

    columns = _Columns(dialect)
    carried = [columns.read(name) for name in carry]
    names = _result_names(dialect, carry, runtime.feature_names)
    program = Exported(runtime.version, dialect.title, NATIVE)
    outputs = carried + SqlWriter(Arithmetic(dialect), columns.read_input).features_of(program)
    layers = Layers(outputs, dialect.most_columns)
    if layers.width > dialect.most_columns:
        raise _over_limit(dialect, f"A subquery would need {layers.width:,} columns", dialect.most_columns)
    if layers.count > dialect.most_layers:
        depths = [layers.layer_of(each) for each in outputs[len(carry) :]]
        feature = runtime.feature_names[depths.index(max(depths))]
        what = f"The feature {feature!r} would need a chain of {layers.count:,} subqueries"
        raise _over_limit(dialect, what, dialect.most_layers, "Make it with fewer steps or shorter formulas")

    version = ref or runtime.fingerprint[:12]
    lines = [f"-- Featurizers version {version}, fingerprint {runtime.fingerprint}, for {dialect.title}."]
    lines += [
        f"-- The feature {_in_comment(feature)} is named {_in_comment(name)} here."
        for feature, name in zip(runtime.feature_names, names[len(carry) :], strict=True)
        if feature != name
    ]
    prefix = (
        "stage" if table.lower().startswith("layer") else "layer"
    )  # a subquery's name would hide the table
    source = f"{source} AS source{_screen(dialect, columns.screened)}"
    for at, selection in enumerate(layers.selections()):
        fence = dialect.fence if at else ""
        lines.append(
            f"{', ' if at else 'WITH '}{prefix}{at} AS ({_select(selection or ['1 AS one'], source)}{fence})"
        )
        source = f"{prefix}{at}"
    results = [layers.sql_of(each) for each in outputs]
    if dialect.screen:
        made = [f"r{at}" for at in range(len(results))]
        lines.append(f", {prefix}{layers.count} AS ({_select(_aliased(results, made), source)})")
        source = f"{prefix}{layers.count}{_screen(dialect, made[len(carry) :])}"
        results = [*made[: len(carry)], *map(_screened, range(runtime.plan.width))]
    lines.append(_select(_aliased(results, map(dialect.quoted, names)), source))
    return "\n".join(lines) + "\n"


class _Columns:
    """The table's columns that the query reads."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._read: dict[str, tuple[str, Expr]] = {}
        self._behind_screen: dict[str, Expr] = {}

    @property
    def screened(self) -> list[str]:
        return list(self._behind_screen)

    def read_input(self, name: str) -> Expr:
        column = self.read(name)
        if not self._dialect.screen:
            return column
        hidden = Expr((_screened(len(self._behind_screen)),), named=True)
        return self._behind_screen.setdefault(str(column.parts[0]), hidden)

    def read(self, name: str) -> Expr:
        # With the table's name, since SQLite takes a quoted name that it does not know for a string.
        column = Expr((f"source.{_quoted(self._dialect, name)}",), named=True)
        twin, column = self._read.setdefault(_identity(self._dialect, name), (name, column))
        if twin != name:
            raise CannotExport(
                f"{self._dialect.title} cannot tell the columns {twin!r} and {name!r} apart. Rename one, and refit."
            )
        return column


def _screen(dialect: Dialect, columns: Sequence[str]) -> str:
    """What follows a table's name to pass columns through the dialect's screen."""
    if not (dialect.screen and columns):
        return ""
    fields = _aliased(columns, [f"c{at}" for at in range(len(columns))])
    return f"\n{dialect.screen.format(', '.join(fields))} screen"


def _screened(at: int) -> str:
    return f"screen.c{at}"


def _aliased(expressions: Iterable[str], names: Iterable[str]) -> list[str]:
    return [f"{each} AS {name}" for each, name in zip(expressions, names, strict=True)]


def _select(selection: Sequence[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(selection) + f"\nFROM {source}"


def _over_limit(
    dialect: Dialect, what: str, limit: int, advice: str = "Select fewer features"
) -> CannotExport:
    return CannotExport(
        f"{what}, and the limit for {dialect.title} is {limit:,}. {advice}, or use `transform`."
    )


def _quoted(dialect: Dialect, name: str) -> str:
    if not isinstance(name, str) or not dialect.can_quote(name):
        raise CannotExport(f"{name!r} cannot be the name of a table or a column in {dialect.title}.")
    return dialect.quoted(name)


def _identity(dialect: Dialect, name: str) -> str:
    """Equal for two names that the database takes for one."""
    name = _cut(name, dialect.longest_name)
    return name.lower() if dialect.ignores_case else name


def _cut(name: str, size: int | None) -> str:
    return name.encode(errors="replace")[:size].decode(errors="ignore")


def _result_names(dialect: Dialect, carry: Sequence[str], features: Sequence[str]) -> list[str]:
    """A feature's name that is too long, cannot be written or is taken gets a suffix made from the whole name."""
    if both := set(carry).intersection(features):
        raise InvalidSpec(
            f"{min(both)!r} is the name of a feature, so `carry` cannot add a column of that name."
        )
    names, taken = list(carry), {_identity(dialect, name) for name in carry}
    for name in features:
        while (
            _cut(name, dialect.longest_name) != name
            or not dialect.can_quote(name)
            or _identity(dialect, name) in taken
        ):
            suffix = "_" + hashlib.sha256(name.encode()).hexdigest()[:8]
            room = dialect.longest_name and dialect.longest_name - len(suffix)
            name = _cut(name.replace("\0", "_").replace("${", "$_"), room) + suffix
        names.append(name)
        taken.add(_identity(dialect, name))
    return names


def _in_comment(name: str) -> str:
    """On one line, and without the $ that Spark would expand."""
    return json.dumps(name).replace("$", "\\u0024")
