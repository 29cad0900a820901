"""`read_as` names the zone of times that carry one."""

import pandas as pd
import polars as pl
import pytest

from featurizers.client import Client
from featurizers.formats.datasets.in_memory import read_table
from tests.support.files import values_of, written


def times(zone):
    return pd.DataFrame({"t": pd.date_range("2024-01-01", periods=300, freq="29h", tz=zone)})


@pytest.mark.parametrize(
    "zone", ["America/New_York", "Europe/London", "Australia/Sydney", "+05:30", "UTC", None]
)
def test_the_zone_is_found_in_every_form(server, zone):
    frame = times(zone)
    sources = [frame, frame.to_dict("records"), written(frame.to_parquet), written(frame.to_csv, index=False)]
    expected = None if zone in ("UTC", None) else {"t": zone}
    with Client(server.url) as client:
        for source in sources + ([pl.from_pandas(frame)] if zone != "+05:30" else []):
            table = read_table(source)
            assert (table.read_as.get("timezones"), table.warnings) == (expected, [])
            assert values_of(table) == {"t": [each.timestamp() for each in frame["t"]]}
            assert client.upload(source)["read_as"].get("timezones") == expected


def test_offsets_of_no_one_zone_give_the_commonest_and_a_warning():
    table = read_table({"t": ["2024-01-01T10:00-03:30", "2024-01-02T10:00+09:00", "2024-01-03T10:00-03:30"]})
    assert table.read_as["timezones"] == {"t": "-03:30"}
    assert [each["code"] for each in table.warnings] == ["mixed_offsets"]
