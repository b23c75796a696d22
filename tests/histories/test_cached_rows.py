"""What the histories hold in memory changes no result."""

import sqlite3

import pytest

from deciban.histories import Histories, counts
from deciban_connectors.disk.rows import Rows
from deciban_connectors.disk.table import Extent
from tests.histories.test_derived_features import count, stream

ENTITIES = ["card", "device"]


def reopened(database, extent, parts):
    rows = Rows(20_000)
    rows.attach(database, "histories", extent, "a test", "start again")
    histories = Histories(ENTITIES, None, rows=rows)
    histories.load(parts)
    return histories, rows


@pytest.mark.parametrize("cache_bytes", [1 << 20, 12_000, 500])
def test_restarts_and_a_small_cache_leave_no_trace(cache_bytes, monkeypatch):
    whole, database = Histories(ENTITIES, None), sqlite3.connect(":memory:")
    monkeypatch.setattr(counts, "CACHE_BYTES", cache_bytes)
    histories, rows = reopened(database, Extent(), [])
    for number, event in enumerate(stream(1)):
        assert count(histories, *event).inputs == count(whole, *event).inputs
        if number % 37 == 0:
            heading = histories.heading()
            rows.commit()
            histories, rows = reopened(database, rows.extent, [heading])
    assert list(histories.dump()) == list(whole.dump())
    database.close()


def test_reads_alone_put_nothing_and_lose_nothing(monkeypatch):
    """A request may read while the stream commits."""
    monkeypatch.setattr(counts, "CACHE_BYTES", 40_000)
    histories, events = Histories(ENTITIES, None, rows=(rows := Rows(10**6))), list(stream(5))
    for event in events:
        count(histories, *event)
    list(histories.dump())  # which gives the store every row
    rows.commit()
    histories.load([histories.heading()])
    for event in events[:20]:
        count(histories, *event)
    expected = [histories.read(event, time).inputs for time, event, _ in events]
    for number in range(2000):
        histories.read({"card": number}, 0.0)
    assert not rows.pending
    assert [histories.read(event, time).inputs for time, event, _ in events] == expected


def test_a_value_has_one_key_however_many_are_remembered():
    one = Histories(["card"], None)
    values = [7, "7", "7.0", 7.0, True, "true", 1, "x" * 100, *range(60_000), "7.0", 1.0]
    assert all(one.read({"card": it}, 0.0).visit.keys["card"] == one.key("card", it) for it in values)
