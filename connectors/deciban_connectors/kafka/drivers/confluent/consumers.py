"""Group membership and reading through confluent-kafka."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from deciban_connectors.contract import Headers, Record
from deciban_connectors.kafka.drivers.confluent.clients import connect, translated
from deciban_connectors.kafka.drivers.confluent.fetch_limits import FetchLimits
from deciban_connectors.kafka.drivers.interface import (
    FETCH_WAIT_MS,
    MEMBER_METADATA_MS,
    OFFSET_MARK,
    READ_BYTES,
    Offsets,
    OnAssignment,
    Partition,
)
from deciban_connectors.settings import KafkaSettings

_RECORDS_A_READ = 10_000


def marked(offsets: Offsets, mark: str = OFFSET_MARK) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset, mark) for partition, offset in offsets.items()]


def _headers(message: Any) -> Headers | None:
    try:
        headers: Headers | None = message.headers()
    except (UnicodeDecodeError, SystemError):  # a name that is not UTF-8, against the protocol
        return None
    return headers


def new_consumer(settings: KafkaSettings, config: dict[str, Any]) -> Any:
    common = {
        "group.id": settings.group,
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
    }
    return connect(Consumer, settings, common | config)


class Member:
    @translated()
    def __init__(self, settings: KafkaSettings, topics: Sequence[str], on_assignment: OnAssignment) -> None:
        def assigned(consumer: Any, partitions: list[TopicPartition]) -> None:
            token = consumer.consumer_group_metadata()  # before assign(), which lets the next rebalance begin
            consumer.assign([])
            on_assignment([(partition.topic, partition.partition) for partition in partitions], token)

        self._consumer = new_consumer(
            settings,
            {
                "group.protocol": "classic",
                "partition.assignment.strategy": "range",
                "session.timeout.ms": int(settings.session_timeout * 1000),
                "max.poll.interval.ms": int(settings.rebalance_timeout * 1000),
                "topic.metadata.refresh.interval.ms": MEMBER_METADATA_MS,
                "heartbeat.interval.ms": min(1000, int(settings.session_timeout * 250)),
            },
        )
        self._consumer.subscribe(
            list(topics), on_assign=assigned, on_revoke=lambda *_: on_assignment(None, None)
        )

    @translated()
    def poll(self, seconds: float) -> None:
        if (message := self._consumer.poll(seconds)) is not None and message.error():
            raise KafkaException(message.error())

    @translated()
    def commit(self, offsets: Offsets) -> None:
        self._consumer.commit(offsets=marked(offsets), asynchronous=False)

    @translated()
    def close(self) -> None:
        self._consumer.close()


class Reader:
    @translated()
    def __init__(self, settings: KafkaSettings, starts: Offsets) -> None:
        self._positions = dict(starts)
        self._paused: set[Partition] = set()
        self._limits = FetchLimits(settings)
        self._open()

    def _open(self) -> None:
        self._consumer = new_consumer(
            self._limits.settings(),
            {
                "auto.offset.reset": "error",
                "enable.partition.eof": True,  # how we learn that only markers were left
                "check.crcs": True,
                "fetch.wait.max.ms": FETCH_WAIT_MS,
                "queued.min.messages": 2 * _RECORDS_A_READ,
                "queued.max.messages.kbytes": READ_BYTES >> 10,
                "fetch.queue.backoff.ms": 10,  # the default lets a full queue run dry for a second
                "error_cb": self._limits.note_error,
            },
        )
        self._consumer.assign([TopicPartition(*key, offset) for key, offset in self._positions.items()])
        self.pause(self._paused)

    @translated()
    def read(self, seconds: float, most: int | None = None) -> dict[Partition, list[Record]]:
        if self._limits.changed:
            self._consumer.close()
            self._open()
        # consume() would wait for a full batch, so poll() does the waiting.
        if (first := self._consumer.poll(seconds)) is None:
            return {}
        fetched: dict[Partition, list[Record]] = defaultdict(list)
        for message in (first, *self._consumer.consume(most or _RECORDS_A_READ, 0)):
            partition = topic, number = message.topic(), message.partition()
            if (error := message.error()) is None:
                stamp = message.timestamp()[1]
                time = stamp / 1e3 if stamp >= 0 else None
                record = Record(message.value(), message.offset(), number, message.key(), time)
                record.headers = _headers(message)
                fetched[partition].append(record)
            elif error.code() == KafkaError._PARTITION_EOF:
                self._advance(partition, message.offset())
            elif self._limits.note_error(error):
                break  # what follows may lie past a batch that was skipped
            else:
                raise KafkaException(KafkaError(error.code(), f"reading {topic}: {error.str()}"))
        for partition, records in fetched.items():
            self._advance(partition, records[-1].offset + 1)
        if fetched:
            self._limits.note_progress()
        return fetched

    def _advance(self, partition: Partition, offset: int) -> None:
        self._positions[partition] = max(self._positions[partition], offset)

    def position(self, partition: Partition) -> int:
        return self._positions[partition]

    @translated()
    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused.update(partitions)
        self._consumer.pause([TopicPartition(*partition) for partition in partitions])

    @translated()
    def resume(self, partitions: Collection[Partition]) -> None:
        self._paused.difference_update(partitions)
        self._consumer.resume([TopicPartition(*partition) for partition in partitions])

    @translated()
    def close(self) -> None:
        self._consumer.close()
