"""Prints the tables of the F-max paper as Markdown, measured on public data with every step inside the folds."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

from featurizers import FeaturizerWarning

from .runner import LUNG_FILE, TEXT_FILES, Runner
from .search import search
from .tables import lung_tables, text_tables

PARTS = ["tables", "lung", "search"]


def sections(part: str, data: Path, runner: Runner) -> Iterator[str]:
    if part == "lung":
        yield from lung_tables(data / LUNG_FILE, runner)
        return
    for name, file in TEXT_FILES.items():
        yield from (text_tables if part == "tables" else search)(name, data / file, runner)


def main() -> None:
    files = [*TEXT_FILES.values(), LUNG_FILE]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with {', '.join(files)}")
    parser.add_argument("--part", choices=PARTS, action="append", help="may be repeated (default: all)")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one a core)")
    parser.add_argument(
        "--save", type=Path, help="keep replies in this folder, and reuse those that are there"
    )
    arguments = parser.parse_args()
    parts = arguments.part or PARTS
    needed = {file for part in parts for file in ([LUNG_FILE] if part == "lung" else TEXT_FILES.values())}
    if absent := sorted(file for file in needed if not (arguments.data / file).is_file()):
        parser.error(f"{arguments.data} has no {', '.join(absent)}")
    warnings.simplefilter("ignore", FeaturizerWarning)
    for part in parts:
        for each in sections(part, arguments.data, Runner(arguments.jobs, arguments.save)):
            print(each, flush=True)


if __name__ == "__main__":
    main()
