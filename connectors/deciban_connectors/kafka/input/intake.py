"""A worker's input partitions: fetching, decoding, bounded buffers, and batches in time order."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from typing import cast

from deciban_connectors.buffer import LOOKAHEAD, PartitionBuffer
from deciban_connectors.contract import Batch, Record, RetriableError
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.clients.progress import WatchedReader
from deciban_connectors.kafka.drivers.interface import Offsets, Partition
from deciban_connectors.kafka.input.backlog import Backlog
from deciban_connectors.kafka.input.identity import TopicIdentities
from deciban_connectors.kafka.topics import Layout
from deciban_connectors.merge import can_merge, merge

log = logging.getLogger(__name__)

BATCH_RECORDS = 10_000
_BATCH_BYTES = 8 << 20
_BUFFERED_BATCHES = 4  # over all partitions
_STALLED_SECONDS = 0.01
_BURST_RECORDS = 2000  # so many at once may not be all, even if they are live
# What is longer is cut to this, which is still too long for the application to take it for whole.
_VALUE_BYTES, _KEY_BYTES = 1 << 20, 32 << 10
_HEADER_BYTES = 32 << 10  # more could make a record that carries them on too large to publish


class Intake:
    def __init__(
        self,
        cluster: Cluster,
        layout: Layout,
        decode: Callable[[list[Record]], None],
        starts: Offsets,
    ) -> None:
        self._cluster, self._decode, self._layout, topics = cluster, decode, layout, layout.topics
        self._names = {topic: name for name, topic in topics.inputs.items()}
        self.reader = WatchedReader(cluster.reader(starts), starts, cluster.settings.stall_timeout)
        order = sorted(starts, key=lambda partition: (list(self._names).index(partition[0]), partition[1]))
        self._buffers = {partition: PartitionBuffer() for partition in order}
        self._undecoded: dict[Partition, list[Record]] = {}
        self._paused: set[Partition] = set()
        self._identities = TopicIdentities(cluster, {name: layout.described[name].id for name in self._names})
        self._backlog = Backlog()
        self._fetched = 0  # records since the last batch
        self.most = BATCH_RECORDS  # to fetch and decode at a time
        self.problem: str | None = None  # why decoding has stalled

    def take(self, limit: int, wait_seconds: float, until: float) -> Batch:
        buffers = list(self._buffers.values())
        self._note_lagging()
        if self._undecoded:
            time.sleep(wait_seconds or _STALLED_SECONDS)
        elif not can_merge(buffers):
            self._fetch(wait_seconds)
        elif self._short_of(limit):
            self._fetch(0)
        self._decode_fetched()
        self._note_lagging()
        widest = max((each.bytes // len(each.records) for each in buffers if each.records), default=0)
        records, held_from = merge(buffers, min(limit, 1 + _BATCH_BYTES // (1 + widest)), until)
        self._throttle()
        owner = self._layout.owner
        busy = {owner(partition) for partition, each in self._buffers.items() if each.records or each.lagging}
        return Batch(records, sorted(set(map(owner, self._buffers)) - busy), held_from=held_from)

    def confirm(self) -> None:
        """Before a commit: raise RetriableError unless the topics are still those that the offsets are of."""
        self._identities.confirm()

    def put_back(self, records: list[Record]) -> None:
        """The last ones that were taken."""
        topics, left = self._layout.topics.inputs, defaultdict(list)
        for record in records:
            left[topics[record.input], record.partition if record.source is None else record.source].append(
                record
            )
        for partition, its_records in left.items():
            self._buffers[partition].put_back(its_records)

    def read_ahead(self, limit: int) -> None:
        """Fetch and decode what has arrived, for the next batch. It moves no position."""
        if not self._undecoded and self._short_of(limit):
            self._fetch(0)
            self._decode_fetched()

    def positions(self) -> dict[Partition, int]:
        """For each partition, the offset after what has been handed out."""
        positions = dict(self.reader.positions)
        for partition, buffer in self._buffers.items():
            if waiting := buffer.records or self._undecoded.get(partition):
                positions[partition] = waiting[0].offset
        return positions

    def lag(self) -> int:
        unread = sum(max(0, end - self.reader.positions[key]) for key, end in self.reader.ends.items())
        held = [*self._undecoded.values(), *(buffer.records for buffer in self._buffers.values())]
        return unread + sum(map(len, held))

    def _short_of(self, limit: int) -> bool:
        buffers = self._buffers.values()
        return sum(each.ready for each in buffers) < limit or any(
            each.ready < limit for each in buffers if each.lagging
        )

    def _fetch(self, wait_seconds: float) -> None:
        most = None if self.most >= BATCH_RECORDS else max(self.most, LOOKAHEAD)
        self._undecoded = dict(self.reader.read(wait_seconds, self._paused, most))
        now = time.time()
        for partition, records in self._undecoded.items():
            _admit(records, self._names[partition[0]], self._layout.owner(partition), now)
        self._identities.note_read({topic for topic, _ in self._undecoded})
        self._fetched += sum(map(len, self._undecoded.values()))

    def _decode_fetched(self) -> None:
        try:
            for partition in list(self._undecoded):
                self._decode(self._undecoded[partition])
                self._buffers[partition].extend(self._undecoded.pop(partition))
        except RetriableError as error:
            if self.problem is None:
                log.warning("%s; the input waits", error)
            self.problem = str(error)
        else:
            self.problem = None

    def _note_lagging(self) -> None:
        awaited = self._backlog.awaited(self._buffers, self.lag(), time.time())
        if len(self._buffers) > 1 and self._fetched >= (1 if self._backlog.present else _BURST_RECORDS):
            # Before a partition is merged as if it had no more, ask whether that is still so.
            drained = [partition for partition in self._buffers if not self.reader.lagging(partition)]
            self.reader.note_ends(self._cluster.offsets(drained, "last stable"))
        self._fetched = 0
        for partition, buffer in self._buffers.items():
            buffer.lagging = (
                self.reader.lagging(partition) or partition in self._undecoded or partition in awaited
            )

    def _throttle(self) -> None:
        """Pause a partition whose buffer is full, until half of it is used: a pause wastes its prefetch."""
        share = max(_BUFFERED_BATCHES / len(self._buffers), 0.25)
        for buffer in self._buffers.values():
            filled = max(len(buffer.records) / BATCH_RECORDS, buffer.bytes / _BATCH_BYTES) / share
            buffer.full = filled > (0.5 if buffer.full else 1)
        full = {partition for partition, buffer in self._buffers.items() if buffer.full}
        if full - self._paused:
            self.reader.client.pause(full - self._paused)
        if self._paused - full:
            self.reader.client.resume(self._paused - full)
        self._paused = full


def _admit(records: list[Record], name: str, owner: int, now: float) -> None:
    for record in records:
        record.input = name
        if record.partition != owner:
            record.source, record.partition = record.partition, owner
        if record.arrival is not None and record.arrival > now:
            record.arrival = now
        if record.value and len(record.value) > _VALUE_BYTES:
            record.value = cast(bytes, record.value)[:_VALUE_BYTES]
        if record.key and len(record.key) > _KEY_BYTES:
            record.key = record.key[:_KEY_BYTES]
        if record.headers:
            headers = [(key, value or b"") for key, value in record.headers]  # kafka-python sends no null
            size = sum([len(key.encode()) + len(value) + 10 for key, value in headers])
            record.headers = list(headers) if size <= _HEADER_BYTES else None
