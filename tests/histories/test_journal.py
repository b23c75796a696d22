"""A restart finds the histories as the last commit left them, whether that stored rows or their journal."""

import sqlite3

import pytest

from deciban.errors import StoredDataError
from deciban.histories import Histories, counts, journal
from deciban.histories.snapshot import FORMAT
from deciban_connectors.disk.rows import Rows
from deciban_connectors.disk.table import Extent
from tests.histories.test_derived_features import count, stream

ENTITIES = ["card", "device"]


class Stored:
    def __init__(self, **options):
        self.database, self.options = sqlite3.connect(":memory:"), {"max_entities": None} | options
        self.extent, self.parts = Extent(), []
        self.restart()

    def restart(self, entities=ENTITIES):
        self.database.rollback()
        self.rows = Rows(20_000)
        self.rows.attach(self.database, "histories", self.extent, "a test", "start again")
        self.histories = Histories(entities, rows=self.rows, **self.options)
        self.histories.load(self.parts)

    def commit(self):
        """Returns the keys that were put."""
        put = []
        self.rows.store_pending = lambda: (put.extend(self.rows.pending), self.rows.commit())
        self.parts = [self.histories.heading()]
        self.rows.store_pending()
        self.rows.store_pending = None
        self.database.commit()
        self.extent = self.rows.extent
        return put

    def play(self, events):
        for time, event, label in events:
            count(self.histories, time, event, label)

    def size(self):
        return sum(len(value) for _, value in self.rows.scan())


def content(of):
    return list(of.dump())


@pytest.fixture(autouse=True)
def small_journal(monkeypatch):
    monkeypatch.setattr(journal, "FLOOR_BYTES", 0)
    monkeypatch.setattr(journal, "IMAGE_BYTES", 1000)


@pytest.mark.parametrize("options", [{}, {"is_alone": False}, {"max_entities": 20}])
@pytest.mark.parametrize("cache_bytes", [1 << 20, 12_000, 500], ids=["fits", "outgrows", "never fits"])
@pytest.mark.parametrize("step", [2, 150])
def test_restarts_leave_no_trace(options, cache_bytes, step, monkeypatch):
    events, direct = list(stream(0, 300)), Histories(ENTITIES, options.get("max_entities"))
    monkeypatch.setattr(counts, "CACHE_BYTES", cache_bytes)
    stored = Stored(**options)
    for number, (time, event, label) in enumerate(events, 1):
        assert count(stored.histories, time, event, label) == count(direct, time, event, label)
        if number % step == 0:
            stored.commit()
        if number % step == 0 and number % 50 == 0:
            stored.play(events[:100])  # which no commit takes
            stored.restart()
    assert content(stored.histories) == content(direct)


def test_a_commit_puts_one_row_and_the_journal_stays_as_small_as_the_state():
    stored, events, puts = Stored(), list(stream(1, 3000)), []
    for start in range(0, len(events), 5):
        stored.play(events[start : start + 5])
        puts.append(len(stored.commit()))
    assert puts.count(1) > 0.9 * len(puts) and not stored.commit()
    assert stored.size() < 2.1 * sum(map(len, content(stored.histories)))


def test_rows_that_other_workers_store_too_have_no_journal():
    stored = Stored(is_alone=False)
    for time, event, _ in stream(2, 20):
        update = count(stored.histories, time, event).update
        assert set(stored.commit()) == set(stored.histories.keys_of(update))


def journalled(seed):
    stored, events = Stored(), list(stream(seed))
    for part in events[:240], events[240:]:
        stored.play(part)
        stored.commit()
    return stored, events


@pytest.mark.parametrize("entities", [["device", "card"], ["card"], ["country", *ENTITIES]])
def test_a_journal_is_read_under_other_entities_as_a_model_file_is(entities):
    stored, _ = journalled(3)
    expected = Histories(entities, None)
    expected.load(content(stored.histories))
    stored.restart(entities)
    stored.commit()
    stored.restart(entities)
    assert content(stored.histories) == content(expected)


def test_a_forgotten_value_leaves_the_journal():
    stored, events = journalled(4)
    key = stored.histories.key("card", events[-1][1]["card"])

    def is_kept():
        return any(key.to_bytes(8) in name + value for name, value in stored.rows.scan())

    assert is_kept()
    stored.histories.forget({key: "card"}, lambda *_: False)
    stored.commit()
    assert not is_kept()


@pytest.mark.long
def test_histories_that_outgrow_memory_reach_the_store_over_several_commits(monkeypatch):
    monkeypatch.setattr(counts, "CACHE_BYTES", 10_000_000)
    monkeypatch.setattr(journal, "IMAGE_BYTES", 1 << 20)
    stored, direct, puts = Stored(), Histories(ENTITIES, None, is_alone=False), []
    for number in range(80_000):
        update = count(direct, number, {"card": number % 300, "device": number // 300}).update
        stored.histories.apply(update)
        if number % 2000 == 1999:
            puts.append(sum(key[0] != 255 for key in stored.commit()))
            if puts[-1]:
                stored.restart()
    assert puts[0] == 0 < puts[-1] < 10_000 and max(puts) == 60_000
    assert content(stored.histories) == content(direct)


def test_reads_alone_put_nothing_and_lose_nothing(monkeypatch):
    """A request may read while the stream commits."""
    monkeypatch.setattr(counts, "CACHE_BYTES", 40_000)
    stored, events = journalled(5)
    content(stored.histories)  # which gives the store every row
    stored.play(events[:50])
    stored.commit()
    stored.restart()
    expected = [stored.histories.read(event, time) for time, event, _ in events]
    for number in range(2000):
        stored.histories.read({"card": number}, 0.0)
    assert not stored.rows.pending
    assert [stored.histories.read(event, time) for time, event, _ in events] == expected


@pytest.mark.parametrize("damage", [None, b"\x00short", b"\x09", b"\xff\x92\x90\x91\x00"])
def test_a_damaged_journal_is_refused(damage):
    stored, _ = journalled(6)
    last = FORMAT.unseal(stored.parts[0]).journal - 1
    stored.rows.put(b"\xff" + last.to_bytes(4), damage)
    stored.commit()
    with pytest.raises(StoredDataError, match="damaged"):
        stored.restart()


@pytest.mark.long
def test_a_value_has_one_key_however_many_are_remembered():
    one = Histories(["card"], None)
    values = [7, "7", "7.0", 7.0, True, "true", 1, "x" * 100, *range(60_000), "7.0", 1.0]
    assert all(one.read({"card": it}, 0.0).visit.keys["card"] == one.key("card", it) for it in values)
