"""Topics, writing and reading on any cluster, through a client that shares no code with the product."""

import functools
import logging
import time
import uuid

import msgspec
from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

DEADLINE = 90  # seconds; generous, since it only decides how long a failure takes


def wait_until(condition, what, timeout=DEADLINE, interval=0.1):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return value


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


class Cluster:
    def __init__(self, bootstrap):
        self.bootstrap = bootstrap

    def client_settings(self, **more):
        quiet = {"logger": logging.getLogger(__name__), "log_level": 2, "reconnect.backoff.max.ms": 500}
        return {"bootstrap.servers": self.bootstrap, **quiet, **more}

    @functools.cached_property
    def admin(self):
        return AdminClient(self.client_settings())

    def create_topic(self, prefix="topic", partitions=1, config=None, *, name=None):
        """A new topic, ready for use. Returns its name, which is unique unless `name` is given."""
        name = name or unique(prefix)
        self.admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result(DEADLINE)
        wait_until(lambda: self._has_leaders(name), f"the leaders of {name}", interval=0.02)
        return name

    def _has_leaders(self, topic):
        try:
            return self.end_offsets(topic)
        except KafkaException:
            return False

    def end_offsets(self, topic, *, stable=False):
        """Each partition's high watermark, or with `stable` the start of its first open transaction."""
        partitions = self.admin.list_topics(timeout=DEADLINE).topics.get(topic)
        wanted = [TopicPartition(topic, p) for p in sorted(partitions.partitions)] if partitions else []
        if not wanted:
            return []
        isolation = IsolationLevel.READ_COMMITTED if stable else IsolationLevel.READ_UNCOMMITTED
        found = self.admin.list_offsets(dict.fromkeys(wanted, OffsetSpec.latest()), isolation_level=isolation)
        return [found[partition].result(DEADLINE).offset for partition in wanted]

    def producer(self, **settings):
        """It places keys as Java's producer does."""
        defaults = {"partitioner": "murmur2_random", "enable.idempotence": True}
        return Producer(self.client_settings(**defaults | settings))

    def produce(self, topic, values, *, key=None, partition=-1, **settings):
        """Values are bytes, None, or anything that is sent as JSON. `key` is a function of the value."""
        producer, errors = self.producer(**{"delivery.report.only.error": True}, **settings), []
        for value in values:
            encoded = value if value is None or isinstance(value, bytes) else msgspec.json.encode(value)
            while len(producer) >= 50_000:
                producer.poll(0.05)
            producer.produce(topic, encoded, key and key(value), partition, lambda e, _: errors.append(e))
        assert producer.flush(DEADLINE) == 0 and not any(errors), errors[:1]

    def consumer(self, topic, *, isolation="read_committed", starts=None, **settings):
        """A consumer in no group, at the start of every partition or at the offsets in `starts`."""
        defaults = {
            "group.id": "unused",
            "enable.auto.commit": False,
            "isolation.level": isolation,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 50,
            "fetch.queue.backoff.ms": 20,
        }
        starts = starts or [0] * len(wait_until(lambda: self._has_leaders(topic), f"the topic {topic}"))
        consumer = Consumer(self.client_settings(**defaults | settings))
        consumer.assign([TopicPartition(topic, *start) for start in enumerate(starts)])
        return consumer

    def messages(self, topic, **options):
        """Yield all that a topic holds now. Under read_committed it ends at the first open transaction."""
        consumer = self.consumer(topic, **options, **{"enable.partition.eof": True})
        unfinished = {partition.partition for partition in consumer.assignment()}
        try:
            while unfinished:
                batch = wait_until(lambda: consumer.consume(5000, 0.05), f"the end of {topic}", interval=0)
                for message in batch:
                    if not message.error():
                        yield message
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(message.partition())
        finally:
            consumer.close()

    def read(self, topic, count=0, *, isolation="read_committed", timeout=DEADLINE):
        """All of a topic's messages, once it has at least `count`."""

        def enough():
            messages = list(self.messages(topic, isolation=isolation))
            return (messages,) if len(messages) >= count else None

        return wait_until(enough, f"{count} records on {topic}", timeout, interval=0.25)[0]

    def read_json(self, topic, count=0, **options):
        return [msgspec.json.decode(message.value()) for message in self.read(topic, count, **options)]
