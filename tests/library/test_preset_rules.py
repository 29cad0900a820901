"""What `linear` and `trees` make of each kind of column, judged by scikit-learn's models on new rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from featurizers import fit
from featurizers.fitting.presets import columns
from tests.support.tables import dense

ROWS = 2000
both = pytest.mark.parametrize("preset", ["linear", "trees"])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def held_out_r2(table, y, preset):
    table = pd.DataFrame({**table, "y": y})
    training, held_out = table[: len(table) * 3 // 4], table[len(table) * 3 // 4 :]
    featurizer = fit(training, target="y", task="regression", preset=preset)
    features, known = featurizer.training_set(training)
    model = HistGradientBoostingRegressor(max_iter=40) if preset == "trees" else Ridge(0.3)
    return model.fit(dense(features), known).score(dense(featurizer.transform(held_out)), held_out["y"])


def kinds_of(featurizer):
    return {step["kind"] for step in featurizer.spec["steps"]}


def test_a_linear_model_follows_a_curve(random):
    x = random.uniform(-3, 3, ROWS)
    y = np.cos(2 * x) + random.normal(0, 0.1, ROWS)
    assert held_out_r2({"x": x}, y, "basic") < 0.1
    assert held_out_r2({"x": x}, y, "linear") > 0.9


def test_a_linear_model_finds_a_rush_hour_that_only_working_days_have(random):
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 24 * 365, 4000), unit="h")
    y = at.hour.isin([8, 17]) * (at.day_of_week < 5) + random.normal(0, 0.02, 4000)
    assert held_out_r2({"at": at}, y, "linear") > 0.95


@both
def test_the_hour_is_the_local_one(preset):
    at = [f"2024-03-{day:02}T{hour:02}:00:00+05:30" for day in range(1, 20) for hour in (3, 9, 15)]
    featurizer = fit({"at": at}, preset=preset)
    row = dense(featurizer.transform({"at": ["2024-03-05T09:00:00+05:30"]}))[0]
    found = dict(zip(featurizer.feature_names, row, strict=True))
    reference = dense(
        fit({"at": [each[:19] for each in at]}, preset=preset).transform({"at": ["2024-03-05T09:00"]})
    )
    hours = [place for place, name in enumerate(found) if ":hour" in name]
    assert hours
    assert row[hours].tolist() == reference[0, hours].tolist()


@both
def test_a_date_without_a_time_has_no_hour_and_no_warning(preset):
    featurizer = fit({"day": pd.date_range("2023-01-01", periods=400).strftime("%Y-%m-%d")}, preset=preset)
    assert not [name for name in featurizer.feature_names if "hour" in name]
    assert not featurizer.warnings


@both
def test_a_category_of_many_levels_keeps_its_effect(preset, random):
    shop = random.integers(0, 700, 6000)
    y = random.normal(0, 1, 700)[shop] + random.normal(0, 0.2, 6000)
    assert held_out_r2({"shop": [f"s{each}" for each in shop]}, y, preset) > 0.75


@both
def test_a_category_of_noise_does_not_mislead_the_model(preset, random):
    x = random.normal(0, 1, 4000)
    table = {"x": x, "shop": [f"s{each}" for each in random.integers(0, 1500, 4000)]}
    assert held_out_r2(table, x + random.normal(0, 1, 4000), preset) > 0.42  # 0.5 is the most there is


@both
def test_a_title_that_training_never_saw_is_known_by_its_words(preset, random):
    ranks, rank = ["junior", "senior", "chief", "deputy"], random.integers(0, 4, 800)
    trades = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(800)]
    titles = [f"{ranks[at]} {trade} officer" for at, trade in zip(rank, trades, strict=True)]
    assert held_out_r2({"title": titles}, rank + random.normal(0, 0.1, 800), preset) > 0.9


@both
def test_common_names_are_levels_and_not_text(preset, random):
    districts = [f"{side} {name} Park" for side in ("North", "South") for name in map(chr, range(65, 91))]
    assert "tfidf" not in kinds_of(fit({"district": random.choice(districts, ROWS)}, preset=preset))


@both
def test_the_gap_between_two_numbers_or_dates_is_found(preset, random):
    built = random.uniform(1900, 2000, ROWS)
    sold = built + random.normal(0, 3, ROWS)
    assert held_out_r2({"built": built, "sold": sold}, np.abs(sold - built), preset) > 0.9
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1500, ROWS), unit="D")
    days = random.integers(1, 20, ROWS)
    assert held_out_r2({"start": start, "end": start + pd.to_timedelta(days, unit="D")}, days, preset) > 0.95


@both
def test_a_number_is_taken_for_a_code_only_if_it_acts_as_one(preset, random):
    shop = random.integers(0, 150, ROWS)
    noise = random.normal(0, 0.2, ROWS)
    assert held_out_r2({"shop": shop}, random.normal(0, 1, 150)[shop] + noise, preset) > 0.8
    assert "target_encode" not in kinds_of(
        fit({"shop": shop, "y": shop / 100 + noise}, target="y", preset=preset)
    )


@both
def test_no_choice_rests_on_a_name(preset, random):
    table = mixed(random, 400)
    renamed = {f"column {at}": values for at, values in enumerate(table.values())}
    first = fit(table, target="amount", preset=preset).transform(table)
    second = fit(renamed, target=f"column {list(table).index('amount')}", preset=preset).transform(renamed)
    assert np.array_equal(dense(first), dense(second), equal_nan=True)


def mixed(random, rows):
    """Every sort of column, with some that are nearly or wholly useless."""

    def gappy(values, share=0.2):
        return [None if random.random() < share else each for each in values]

    words = ["good", "bad", "tea", "price", "late", "kind", "cold", "again"]
    x, z = random.normal(0, 1, rows), random.lognormal(0, 1, rows)
    days = np.datetime64("2023-01-01T00") + random.integers(0, 20_000, rows)
    return {
        "x": gappy(x.tolist()),
        "z": z,
        "mostly_zero": np.where(np.arange(rows) == 3, 5.0, 0.0),
        "stars": random.integers(1, 6, rows),
        "constant": [7] * rows,
        "empty": [None] * rows,
        "one_number": [2.5] + [None] * (rows - 1),
        "one_level": ["a"] + [None] * (rows - 1),
        "one_date": ["2024-01-01"] + [None] * (rows - 1),
        "one_text": ["a lone remark of some length, in a column of gaps"] + [None] * (rows - 1),
        "member": gappy((x > 0).tolist()),
        "plan": gappy(random.choice(["a", "b", "c"], rows).tolist()),
        "zip": [f"z{each}" for each in random.integers(100, 100 + rows // 2, rows)],
        "review": gappy([" ".join(random.choice(words, 9)) for _ in range(rows)]),
        "marks": [" ".join(random.choice(list("!?.-"), 12)) for _ in range(rows)],
        "joined": gappy([f"{each}:00:00" for each in days]),
        "left": [str(each.astype("datetime64[D]") + 30) for each in days],
        "signal": random.normal(0, 1, (rows, 3)).tolist(),
        "basket": [[1.5] * (1 + at % 3) for at in range(rows)],
        "amount": x * np.log(z) + np.sin(3 * x),
        "yes": np.arange(rows) % 2 == 0,
        "colour": [["red", "green", "blue"][at % 3] for at in range(rows)],
        "town": gappy([f"t{at % 30}" for at in range(rows)], 0.1),
    }


def assert_usable(table, preset, target):
    featurizer = fit(table, target=target, preset=preset)
    gaps = [dict.fromkeys(table)]
    for features in (featurizer.transform(table), featurizer.transform(gaps)):
        assert features.shape[1] == len(set(featurizer.feature_names)) > 0
        assert not np.isinf(dense(features)).any()
        assert preset == "trees" or not np.isnan(dense(features)).any()
    assert target not in [each["name"] for each in featurizer.inputs]
    return featurizer


@both
@pytest.mark.parametrize("rows", [10, 400])
@pytest.mark.parametrize("target", [None, "amount", "yes", "colour", "town", "constant"])
def test_any_target_and_any_length(preset, rows, target, random):
    featurizer = assert_usable(mixed(random, rows), preset, target)
    assert set(featurizer.unused_columns) == {"constant", "empty"} - {target}


@both
def test_a_table_longer_than_the_sample(preset, random, monkeypatch):
    monkeypatch.setattr(columns, "SAMPLE_ROWS", 250)
    featurizer = assert_usable(mixed(random, 1000), preset, "amount")
    assert {"one_number", "one_level", "mostly_zero"}.isdisjoint(featurizer.unused_columns)


@both
def test_names_that_look_like_patterns_formulas_or_features(preset, random):
    table = mixed(random, 400)
    odd = {"x": "*", "z": "a'b\"\\c", "stars": "[x]?", "plan": "名前 ", "joined": "a:b", "zip": "a=b"}
    table = {odd.get(name, name): values for name, values in table.items()}
    steps = fit(table, target="amount", preset=preset).spec["steps"]
    taken = {step["name"] for step in steps} | {name for step in steps for name in step.get("features", ())}
    taken |= {f"{name}_{step['name']}" for step in steps if step.get("keep") for name in step["columns"]}
    table |= {name: random.integers(0, 3, 400) for name in sorted({*taken, "*_missing"} - set(table))}
    assert_usable(table, preset, "amount")


@both
def test_names_and_unspaced_sentences_that_never_repeat_are_text_and_keys_are_not(preset, random):
    def words(letters, length):
        return ["".join(random.choice(list(letters), length)) for _ in range(100)]

    table = {
        "firm": [f"{each} Ltd" for each in words("abcdefgh", 7)],
        "remark": words("我们今天很高兴这个产品不好用质量太差了", 20),
        "key": words("0123456789abcdef", 16),
    }
    assert fit(table, preset=preset).unused_columns == ["key"]


@both
def test_a_key_that_repeats_only_beyond_the_sample_is_kept(preset, random, monkeypatch):
    monkeypatch.setattr(columns, "SAMPLE_ROWS", 500)
    user = random.integers(0, 4000, 20_000)
    table = {
        "user": [f"u{each}" for each in user],
        "order": [f"o{at}" for at in range(20_000)],
        "y": user % 2,
    }
    assert fit(table, target="y", preset=preset).unused_columns == ["order"]


def test_numbers_too_small_for_knots_stay_straight(random):
    assert_usable({"p": random.random(300) * 1e-310, "x": random.random(300)}, "linear", None)
