"""How often drift alarms on fresh samples: `python -m tests.analysis.false_alarms` prints a table."""

import warnings

import numpy as np

import featurizers


def levels(random, rows, weights):
    return np.array(
        [f"level{n}" for n in random.choice(len(weights), rows, p=weights / weights.sum())], object
    )


def with_gaps(random, values, share):
    return np.where(random.random(len(values)) < share, None if values.dtype == object else np.nan, values)


def sample(random, rows):
    """24 columns: smooth, skewed, tied, mostly zero, with gaps, and categories with rare levels."""
    table = {f"normal{n}": random.normal(50, 10, rows) for n in range(6)}
    table |= {f"skewed{n}": random.lognormal(0, 1.5, rows) for n in range(4)}
    table |= {f"count{n}": random.poisson(n + 0.5, rows).astype(float) for n in range(4)}
    table |= {f"gappy{n}": with_gaps(random, random.random(rows), 0.01 + n / 10) for n in range(3)}
    return table | {
        "mostly_zero": random.exponential(size=rows) * (random.random(rows) < 0.1),
        "flag": random.random(rows) < 0.05,
        "few": levels(random, rows, np.ones(4)),
        "rare": levels(random, rows, np.array([0.9, 0.09, 0.007, 0.003])),
        "many": levels(random, rows, np.ones(100)),
        "long_tail": levels(random, rows, 1 / np.arange(1, 3000)),
        "gappy_levels": with_gaps(random, levels(random, rows, np.ones(6)), 0.05),
    }


def fit_sample(random, rows):
    table = sample(random, rows)
    categories = [name for name, values in table.items() if values.dtype == object]
    steps = [{"kind": "passthrough"}, {"kind": "one_hot", "max_categories": 3}]
    return featurizers.fit(table, steps, types=dict.fromkeys(categories, "category"))


def alarms(training_rows, batch_sizes, trials):
    """Whether each batch had a drifted column, as (trials, sizes). Each trial draws its own training data."""
    random, found = np.random.default_rng(training_rows), []
    for _ in range(trials):
        featurizer = fit_sample(random, training_rows)
        found.append([bool(featurizer.drift(sample(random, rows))["drifted"]) for rows in batch_sizes])
    return np.array(found)


if __name__ == "__main__":
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    sizes, trials = [40, 200, 1000, 5000], 300
    print(f"Batches with an alarm, of {trials}, for batches of {sizes} rows")
    for rows in (178, 1000, 20_000):
        print(f"{rows:>6} training rows:", *alarms(rows, sizes, trials).sum(axis=0), flush=True)
