"""Gives a command a flag for each setting, so that flags, variables and help cannot drift apart."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from ..base.settings import Settings

Command = Callable[..., None]

STORAGE = ("data_dir", "database_url", "database_wait_seconds")


def with_settings(names: Iterable[str]) -> Callable[[Command], Command]:
    """The command's first parameter gets the `Settings`."""
    flags = [_flag(name) for name in names]

    def decorate(command: Command) -> Command:
        def run(**values: Any) -> None:
            given = {flag.name: values.pop(flag.name) for flag in flags}
            command(_settings({name: value for name, value in given.items() if value}), **values)

        parameters = [*list(inspect.signature(command).parameters.values())[1:], *flags]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _flag(name: str) -> inspect.Parameter:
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
