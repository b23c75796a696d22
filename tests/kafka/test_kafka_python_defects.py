"""Each defect of kafka-python that the driver works around, shown on a real broker with its guard."""

import gc
import time
import weakref
from contextlib import closing

import pytest
from confluent_kafka.admin import NewPartitions
from kafka import KafkaConsumer, errors

from deciban_connectors.contract import ConnectorError, RetriableError
from deciban_connectors.kafka.drivers.kafka_python import consumers
from deciban_connectors.kafka.drivers.kafka_python.writer import Writer
from deciban_connectors.settings import KafkaSettings
from tests.broker.cluster import wait_until


def test_an_evicted_members_metadata_is_not_fenced_but_our_token_is(new_group):
    group = new_group()
    tokens = []
    with closing(
        consumers.Member(group.settings, [group.events], lambda _, token: tokens.append(token))
    ) as member:
        wait_until(lambda: member.poll(0.5) or any(tokens), "an assignment", interval=0)
        token = next(filter(None, tokens))
    evicted = member._consumer.group_metadata()
    assert evicted.generation_id == -1
    group.worker().step()  # the successor

    with closing(Writer(group.settings, f"{group.name}-zombie")) as writer:
        writer.begin()
        writer.send_offsets({(group.events, 0): 0}, evicted, "")
        with pytest.raises(RetriableError, match="metadata mismatch"):
            writer.send_offsets({(group.events, 0): 0}, token, "")
        writer.abort()


def test_a_send_that_failed_for_good_fails_the_flush(new_group):
    group = new_group()
    small = group.broker.create_topic(config={"max.message.bytes": 1000})
    with closing(Writer(group.settings, group.name)) as writer:
        writer.begin()
        writer.publish(small, 1, [(0, None, b"x" * 2000, None)])
        writer._producer.flush()  # says nothing
        with pytest.raises(ConnectorError, match="MessageSizeTooLarge"):
            writer.flush()


def test_a_marker_that_compaction_emptied_is_read_past(broker, monkeypatch):
    eager = {"segment.ms": 50, "delete.retention.ms": 1, "min.cleanable.dirty.ratio": 0.001}
    topic = broker.create_topic(config={"cleanup.policy": "compact"} | eager)
    producer = broker.producer(**{"transactional.id": topic})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, b"old", b"key")
    producer.flush()
    # As after a kill: the successor's epoch has only the abort marker, which the cleaner keeps, empty.
    broker.producer(**{"transactional.id": topic}).init_transactions()

    def read():
        with closing(consumers.Reader(KafkaSettings(broker.bootstrap), {(topic, 0): 0})) as reader:
            return wait_until(lambda: reader.read(0.5), "records", interval=0)[topic, 0]

    def crashes():
        broker.produce(topic, [b"new"], key=lambda _: b"key")
        try:
            read()
        except RetriableError as error:
            return "StopIteration" in str(error)

    with monkeypatch.context() as patch:
        patch.setattr(consumers.Fetcher, "PartitionRecords", consumers.PartitionRecords.__base__)
        wait_until(crashes, "the cleaner to empty the marker")
    assert {record.value for record in read()} == {b"new"}


def test_closing_ends_a_sender_that_has_records_left(new_group):
    group = new_group()
    writer = Writer(group.settings, group.name)
    writer.begin()
    writer.publish(group.events, 1, [(0, None, b"unsent", None)])
    writer.close()
    wait_until(lambda: not writer._producer._sender.is_alive(), "the sender thread to end", timeout=10)


def test_the_first_assignment_is_not_made_without_metadata(new_group):
    group = new_group(partitions=3)
    assignments = []
    with closing(
        consumers.Member(group.settings, [group.events], lambda got, _: assignments.append(got))
    ) as member:
        wait_until(lambda: member.poll(0.5) or any(assignments), "an assignment", interval=0)
    assert [len(got) for got in assignments if got is not None] == [3]


def test_an_empty_read_does_not_keep_its_callers_batch_until_a_collection(broker):
    def poll(reader):
        batch = {"records"}
        assert not reader.read(0.05)
        return weakref.ref(batch)

    starts = {(broker.create_topic(), 0): 0}
    with closing(consumers.Reader(KafkaSettings(broker.bootstrap), starts)) as reader:
        gc.disable()
        try:
            assert not any(batch() for batch in [poll(reader) for _ in range(10)])
        finally:
            gc.enable()


def test_a_join_for_added_partitions_that_ends_between_polls_is_not_forgotten(new_group):
    group = new_group()
    sizes = []

    def note(partitions, _token):
        if partitions is None:
            time.sleep(0.2)  # past the end of the poll
        else:
            sizes.append(len(partitions))

    with closing(consumers.Member(group.settings, [group.events], note)) as member:
        wait_until(lambda: member.poll(0.5) or sizes, "an assignment", interval=0)
        group.broker.admin.create_partitions([NewPartitions(group.events, 2)])[group.events].result()
        wait_until(lambda: member.poll(0.1) or 2 in sizes, "the added partition", 30, interval=0.02)
    assert sizes == [1, 2]


def test_a_connection_that_is_lost_while_joining_is_retried_and_leaves_no_client(new_group, monkeypatch):
    group, clients = new_group(), []

    def disconnected(consumer, _topic):
        clients.append(consumer)
        raise errors.KafkaConnectionError("socket disconnected")

    monkeypatch.setattr(KafkaConsumer, "partitions_for_topic", disconnected)
    with pytest.raises(RetriableError, match="socket disconnected"):
        consumers.Member(group.settings, [group.events], lambda *_: None)
    with pytest.raises(errors.IllegalStateError, match="closed"):
        clients[0].poll()
