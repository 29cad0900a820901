"""Compares the presets with skrub and a tuned recipe, on CSV files whose last column is the target."""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..harness import duration, markdown
from ..processes import ROOT, peer_python
from .recipes import basic, dates_of, preset, tuned
from .scoring import MODELS, Outcome, Recipe, Split, measure

RIVALS = ["basic", "skrub", "tuned"]
_DRAWS = 200


def _skrub(path: Path, model: str, python: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "outcome.npz"
        command: list[Any] = [python, "-m", "benchmarks.quality.with_skrub", path.resolve(), model, output]
        subprocess.run(command, check=True, cwd=ROOT)
        with np.load(output) as saved:
            return Outcome(**{key: saved[key][()] for key in saved})


def _scores(split: Split, outcomes: list[Outcome]) -> Any:
    """A column for each outcome. The first row is its score, and the others are those of bootstrap samples."""
    rows = len(split.truth)
    draws = [np.arange(rows), *np.random.default_rng(0).integers(rows, size=(_DRAWS, rows))]
    return np.array([[split.score(each.predicted, drawn) for each in outcomes] for drawn in draws])


def _score_line(name: str, scores: Any) -> list[str]:
    leads = np.quantile(scores[1:, :1] - scores[1:, 2:], [0.025, 0.975], axis=0).T
    return [
        name,
        *(f"{each:.3f}" for each in scores[0]),
        *(f"{low:+.3f} to {high:+.3f}" for low, high in leads),
    ]


def _cost_line(name: str, model: str, ours: Outcome, peer: Outcome) -> list[str]:
    pairs = [(ours.fit_seconds, peer.fit_seconds), (ours.record_seconds, peer.record_seconds)]
    cells = [cell for own, other in pairs for cell in (duration(own), f"{other / own:,.1f}×")]
    return [name, model, f"{ours.width:,}", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds *.csv or *.csv.gz")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--skrub-python", type=Path, help="an interpreter with skrub (default: one is made)")
    arguments = parser.parse_args()
    if not (paths := sorted([*arguments.folder.glob("*.csv"), *arguments.folder.glob("*.csv.gz")])):
        parser.error(f"{arguments.folder} holds no *.csv or *.csv.gz")
    warnings.simplefilter("ignore")
    python, costs = arguments.skrub_python or peer_python("skrub"), []
    for model in arguments.models:
        by_table = {}
        for path in paths:
            split, name = Split(path), path.name.partition(".csv")[0]
            print(name, model, file=sys.stderr)
            recipes: list[Recipe] = [preset, basic, partial(tuned, dates=dates_of(split))]
            ours, default, expert = (measure(recipe, split, model) for recipe in recipes)
            peer = _skrub(path, model, python)
            label = f"{name} ({'R2' if split.is_regression else 'AUC'})"
            by_table[label] = _scores(split, [ours, default, peer, expert])
            costs.append(_cost_line(name, model, ours, peer))
        by_table["Mean"] = np.mean(list(by_table.values()), axis=0)
        header = ["Table", "Preset", *RIVALS, *(f"Lead over {rival}" for rival in RIVALS[1:])]
        print(
            f"## {model}\n\n{markdown(header, [_score_line(*each) for each in by_table.items()])}\n",
            flush=True,
        )
    header = ["Table", "Model", "Features", "Fit", "Speed against skrub", "One record", "Speed against skrub"]
    print(f"## Cost\n\n{markdown(header, costs)}")


if __name__ == "__main__":
    main()
