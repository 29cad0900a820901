import zoneinfo
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import featurizers
from featurizers.errors import FitError
from featurizers.steps.columns import _calendar
from tests.support.tables import assert_same_bits, fit_one, warning_codes

PARTS = ["year", "day_of_year", "weekday", "hour", "minute", "second"]
STEP = {"kind": "datetime_parts", "parts": PARTS}
ONE_ROW = [{"at": "2024-03-10T07:00:00Z"}]


def instants(seconds):
    return {"at": np.asarray(seconds, dtype=np.int64).astype("datetime64[s]")}


@pytest.mark.parametrize(
    "zone",
    ["America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "Asia/Kathmandu", "UTC"],
)
def test_parts_equal_zoneinfo_around_each_change_and_in_any_century(zone):
    changes, random = _calendar.offsets_of(zone)[0], np.random.default_rng(0)
    far = pd.date_range("2099-12-01", "2108-01-01", freq="5h", unit="s").to_numpy().astype(np.int64)
    seconds = np.concatenate([changes - 1, changes, far, random.integers(-6e10, 25e10, 3000)])
    local = (datetime.fromtimestamp(each, zoneinfo.ZoneInfo(zone)).timetuple() for each in seconds.tolist())
    expected = [[at.tm_year, at.tm_yday, at.tm_wday, at.tm_hour, at.tm_min, at.tm_sec] for at in local]
    featurizer = fit_one(ONE_ROW, STEP | {"timezone": zone})
    found = featurizer.transform(instants(seconds))
    np.testing.assert_array_equal(found, expected)
    for row in (0, 1, len(seconds) - 1):
        assert_same_bits(featurizer.transform(instants(seconds[row : row + 1])), found[row : row + 1])


def test_two_columns_equal_pandas_and_a_gap_stays_one():
    at = pd.Series(pd.date_range("2024-03-01", "2024-11-30", freq="37min", tz="UTC"))
    frame = pd.DataFrame({"a": at, "b": at.shift(5000)})
    step = {"kind": "datetime_parts", "parts": ["hour", "epoch_seconds"], "timezone": "Europe/Oslo"}
    found = fit_one(frame, step).transform(frame)
    for name, hours in zip(frame, found.T[::2], strict=True):
        np.testing.assert_array_equal(hours, frame[name].dt.tz_convert("Europe/Oslo").dt.hour)
    np.testing.assert_array_equal(found[:, 1], at.map(pd.Timestamp.timestamp))


@pytest.mark.parametrize(("zone", "expected"), [("+05:30", [12, 30]), ("-00:30", [6, 30]), (None, [7, 0])])
def test_a_time_without_an_offset_is_utc(zone, expected):
    featurizer = fit_one(ONE_ROW, STEP | {"parts": ["hour", "minute"], "timezone": zone})
    rows = {"at": ["2024-03-10 07:00", "2024-03-10T09:00+02:00"]}
    assert featurizer.transform(rows).tolist() == [expected] * 2


def test_a_stored_version_never_asks_the_zone_database(monkeypatch):
    stored = fit_one(ONE_ROW, STEP | {"timezone": "America/New_York"}).to_bytes()
    monkeypatch.setattr(_calendar, "ZoneInfo", None)
    monkeypatch.setattr(_calendar, "_zone_names", None)
    assert featurizers.load(stored).transform(ONE_ROW).tolist() == [[2024, 70, 6, 3, 0, 0]]


def test_dates_without_times_warn():
    step = STEP | {"timezone": "America/New_York"}
    assert warning_codes(fit_one({"at": ["2024-03-10", None]}, step)) == ["dates_in_timezone"]
    assert warning_codes(fit_one(ONE_ROW, step)) == []


@pytest.mark.parametrize(
    "zone", ["new york", "America/NewYork", "", "localtime", "../zoneinfo/UTC", "+25:00"]
)
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(FitError, match="no time zone") as caught:
        fit_one(ONE_ROW, STEP | {"timezone": zone})
    assert ("Did you mean 'America/New_York'" in caught.value.detail) == ("york" in zone.lower())
