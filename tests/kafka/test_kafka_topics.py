"""The topics that a worker creates, checks, reads and writes."""

import json

import pytest
from confluent_kafka.admin import ConfigResource
from msgspec.structs import replace

from deciban_connectors.contract import Commit, ConnectorError
from deciban_connectors.kafka import intake, session
from tests.broker.cluster import wait_until


def config(broker, topic):
    (future,) = broker.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return {name: entry.value for name, entry in future.result().items()}


def test_outputs_go_to_their_topics(new_group, driver):
    group = new_group(driver, partitions=2)
    group.topics = replace(group.topics, rejects=f"{group.name}-rejects", weights=f"{group.name}-weights")
    connector = group.worker().connector
    connector.poll()
    large = b"x" * 910_000
    weights = [(b"kept", b"1"), (b"evicted", None)]
    assert connector.commit(Commit(scores=[(1, None, b"score")], rejects=[(0, None, large)], weights=weights))

    broker = group.broker
    assert [(m.partition(), m.value()) for m in broker.read(group.topics.scores, 1)] == [(1, b"score")]
    assert [m.value() for m in broker.read(group.topics.rejects, 1)] == [large]
    assert [(m.key(), m.value()) for m in broker.read(group.topics.weights, 2)] == weights
    assert config(broker, group.topics.weights)["cleanup.policy"] == "compact"
    assert config(broker, f"{group.name}-cases")["retention.ms"] == "-1"


def test_keys_land_where_java_puts_them(new_group, driver):
    group = new_group(driver)
    group.broker.create_topic(name=group.topics.scores, partitions=7)
    # The hashes are those of Apache Kafka's own test of Utils.murmur2; an empty key is hashed too.
    hashes = {
        b"21": -973932308,
        b"foobar": -790332482,
        b"a-little-bit-long-string": -985981536,
        b"": 275646681,
    }
    connector = group.worker().connector
    connector.poll()
    assert connector.commit(Commit(scores=[(0, key, b"{}") for key in hashes]))
    placed = {message.key(): message.partition() for message in group.broker.read(group.topics.scores, 4)}
    assert placed == {key: (value & 0x7FFFFFFF) % 7 for key, value in hashes.items()}


def test_every_codec_is_read_and_aborted_records_are_not(new_group, driver):
    group = new_group(driver)
    values = []
    for codec in ("gzip", "lz4", "snappy", "zstd"):
        values += [codec.encode() * 200] * 3
        group.broker.produce(group.events, values[-3:], **{"compression.type": codec})
    group.broker.produce(group.events, [None], key=lambda _: b"tombstone")
    producer = group.broker.producer(**{"transactional.id": group.events})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(group.events, b"aborted")
    producer.flush()
    producer.abort_transaction()

    worker = group.worker()
    wait_until(lambda: worker.step() and worker.connector.poll().caught_up == [0], "the end", interval=0)
    assert [record.value for record in worker.state.seen] == [*values, None]
    assert worker.connector.status().lag == 0


def test_a_backlog_of_two_topics_is_read_in_time_order(new_group, driver, monkeypatch):
    monkeypatch.setattr(intake, "BATCH_RECORDS", 500)
    monkeypatch.setattr(session, "BATCH_RECORDS", 500)
    group = new_group(driver, partitions=2, labels=True)
    for topic, times in ((group.events, range(12_000)), (group.labels, range(0, 12_000, 40))):
        padded = [{"time": time, "padding": "x" * 400} for time in times]  # several fetches a partition
        group.broker.produce(topic, padded, key=lambda value: b"%d" % value["time"])

    seen = group.worker().run_until(12_300).state.seen
    order = [(json.loads(record.value)["time"], record.from_labels) for record in seen]
    assert order == sorted(order)
    assert sum(from_labels for _, from_labels in order) == 300


def test_a_missing_input_is_named(new_group, driver):
    group = new_group(driver)
    group.topics = replace(group.topics, events="no-such-topic")
    with pytest.raises(ConnectorError, match="the input topic no-such-topic does not exist"):
        group.worker()


def test_inputs_with_different_partition_counts_are_refused(new_group):
    group = new_group(partitions=2)
    group.topics = replace(group.topics, labels=group.broker.create_topic("labels", partitions=3))
    with pytest.raises(ConnectorError, match=r"same number of partitions.* has 2 and .* has 3"):
        group.worker()


@pytest.mark.parametrize(
    ("suffix", "settings", "advice"),
    [
        ("cases", {}, "set retention.ms=-1"),
        ("model", {"retention.ms": -1, "retention.bytes": 10**9}, "set retention.bytes=-1"),
        ("lessons", {"cleanup.policy": "compact"}, "set cleanup.policy=delete"),
        ("weights", {}, "set cleanup.policy=compact"),
        ("scores", {"max.message.bytes": 10_000}, "needs max.message.bytes"),
    ],
)
def test_topics_that_would_lose_data_are_refused(new_group, driver, suffix, settings, advice):
    group = new_group(driver)
    group.topics = replace(group.topics, weights=f"{group.name}-weights")
    topic = group.broker.create_topic(name=f"{group.name}-{suffix}", config=settings)
    with pytest.raises(ConnectorError, match=f"{topic}.*{advice}"):
        group.worker()


def test_the_output_cannot_be_a_state_topic(new_group):
    group = new_group()
    group.topics = replace(group.topics, scores=f"{group.name}-model")
    with pytest.raises(ConnectorError, match="is given two jobs"):
        group.worker()


def test_other_client_options_pass_through(new_group, driver):
    group = new_group(driver)
    options = {"client_id": "fraud-7", "compression_type": "zstd"}
    if driver == "confluent-kafka":
        options = {name.replace("_", "."): value for name, value in options.items()}
    group.send(50)
    group.worker(options=options).run_until(50)
    described = group.broker.admin.describe_consumer_groups([group.name])[group.name].result()
    assert [member.client_id for member in described.members] == ["fraud-7"]
    assert group.scores(50) == group.sent
