"""The two shortcuts of the kafka-python driver give what the library itself would."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.partitioner import murmur2

from deciban_connectors.contract import ConnectorError, RetriableError
from deciban_connectors.kafka.drivers.kafka_python.writer import Writer
from deciban_connectors.murmur import partition_of
from deciban_connectors.settings import KafkaSettings


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.binary(max_size=40), st.integers(1, 2**31))
def test_keys_hash_as_in_the_library(key, partitions):
    assert partition_of(key, partitions) == (murmur2(key) & 0x7FFFFFFF) % partitions


@pytest.mark.parametrize("options", [{}, {"batch_size": 700, "linger_ms": 0, "compression_type": "lz4"}])
def test_records_arrive_whole_and_in_order_across_batches(broker, options):
    topic = broker.create_topic()
    pairs = [(b"%d" % n if n % 3 else None, None if n % 3 == 1 else b"x" * (n % 900)) for n in range(3000)]
    pairs.insert(1000, (b"over a batch", b"y" * 900_000))
    with closing(Writer(KafkaSettings(broker.bootstrap, options=options), topic)) as writer:
        writer.begin()
        writer.publish(topic, 1, [(0, key, value, None) for key, value in pairs])
        writer.flush()
        writer.commit()
    assert [(message.key(), message.value()) for message in broker.read(topic, len(pairs))] == pairs


def test_a_failure_late_in_a_batch_fails_the_flush(broker):
    topic = broker.create_topic(config={"max.message.bytes": 1000})
    with closing(Writer(KafkaSettings(broker.bootstrap), topic)) as writer:
        writer.begin()
        writer.publish(
            topic, 1, [(0, None, b"fits", None), (0, None, b"fits", None), (0, None, b"x" * 2000, None)]
        )
        with pytest.raises((ConnectorError, RetriableError)):
            writer.flush()
