"""The format of the state topics. No broker."""

import random

import pytest

from deciban_connectors.contract import ConnectorError, Record
from deciban_connectors.kafka.entries import Entry, ModelEntry, packed, parse, split
from deciban_connectors.kafka.journal import Journal
from deciban_connectors.kafka.lessons import Lessons
from tests.kafka.workers import Ledger

LARGE = random.Random(1).randbytes(1_200_000).replace(b"\n", b" ")  # three pieces


def records(pairs):
    return [Record(value, offset, key=key) for offset, (key, value) in enumerate(pairs)]


def entry(number, content):
    return split(Entry(packed([content])), b"a writer", number)


def read(pairs):
    journal = Journal("topic", Entry)
    for record in records(pairs):
        journal.add(record)
    return None if journal.has_gap else [part for found in journal.entries for part in found.unpacked()]


def test_only_the_last_snapshot_and_its_journal_count_whatever_is_left_before():
    old = entry(0, LARGE) + entry(1, b"old") + entry(2, LARGE)
    new = entry(0, b"snapshot") + entry(1, LARGE)
    for kept in range(1 << len(old)):
        left = [pair for place, pair in enumerate(old) if kept >> place & 1]
        assert read(left + new) == [b"snapshot", LARGE]


def test_any_missing_piece_is_noticed():
    pairs = entry(0, LARGE) + entry(1, b"one") + entry(2, LARGE) + entry(3, b"last")
    for missing in range(len(pairs) - 1):  # a missing tail is noticed by the group's offsets
        assert read(pairs[:missing] + pairs[missing + 1 :]) is None


def test_a_snapshot_that_is_still_being_written_leaves_the_last_one():
    assert read(entry(0, b"whole") + entry(0, LARGE)[:2]) == [b"whole"]


def test_any_changed_byte_is_noticed():
    ((_, value),) = entry(0, b"state")
    for place in range(len(value)):
        changed = bytearray(value)
        changed[place] ^= 1
        with pytest.raises(ConnectorError, match=r"damaged|newer release"):
            parse(Record(bytes(changed), 0), "topic")


def test_a_newer_format_asks_for_an_upgrade():
    ((_, value),) = entry(0, b"state")
    with pytest.raises(ConnectorError, match=r"format 2, from a newer release.*upgrade"):
        parse(Record(value[:4] + b"\0\2" + value[6:], 0), "topic")


def test_a_snapshot_taken_anywhere_in_the_lessons_holds_each_once():
    def worker(snapshot=None):
        state, snapshot = Ledger(), snapshot or ModelEntry([], 0, [], b"", 0, 1)
        state.load_model(next(snapshot.unpacked(), None))
        return state, Lessons("topic", state, snapshot)

    for read_so_far in range(7):
        (state, ours), (_, theirs) = worker(), worker()
        state.model += [b"first", b"second"]
        large = theirs.write([LARGE])
        topic = [
            large[0],
            *ours.write([b"first"]),
            *large[1:],
            *ours.write([b"second"]),
            *theirs.write([b"third"]),
        ]
        ours.learn(records(topic[:read_so_far]))
        ours.position = read_so_far
        snapshot = ours.snapshot(1)
        topic += ours.write([b"after the snapshot"])

        restored, lessons = worker(snapshot)
        lessons.learn(records(topic[lessons.position :]))
        assert sorted(restored.model) == sorted([b"first", b"second", b"third", b"after the snapshot", LARGE])
