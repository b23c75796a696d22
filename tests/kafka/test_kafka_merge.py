"""Merging partitions by time. No broker."""

from hypothesis import given, settings
from hypothesis import strategies as st

from deciban_connectors.contract import Record
from deciban_connectors.kafka.merge import Lane, merge


def lane(times, shard=0, lagging=False):
    made = Lane(lambda record: record.timestamp)
    made.extend([Record(b"{}", offset, shard, timestamp=time) for offset, time in enumerate(times)])
    made.lagging = lagging
    return made


def times(records):
    return [record.timestamp for record in records]


def drain(lanes, limit):
    merged = []
    while batch := merge(lanes, limit):
        assert len(batch) <= limit
        merged += batch
    assert not any(each.records or each.bytes for each in lanes)
    return merged


@settings(derandomize=True)
@given(st.lists(st.lists(st.integers(0, 20)).map(sorted), max_size=4), st.integers(1, 9))
def test_sorted_partitions_give_a_stable_sort(partitions, limit):
    merged = drain([lane(each, shard) for shard, each in enumerate(partitions)], limit)
    expected = sorted((time, shard) for shard, each in enumerate(partitions) for time in each)
    assert [(record.timestamp, record.shard) for record in merged] == expected


@settings(derandomize=True)
@given(st.lists(st.lists(st.none() | st.floats(allow_nan=False)), max_size=4), st.integers(1, 9))
def test_each_partition_keeps_its_order_whatever_its_times(partitions, limit):
    merged = drain([lane(each, shard) for shard, each in enumerate(partitions)], limit)
    for shard, each in enumerate(partitions):
        assert [record.offset for record in merged if record.shard == shard] == list(range(len(each)))


def test_nothing_overtakes_a_partition_that_has_more_to_deliver():
    assert merge([lane([5, 6]), lane([], lagging=True)], 10) == []
    assert max(times(merge([lane(range(100)), lane(range(10), lagging=True)], 1000))) < 10


def test_an_idle_partition_holds_nothing_up():
    assert times(merge([lane([5, 6]), lane([])], 10)) == [5, 6]


def test_a_wild_time_neither_holds_back_nor_hurries_its_partition():
    for wild in (-1e18, 1e18):
        merged = times(
            merge([lane([*range(0, 50, 2), wild, *range(50, 100, 2)]), lane(range(1, 100, 2))], 200)
        )
        merged.remove(wild)
        assert max(abs(place - time) for place, time in enumerate(merged)) <= 4
