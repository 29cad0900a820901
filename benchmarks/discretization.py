"""What a whole supervised fit of one column costs, counted in sorts of that column."""

from functools import partial

import numpy as np

import featurizers

from .harness import Row, compare, table

# Kind, rows, and the most sorts that it must and should take.
CASES = [("bin_mdlp", 1_000_000, 15, 5), ("bin_caim", 1_000_000, 15, 5), ("bin_chimerge", 100_000, 200, 50)]


def rows() -> list[Row]:
    return [_row(*case) for case in CASES]


def _row(kind: str, count: int, must: float, aim: float) -> Row:
    random = np.random.default_rng(0)
    y = random.integers(0, 3, count)
    x = y + random.normal(size=count)
    fit = partial(featurizers.fit, {"x": x, "y": y}, steps=[{"kind": kind}], target="y")
    learned = fit().parameters["steps"][0]
    if learned["sampled"] or len(learned["columns"]["x"]["edges"]) < 2:
        raise AssertionError(f"{kind} must part the three classes, on every row.")
    work = f"Fit `{kind}`, {count:,} rows"
    return compare(work, "one `np.argsort`", fit, partial(np.argsort, x), must, aim, as_cost=True)


if __name__ == "__main__":
    print(table(rows()))
