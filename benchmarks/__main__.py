"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import os
import platform
import sys
from pathlib import Path

from . import (
    discretization,
    engines,
    growth,
    kinds,
    library,
    load,
    other_peers,
    scale,
    service,
    shortcuts,
    text,
)
from .harness import table

PARTS = ["speed", "kinds", "growth", "load", "wide", "peers", "scale", "shortcuts"]
USUAL = PARTS[:4]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: {', '.join(USUAL)})")
    parser.add_argument("--data", type=Path, help="a folder with ohsumed23.csv.gz, for the TF-IDF row")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}")
    comparisons = {
        "speed": lambda: [
            *service.rows(),
            *library.rows(),
            *text.rows(arguments.data),
            *discretization.rows(),
        ],
        "kinds": kinds.rows,
        "peers": lambda: [*engines.rows(), *other_peers.rows()],
        "shortcuts": shortcuts.rows,
    }
    reports = {
        "growth": growth.report,
        "wide": growth.wide_report,
        "load": load.report,
        "scale": scale.report,
    }
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    missed = []
    for part in arguments.parts or USUAL:
        rows = comparisons[part]() if part in comparisons else []
        print(f"\n## {part}\n\n{table(rows) if rows else reports[part]()}", flush=True)
        missed += [row.work for row in rows if not row.reaches(row.must)]
    if missed:
        sys.exit(f"\nShort of what they must reach: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
