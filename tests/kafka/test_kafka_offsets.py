"""Offsets that were reset, expired or aged out."""

from concurrent import futures
from contextlib import closing

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.clients.watchdog import in_background
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.drivers.interface import GroupOffset
from deciban_connectors.kafka.input.positions import Extent, resume_offset
from deciban_connectors.kafka.state.entries import Position
from deciban_connectors.settings import KafkaSettings
from tests.kafka.test_kafka_state import delete_records, delete_topic


def resume(stored, group, policy="stop", topic_id="a"):
    settings = KafkaSettings("127.0.0.1:1", offset_policy=policy)
    position = None if stored is None else Position(topic_id, stored)
    return resume_offset(settings, ("events", 0), Extent("a", start=10, end=90), position, group, 10)


@pytest.mark.parametrize(
    ("stored", "group", "expected"),
    [
        (None, None, 10),
        (None, GroupOffset(30), 30),  # a new group that was given offsets
        (50, GroupOffset(50, "deciban"), 50),
        (50, GroupOffset(50), 50),  # a reset that was undone
        (50, GroupOffset(40, "deciban"), 50),  # the last run had no transactions
        (50, None, 50),
    ],
)
def test_positions_that_lose_nothing_need_no_policy(stored, group, expected):
    assert resume(stored, group) == expected


@pytest.mark.parametrize(
    ("stored", "group", "topic_id", "problem", "accepted"),
    [
        (50, GroupOffset(20), "a", "reset from 50 to 20", 20),
        (5, GroupOffset(5, "deciban"), "a", "offsets 5 to 9 .* deleted unread", 10),
        (95, GroupOffset(95, "deciban"), "a", "ends at offset 90", 90),
        (50, None, "b", "created again", 10),
    ],
)
def test_other_positions_stop_unless_accepted(stored, group, topic_id, problem, accepted):
    with pytest.raises(ConnectorError, match=f"{problem}.*offset_policy to accept to go on from {accepted}"):
        resume(stored, group, topic_id=topic_id)
    assert resume(stored, group, "accept", topic_id) == accepted


def test_a_reset_by_hand_is_noticed(new_group, driver):
    group = new_group(driver)
    group.send(6)
    group.drain()
    reset = ConsumerGroupTopicPartitions(group.name, [TopicPartition(group.events, 0, 4)])
    group.broker.admin.alter_consumer_group_offsets([reset])[group.name].result()

    refused = group.worker()
    with pytest.raises(ConnectorError, match="reset from 6 to 4"):
        refused.step()
    refused.close()
    assert group.worker(offset_policy="accept").run_until(8).state.model == group.sent + group.sent[4:]


def test_expired_offsets_lose_nothing(new_group):
    group = new_group()
    group.send(3)
    group.drain()
    group.broker.admin.delete_consumer_groups([group.name])[group.name].result()
    group.send(3)
    assert group.drain().model == group.scores() == group.sent


def test_input_that_aged_out_stops_the_worker(new_group):
    group = new_group()
    group.send(3)
    group.drain()
    group.send(3)
    delete_records(group.broker, group.events, 5)
    with pytest.raises(ConnectorError, match=r"offsets 3 to 4 .* deleted unread"):
        group.worker().step()


def test_a_topic_made_anew_is_not_read_from_the_old_position(new_group):
    group = new_group()
    group.send(3)
    group.drain()
    delete_topic(group.broker, group.events)
    group.broker.create_topic(name=group.events)
    group.send(9)
    with pytest.raises(ConnectorError, match="created again"):
        group.worker().step()


def test_offsets_in_an_open_transaction_are_waited_for(new_group, driver):
    group = new_group(driver)
    chosen, partition = load_driver(group.settings), (group.events, 0)
    producer = group.broker.producer(**{"transactional.id": group.name})
    producer.init_transactions()
    producer.begin_transaction()
    with closing(group.broker.consumer(group.events, **{"group.id": group.name})) as consumer:
        producer.send_offsets_to_transaction(
            [TopicPartition(*partition, 7)], consumer.consumer_group_metadata()
        )

    with closing(chosen.admin(group.settings)) as admin:
        asked = in_background(lambda: admin.group_offsets([partition]))
        assert not futures.wait([asked], timeout=1.5).done
        producer.commit_transaction()
        assert asked.result(60) == {partition: GroupOffset(7)}
