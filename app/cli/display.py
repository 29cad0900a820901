"""What the commands print. Results go to standard output; progress, warnings and errors to standard error."""

import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import orjson
import typer
from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table
from rich.text import Text

from featurizers.core.notices import FeaturizerWarning, Notice
from featurizers.errors import FeaturizerError

P = ParamSpec("P")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SHOWN_FAULTS = 5
_SHOWN_ROWS = 5
_PIPE_WIDTH = 10_000  # a table that goes to a pipe is not folded

_signalled: list[int] = []


def console(errors: bool = False) -> Console:
    is_terminal = (sys.stderr if errors else sys.stdout).isatty()
    return Console(
        stderr=errors, highlight=False, markup=False, emoji=False, width=None if is_terminal else _PIPE_WIDTH
    )


def plain(value: Any) -> Text:
    """Names come from users' files, so none may be taken for markup or for a terminal's escape code."""
    if isinstance(value, float):
        value = f"{value:.4g}"
    elif isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return Text(_CONTROL.sub(lambda found: repr(found[0])[1:-1], "" if value is None else str(value)))


def say(line: str, aside: bool = False) -> None:
    """An aside goes to standard error, out of the way of a script that reads the output."""
    console(errors=aside).print(plain(line), soft_wrap=True)


def print_json(document: Any) -> None:
    sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    sys.stdout.flush()


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)


def print_items(keys: Sequence[str], items: Iterable[Mapping[str, Any]]) -> None:
    """A table of these keys of each item."""
    print_table([key.replace("_", " ") for key in keys], ([each.get(key) for key in keys] for each in items))


def print_warnings(notices: Iterable[Notice]) -> None:
    for each in notices:
        rows = ", ".join(map(str, each["rows"][:_SHOWN_ROWS])) + ", ..." * (each["count"] > _SHOWN_ROWS)
        where = f" Rows ({each['count']:,}): {rows}" if each["rows"] else ""
        _complain(f"Warning ({each['code']})", "yellow", each["detail"] + where)


@contextmanager
def progress_bar(shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Gives a function of the share that is done and of what is being done. It draws only on a terminal."""
    screen = console(errors=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
    )
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=screen,
        transient=True,
        redirect_stdout=False,
        disable=not (shown and screen.is_terminal),
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def advance(share: float, doing: str) -> None:
            if _signalled:  # pyarrow swallows an exception that comes while it imports pandas
                sys.exit(128 + _signalled[0])
            # Rich stops the clock of a complete task, and one stage's end is not the end of the work.
            bar.update(task, total=1, completed=min(share, 0.994), description=plain(doing).plain)

        yield advance


def friendly(command: Callable[P, None]) -> Callable[P, None]:
    """Ends a command that fails with a message and status 1. The command prints its own warnings."""

    @wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            with _exit_on_signals(), warnings.catch_warnings(action="ignore", category=FeaturizerWarning):
                return command(*args, **kwargs)
        except FeaturizerError as error:
            _complain(f"Error ({error.code})", "red", error.detail)
            others = [fault["detail"] for fault in error.errors if fault["detail"] not in error.detail]
            for detail in others[:_SHOWN_FAULTS]:
                console(errors=True).print(plain(f"  {detail}"), soft_wrap=True)
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            _complain(
                "Error", "red", f"{error.filename}: {error.strerror}." if error.filename else str(error)
            )
        except MemoryError:
            _complain("Error", "red", "There is not enough memory for this. Use fewer rows or features.")
        raise typer.Exit(1)

    return guarded


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """An exception, unlike a signal's own effect, removes partial outputs and temporary datasets on its way."""

    def stop(number: int, frame: object) -> None:
        _signalled.append(number)
        sys.exit(128 + number)

    heeded = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        _signalled.clear()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _complain(label: str, style: str, detail: str) -> None:
    console(errors=True).print(Text.assemble((f"{label}: ", style), plain(detail)), soft_wrap=True)
