"""What the loop relies on, checked against every connector."""

import contextlib
import time

import pytest

from deciban_connectors.contract import ConnectorError
from tests.contract.ledger import Ledger
from tests.contract.places import Files, Kafka

ON_KAFKA = [pytest.param(driver, marks=pytest.mark.broker) for driver in ("kafka-python", "confluent-kafka")]


@pytest.fixture(params=[".jsonl", ".jsonl.gz", *ON_KAFKA])
def place(request, tmp_path):
    if request.param.startswith("."):
        return Files(tmp_path, request.param)
    return Kafka(request.getfixturevalue("broker"), request.param)


@contextlib.contextmanager
def opened(place, state, stopping=lambda: False):
    with contextlib.closing(place.connector()) as connector:
        connector.open(state, stopping)
        yield connector


def numbered(start, stop):
    return [b'{"n": %d, "city": "Z\xc3\xbcrich"}' % number for number in range(start, stop)]


def texts(values):
    return [value.decode() for value in values]


def test_records_come_once_in_order_and_leave_as_they_were_committed(place):
    good, state = numbered(0, 300), Ledger()
    values = [*good[:100], b"bad \xff\x00", *good[100:]]
    place.feed(values)
    assert not place.connector().status().ready
    with opened(place, state) as connector:
        state.drive(connector, len(values))
        status = connector.status()
        assert (status.ready, status.shards, status.problem) == (True, (0,), None)
        assert connector.source_name(False) == place.source
    assert [record.value for record in state.records] == values
    assert [record.offset - place.first_offset for record in state.records] == list(range(len(values)))
    assert not any(record.from_labels or record.shard for record in state.records)
    assert place.outputs() == (good, [b"bad \xff\x00"])


def test_a_restart_restores_what_was_committed_and_repeats_what_was_not(place):
    first, crashed, last = Ledger(), Ledger(), Ledger()
    place.feed(numbered(0, 20))
    with opened(place, first) as connector:
        first.drive(connector, 20)
    place.feed(numbered(20, 50))
    with opened(place, crashed) as connector:
        while not crashed.records:
            commit = crashed.process(connector.poll())
            assert crashed.records or connector.commit(commit)
    with opened(place, last) as connector:
        last.drive(connector, 30)
    assert [record.value for record in last.records] == numbered(20, 50)
    assert last.model == last.cases[0] == texts(numbered(0, 50))
    assert (first.fresh_starts, crashed.fresh_starts, last.fresh_starts) == (1, 0, 0)
    assert place.outputs() == (numbered(0, 50), [])


def test_large_entries_are_stored_and_snapshots_bound_the_journal(place):
    for start in range(0, 12, 4):
        state = Ledger(padding=1_500_000)  # more than one Kafka record holds
        place.feed(numbered(start, start + 4))
        with opened(place, state) as connector:
            state.drive(connector, 4)
    restored = Ledger()
    place.read_state(restored)
    assert restored.model == restored.cases[0] == texts(numbered(0, 12))
    assert restored.replayed < 12


def test_state_is_read_beside_a_running_connector_which_then_goes_on(place):
    state, onlooker = Ledger(), Ledger()
    place.feed(numbered(0, 10))
    with opened(place, state) as connector:
        state.drive(connector, 10)
        place.outputs()
        place.read_state(onlooker)
        place.feed(numbered(10, 15))
        state.drive(connector, 15)
    assert onlooker.model == onlooker.cases[0] == texts(numbered(0, 10))
    assert place.outputs() == (numbered(0, 15), [])


def test_the_starting_model_is_stored_before_any_record_and_a_quiet_poll_returns(place):
    state, onlooker = Ledger(), Ledger()
    with opened(place, state) as connector:
        while (batch := connector.poll()) is not None and not batch.caught_up:
            assert batch.records == [] and connector.commit(state.process(batch))
        place.read_state(onlooker)
    assert (onlooker.model, onlooker.fresh_starts) == ([], 0)


def test_a_request_to_stop_ends_the_start_with_nothing_read(place):
    place.feed(numbered(0, 5))
    started = time.monotonic()
    with opened(place, Ledger(), stopping=lambda: True) as connector:
        batch = connector.poll()
    assert batch is None or batch.records == []
    assert time.monotonic() - started < 30


def test_a_missing_input_and_a_missing_state_are_named_in_one_line(place):
    place.without_input()
    with pytest.raises(ConnectorError) as missing_input, opened(place, Ledger()):
        pass
    with pytest.raises(ConnectorError, match=r"no state|no stored model") as missing_state:
        place.read_state(Ledger())
    assert place.source in str(missing_input.value)
    assert "\n" not in f"{missing_input.value}{missing_state.value}"
