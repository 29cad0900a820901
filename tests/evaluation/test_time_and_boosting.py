"""Folds by time and the boosting model, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict

from featurizers import FeaturizerError, evaluate
from tests.support.tables import customers

AS_IS = {"as is": [{"kind": "passthrough", "columns": ["x"]}]}


def drifting(rows=103):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {"at": pd.date_range("2024-01-01", periods=rows), "x": x, "y": x + np.arange(rows) / 9}
    )


def test_folds_by_time_are_scikit_learns_on_the_sorted_rows():
    table, errors, baseline = drifting(), [], []
    for past, future in TimeSeriesSplit(4).split(table):
        model = Ridge().fit(table[["x"]].iloc[past], table.y[past])
        errors.append(model.predict(table[["x"]].iloc[future]) - table.y[future])
        baseline += [*(table.y[future] - table.y[past].mean())]
    reply = evaluate(table.sample(frac=1, random_state=1), "y", candidates=AS_IS, folds=4, time_by="at")
    assert reply["results"][0]["fold_rmse"] == pytest.approx([np.sqrt(np.mean(each**2)) for each in errors])
    assert reply["baseline_rmse"] == pytest.approx(np.sqrt(np.mean(np.square(baseline))))
    assert (reply["rows"], reply["time_by"]) == (len(baseline), "at")


def test_rows_of_one_time_stay_together_and_those_without_one_are_left_out():
    # Each year has a label of its own, which is only ever predicted if a year is split.
    years = [2020] * 3 + [2021] * 40 + [2022] * 4 + [2023] * 2
    table = {"year": [*years, None], "x": [*years, 2023], "y": [f"in {each}" for each in [*years, 2023]]}
    table["y"][0] = "another"
    reply = evaluate(table, "y", candidates=AS_IS, models=["tree"], folds=3, time_by="year")
    assert (reply["rows"], reply["results"][0]["accuracy"]) == (46, 0)
    assert [each["code"] for each in reply["warnings"]] == ["missing_time"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_by": "att"}, "Did you mean 'at'"),
        ({"time_by": "y"}, "The target cannot"),
        ({"time_by": "kind"}, "a date or a number"),
        ({"time_by": "half"}, "is 1, and cross-validation needs 2"),
        ({"time_by": "at", "group_by": "kind"}, "Remove one"),
        ({"time_by": "at", "test": drifting()}, "with a test set"),
    ],
)
def test_a_time_that_cannot_make_folds_is_refused(options, message):
    table = drifting().assign(kind="a", half=np.arange(103) // 52 + 5)
    with pytest.raises(FeaturizerError, match=message):
        evaluate(table, "y", **options)


def test_boosting_is_scikit_learns_and_takes_gaps():
    table = drifting(200)
    table.loc[::7, "x"] = np.nan
    model, folds = HistGradientBoostingRegressor(max_iter=15), KFold(3, shuffle=True, random_state=0)
    errors = cross_val_predict(model, table[["x"]], table.y, cv=folds) - table.y
    reply = evaluate(table, "y", candidates=AS_IS, models=[{"kind": "boosting", "max_iter": 15}], folds=3)
    assert reply["results"][0]["mae"] == pytest.approx(errors.abs().mean())


def test_boosting_takes_gaps_beside_text_and_rare_terms_change_nothing():
    def steps(least):
        text = {"kind": "bag_of_words", "columns": ["review"], "min_documents": least}
        return [text, {"kind": "passthrough", "columns": ["age"]}]

    rows = [row | {"review": f"{row['review']} word{at}"} for at, row in enumerate(customers())]
    models = [{"kind": "boosting", "max_iter": 5}]
    reply = evaluate(
        rows, "outcome", candidates={"all": steps(1), "common": steps(20)}, models=models, folds=2
    )
    every, common = reply["results"]
    assert every["per_class"] == common["per_class"]
    assert every["feature_count"] > common["feature_count"] + 100
