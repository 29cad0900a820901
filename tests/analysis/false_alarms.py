"""How often drift alarms on fresh samples: `python -m tests.analysis.false_alarms` prints two tables."""

import warnings

import numpy as np
from featurizers_server.state.traffic.sampling import Sampler, Served, baseline_of

import featurizers
from featurizers.compare.drift import judge_counts
from featurizers.core.limits import LIBRARY_LIMITS
from featurizers.core.notices import Report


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


def fit_sample(random, rows, **more):
    table = sample(random, rows) | more
    categories = [name for name, values in table.items() if values.dtype == object]
    steps = [{"kind": "passthrough"}, {"kind": "one_hot", "max_categories": 3}]
    steps += [{"kind": "datetime_parts", "columns": [*more]}] if more else []
    return featurizers.fit(table, steps, types=dict.fromkeys(categories, "category"))


def alarms(training_rows, batch_sizes, trials):
    """Whether each batch had a drifted column, as (trials, sizes). Each trial draws its own training data."""
    random, found = np.random.default_rng(training_rows), []
    for _ in range(trials):
        featurizer = fit_sample(random, training_rows)
        found.append([bool(featurizer.drift(sample(random, rows))["drifted"]) for rows in batch_sizes])
    return np.array(found)


def served_counts(featurizer, *requests):
    """What a serving process makes of one round's requests."""
    sampler, samples, rows = Sampler(featurizer._runtime), [], 0
    for request in requests:
        served = Served(sampler)
        opened = served.sample(featurizer._runtime.reader.open(request, limits=LIBRARY_LIMITS), 0)
        rows += sum(frame.rows for frame, _ in opened.batches(Report()))
        sampler.load += served.load
        samples += served.samples
    return sampler.count_rows(rows, samples)


def served_alarms(training_rows, window_sizes, versions, hours):
    """Whether each hour of sound traffic had a drifted column, as (hours in all, sizes). Time moves on."""
    random, found = np.random.default_rng(training_rows + 1), []

    def times(rows, first_hour, length):
        return np.datetime64("2024-01-01", "s") + (3600 * (first_hour + length * random.random(rows))).astype(
            int
        )

    for _ in range(versions):
        featurizer = fit_sample(random, training_rows, time=times(training_rows, -8760, 8760))
        baseline = baseline_of(featurizer._version)
        for hour in range(hours):
            found.append([])
            for rows in window_sizes:
                requests = [
                    sample(random, n) | {"time": times(n, hour, 1)} for n in (rows // 4, rows * 3 // 4)
                ]
                found[-1].append(
                    bool(judge_counts(baseline, served_counts(featurizer, *requests))["drifted"])
                )
    return np.array(found)


if __name__ == "__main__":
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    sizes, trials = [40, 200, 1000, 5000], 300
    print(f"Batches with an alarm, of {trials}, for batches of {sizes} rows")
    for rows in (178, 1000, 20_000):
        print(f"{rows:>6} training rows:", *alarms(rows, sizes, trials).sum(axis=0), flush=True)
    sizes, versions, hours = [40, 200, 2000, 16_000], 100, 3
    print(f"Windows of served traffic with an alarm, of {versions * hours}, for windows of {sizes} rows")
    for rows in (178, 1000, 20_000):
        print(
            f"{rows:>6} training rows:", *served_alarms(rows, sizes, versions, hours).sum(axis=0), flush=True
        )
