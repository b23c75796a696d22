"""The input partitions of a session: fetching, bounded buffers, and batches in time order."""

from deciban_connectors.contract import Batch, State
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Offsets, Partition
from deciban_connectors.kafka.merge import LOOKAHEAD, Lane, can_merge, merge
from deciban_connectors.kafka.progress import Progress
from deciban_connectors.kafka.settings import Topics

BATCH_RECORDS = 10_000
_BATCH_BYTES = 8 << 20
_BUFFERED_BATCHES = 4  # over all partitions
_BURST_RECORDS = 2000  # so many at once may be the start of a backlog


class Intake:
    def __init__(self, cluster: Cluster, topics: Topics, state: State, starts: Offsets) -> None:
        self._cluster = cluster
        self._reader = cluster.reader(starts, topics.labels)
        event_time = state.event_time if len(starts) > 1 else None
        events_first = sorted(starts, key=lambda partition: (partition[0] != topics.events, partition[1]))
        self._lanes = {partition: Lane(event_time) for partition in events_first}
        self._paused: set[Partition] = set()
        self.progress = Progress(self._reader, starts, cluster.settings.stall_timeout)

    def take(self, limit: int, wait_seconds: float) -> Batch:
        lanes = list(self._lanes.values())
        self._note_lagging()
        if not can_merge(lanes):
            self._fetch(wait_seconds)
        elif sum(lane.ready for lane in lanes) < limit or any(
            lane.ready < limit for lane in lanes if lane.lagging
        ):
            self._fetch(0)
        widest = max((lane.bytes // len(lane.records) for lane in lanes if lane.records), default=0)
        records = merge(lanes, min(limit, 1 + _BATCH_BYTES // (1 + widest)))
        self._throttle()
        busy = {shard for (_, shard), lane in self._lanes.items() if lane.records or lane.lagging}
        return Batch(records, sorted({shard for _, shard in self._lanes} - busy))

    def positions(self) -> dict[Partition, int]:
        """For each partition, the offset after what has been handed out."""
        return {
            partition: lane.records[0].offset if lane.records else self.progress.positions[partition]
            for partition, lane in self._lanes.items()
        }

    def lag(self) -> int:
        return sum(
            len(lane.records) + max(0, self.progress.ends[partition] - self.progress.positions[partition])
            for partition, lane in self._lanes.items()
        )

    def _fetch(self, wait_seconds: float) -> None:
        fetched = self._reader.read(wait_seconds)
        for partition, records in fetched.items():
            self._lanes[partition].extend(records)
        self.progress.update(self._paused)
        if len(self._lanes) > 1 and sum(map(len, fetched.values())) >= _BURST_RECORDS:
            # Before a partition is merged as if it had no more, ask whether that is still so.
            drained = [partition for partition in self._lanes if not self.progress.lagging(partition)]
            self.progress.note_ends(self._cluster.offsets(drained, "stable end"))
        self._note_lagging()

    def _note_lagging(self) -> None:
        for partition, lane in self._lanes.items():
            lane.lagging = self.progress.lagging(partition)

    def _throttle(self) -> None:
        """Pause a partition whose buffer is full, until half of it is used: a pause wastes its prefetch."""
        share = max(_BUFFERED_BATCHES / len(self._lanes), 0.25)
        full = set()
        for partition, lane in self._lanes.items():
            filled = max(len(lane.records) / BATCH_RECORDS, lane.bytes / _BATCH_BYTES) / share
            if filled > (0.5 if partition in self._paused else 1) and len(lane.records) > LOOKAHEAD:
                full.add(partition)
        if full - self._paused:
            self._reader.pause(full - self._paused)
        if self._paused - full:
            self._reader.resume(self._paused - full)
        self._paused = full
