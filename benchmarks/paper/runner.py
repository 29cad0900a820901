"""Reads the data sets, and runs evaluations whose replies can be kept between runs."""

import hashlib
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

import featurizers

from ..harness import markdown

Result = dict[str, Any]
Results = dict[tuple[str, str], Result]  # by candidate and model
Steps = list[dict[str, Any]]

TEXT_FILES = {"Ohsumed": "ohsumed23.csv.gz", "Banking77": "banking77.csv.gz"}
LUNG_FILE = "lung_cancer.csv"
UNIT_LENGTH = {"kind": "unit_length"}


def read_texts(path: Path) -> pa.Table:
    return pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True))


def tfidf(**options: Any) -> dict[str, Any]:
    return {"kind": "tfidf", "columns": ["text"], **options}


@dataclass(frozen=True)
class Runner:
    jobs: int
    saved: Path | None

    def evaluate(self, title: str, table: Any, test: Any = None, **request: Any) -> Results:
        """`title` stands for the data in the name of the saved reply."""
        digest = hashlib.sha256(json.dumps([title, request]).encode()).hexdigest()[:16]
        path = self.saved and self.saved / f"{digest}.json"
        if path and path.exists():
            reply = json.loads(path.read_text())
        else:
            start = time.process_time()
            reply = featurizers.evaluate(table, "label", test=test, jobs=self.jobs, **request)
            print(f"{title}: {time.process_time() - start:.0f} s of CPU in this process", file=sys.stderr)
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(reply))
        return {(each["candidate"], each["model"]): each for each in reply["results"]}


def figure(result: Result, measure: str) -> str:
    if "error" in result:
        return "–" if result["error"]["code"] == "negative_features" else result["error"]["code"]
    return f"{result[measure] if measure in result else result['weighted'][measure]:.3f}"


def section(title: str, header: list[str], lines: list[list[str]]) -> str:
    return f"### {title}\n\n{markdown(header, lines)}\n"
