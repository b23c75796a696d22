"""Group membership and reading through kafka-python."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.coordinator.assignors.range import RangePartitionAssignor

from deciban_connectors.contract import Record
from deciban_connectors.kafka.drivers.interface import (
    FETCH_WAIT_MS,
    MEMBER_METADATA_MS,
    OFFSET_MARK,
    READ_BYTES,
    Offsets,
    OnAssignment,
    Partition,
)
from deciban_connectors.kafka.drivers.kafka_python.clients import connect, translated
from deciban_connectors.settings import KafkaSettings

# Unless a poll takes all that was fetched, the next fetch omits the busy partitions and waits on the rest.
_EVERY_RECORD = 2**31
_WORTH_PREFETCHING = 1000  # records


class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    last_byte = math.inf  # `take` ends with the record that reaches it

    def take(self, n: int | None = None) -> list[Any]:
        records = []
        for record in itertools.islice(self.record_iterator, n):
            records.append(record)
            if self.bytes_read >= self.last_byte:
                break
        return records

    def _contains_abort_marker(self, batch: Any) -> bool:
        """Defect: the original crashes for good on a transaction marker that compaction has emptied."""
        return bool(batch.records_count and super()._contains_abort_marker(batch))


Fetcher.PartitionRecords = PartitionRecords


class _BoundedFetcher(Fetcher):  # type: ignore[misc]
    """Defect: a poll is bounded in records and in compressed bytes, which may unpack to gigabytes."""

    def fetched_records(self, *arguments: Any, **options: Any) -> Any:
        self._room = READ_BYTES
        return super().fetched_records(*arguments, **options)

    def _append(self, drained: Any, part: Any, max_records: int, update_offsets: bool) -> int:
        before = part.bytes_read
        part.last_byte = before + self._room
        count: int = super()._append(drained, part, max_records, update_offsets)
        self._room -= part.bytes_read - before
        return count if self._room > 0 else max_records  # which ends the poll, and keeps the rest packed


def marked(offsets: Offsets, mark: str = OFFSET_MARK) -> dict[Any, Any]:
    """Defect of confluent-kafka, which may read these next: it reads metadata on until a zero byte."""
    return {TopicPartition(*key): OffsetAndMetadata(value, f"{mark}\0", -1) for key, value in offsets.items()}


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: KafkaSettings, topics: Sequence[str], on_assignment: OnAssignment) -> None:
        self._settings, self._topics, self._on_assignment = settings, topics, on_assignment
        self._join()

    def _join(self) -> None:
        settings, self._revoked = self._settings, False
        self._consumer = connect(
            KafkaConsumer,
            settings,
            group_id=settings.group,
            session_timeout_ms=int(settings.session_timeout * 1000),
            max_poll_interval_ms=int(settings.rebalance_timeout * 1000),
            metadata_max_age_ms=MEMBER_METADATA_MS,
            heartbeat_interval_ms=min(1000, int(settings.session_timeout * 250)),
            partition_assignment_strategy=[RangePartitionAssignor],
            retry_backoff_ms=250,  # also the pace of an idle poll
        )
        try:
            with translated():
                self._consumer.subscribe(list(self._topics), listener=self)
                # Defect: a leader assigns from the metadata that it has, and has none until this is asked.
                self._first_partition_count = self._partition_count()
        except Exception:
            self.close()
            raise

    def _partition_count(self) -> int:
        return sum(len(self._consumer.partitions_for_topic(topic)) for topic in self._topics)

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        self._revoked = False
        self._consumer.pause(*assigned)
        # Defect: an evicted member's metadata has generation -1, which brokers accept without fencing.
        # So the token is taken once, here, and never when committing.
        token = self._consumer.group_metadata()
        if token.generation_id > 0 and token.member_id:
            self._on_assignment(assigned, token)

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        self._revoked = True
        self._on_assignment(None, None)

    @translated()
    def poll(self, seconds: float) -> None:
        self._consumer.poll(seconds * 1000)
        # Defect: a leader that rejoins for added partitions can forget to finish, if a poll ends meanwhile.
        if self._revoked and self._partition_count() > self._first_partition_count:
            self.close()
            self._join()

    @translated()
    def commit(self, offsets: Offsets) -> None:
        self._consumer.commit(marked(offsets), timeout_ms=2000)

    @translated()
    def close(self) -> None:
        self._consumer.close(timeout_ms=2000)


class Reader:
    @translated()
    def __init__(self, settings: KafkaSettings, starts: Offsets) -> None:
        self._consumer = connect(
            KafkaConsumer,
            settings,
            auto_offset_reset="none",
            fetch_max_wait_ms=FETCH_WAIT_MS,
            fetch_max_bytes=8 << 20,
            retry_backoff_ms=20,
        )
        self._consumer._fetcher.__class__ = _BoundedFetcher
        self._consumer.assign([TopicPartition(*partition) for partition in starts])
        for partition, offset in starts.items():
            self._consumer.seek(TopicPartition(*partition), offset)

    @translated()
    def read(self, seconds: float, most: int | None = None) -> dict[Partition, list[Record]]:
        fetched = self._consumer.poll(seconds * 1000, most or _EVERY_RECORD)
        if most is None and sum(map(len, fetched.values())) >= _WORTH_PREFETCHING:
            # A poll that had to wait sends no further fetch. This one does, to overlap with our work.
            for partition, more in self._consumer.poll(0, _EVERY_RECORD).items():
                fetched.setdefault(partition, []).extend(more)
        return {partition: self._records(partition, messages) for partition, messages in fetched.items()}

    def _records(self, partition: Partition, messages: list[Any]) -> list[Record]:
        _, number = partition
        return [
            Record(
                m.value,
                m.offset,
                number,
                m.key,
                m.timestamp / 1e3 if m.timestamp >= 0 else None,
                "",
                m.headers or None,
            )
            for m in messages
        ]

    @translated()
    def position(self, partition: Partition) -> int:
        return int(self._consumer.position(TopicPartition(*partition), timeout_ms=0))

    @translated()
    def pause(self, partitions: Collection[Partition]) -> None:
        self._consumer.pause(*(TopicPartition(*partition) for partition in partitions))

    @translated()
    def resume(self, partitions: Collection[Partition]) -> None:
        self._consumer.resume(*(TopicPartition(*partition) for partition in partitions))

    @translated()
    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)
