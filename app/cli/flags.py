"""Groups of flags that several commands share: the settings, and the reader's options."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from featurizers.formats.options import ReadOptions

from ..base.settings import Settings

Command = Callable[..., None]

STORAGE = ("data_dir", "database_url", "database_wait_seconds")

_READING = {
    "types": "Column types, as in zip:category,age:number.",
    "missing": "More spellings of a missing value, as in -999,n.d.",
    "delimiter": "The character between cells, or tab.",
    "decimal": "The decimal mark: a point or a comma.",
    "encoding": "The text's encoding, such as cp1250.",
    "header_row": "The line of the column names, from 1; 0 for none.",
    "date_order": "How to read 01/02/2025: dmy, mdy or ymd.",
    "sheet": "The workbook's sheet.",
}


def with_settings(names: Iterable[str]) -> Callable[[Command], Command]:
    """The command's first parameter gets the `Settings`, so that flags, variables and help cannot drift apart."""
    return _with_flags([_setting(name) for name in names], _settings)


def with_reading(*, types: bool) -> Callable[[Command], Command]:
    """The command's first parameter gets the `ReadOptions`. Rows for a version take their `types` from it."""
    panel = "Reading the data (detected if left out)"
    flags = [
        _flag(name, str | None, typer.Option(help=text, rich_help_panel=panel))
        for name, text in _READING.items()
        if types or name != "types"
    ]
    return _with_flags(flags, ReadOptions.from_strings)


def _with_flags(
    flags: list[inspect.Parameter], build: Callable[[dict[str, Any]], Any]
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        def run(**values: Any) -> None:
            given = {flag.name: value for flag in flags if (value := values.pop(flag.name))}
            command(build(given), **values)

        parameters = [*list(inspect.signature(command).parameters.values())[1:], *flags]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _setting(name: str) -> inspect.Parameter:
    """Values stay text until the settings check them, as those of variables do."""
    field = Settings.model_fields[name]
    kind: Any = bool if field.annotation is bool else list[str] | None if field.default == [] else str | None
    shown = "" if field.default in (None, False, []) else f" Default: {field.default}."
    metavar = "PATH" if isinstance(field.default, Path) else name.rpartition("_")[2].upper()
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{field.description}{shown}",
        metavar=None if kind is bool else "N" if metavar.endswith("S") else metavar,
        show_default=False,
        rich_help_panel="Limits" if name.startswith("max_") else "Settings (also as FEATURIZERS_<NAME>)",
    )
    return _flag(name, kind, option)


def _flag(name: str, kind: Any, option: Any) -> inspect.Parameter:
    default = False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _settings(given: dict[str, Any]) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        source = f"--{name.replace('_', '-')}" if name in given else f"FEATURIZERS_{name.upper()}"
        raise typer.BadParameter(f"{first['msg']}.", param_hint=source) from None
