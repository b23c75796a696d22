"""A worker's life under one assignment: restore, then poll and commit until anything goes wrong."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future

from deciban_connectors.contract import Batch, Commit, State
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import GroupOffset, Offsets, Partition
from deciban_connectors.kafka.entries import Position
from deciban_connectors.kafka.intake import BATCH_RECORDS, Intake
from deciban_connectors.kafka.membership import Assignment, Membership
from deciban_connectors.kafka.positions import Extent, resume_offset
from deciban_connectors.kafka.settings import Topics
from deciban_connectors.kafka.store import Store
from deciban_connectors.kafka.tail import Tail
from deciban_connectors.kafka.topics import prepare_topics
from deciban_connectors.kafka.transaction import Transactions
from deciban_connectors.kafka.watchdog import in_background

log = logging.getLogger(__name__)

_WAIT_SECONDS = 0.5
_ENDS_SECONDS = 2.0  # how often the partitions' ends are asked for, for lag and stalls
_FIRST_BATCH_RECORDS = 50


class Session:
    def __init__(
        self,
        cluster: Cluster,
        topics: Topics,
        state: State,
        membership: Membership,
        assignment: Assignment,
        stopping: Callable[[], bool],
    ) -> None:
        started = time.monotonic()
        self._cluster, self._topics, self._membership = cluster, topics, membership
        self._described = prepare_topics(cluster, topics)
        self._handed_out = 0
        self._intake: Intake | None = None
        shards = assignment.shards
        partitions = [(topic, shard) for topic in topics.inputs for shard in shards]

        group_offsets = {}
        if shards:  # a worker beyond the partition count stands by, and only learns
            self._transactions = Transactions(cluster, topics, self._described, assignment, stopping)
            # This waits out a past owner's last transaction. None of its later ones can commit.
            group_offsets = cluster.ask(
                "read the group's offsets (which wait for open transactions)",
                lambda admin: admin.group_offsets(partitions),
            )
        self._store = Store(cluster, state, shards, self._described[topics.events].partitions)
        self._tail = (
            None if self._store.alone else Tail(cluster, self._store.names.lessons, self._store.lessons)
        )
        if shards:
            self._intake = Intake(cluster, topics, state, self._starts(partitions, group_offsets))
            self.commit(Commit(), shards)  # stores a starting model and positions, and marks the offsets
        self._followed = [part.progress for part in (self._intake, self._tail) if part is not None]
        self._ends: Future[dict[Partition, int]] | None = Future()
        self._ends.set_result(self._ask_ends())
        log.info("restored partitions %s in %.1f s", list(shards), time.monotonic() - started)

    def _starts(
        self, partitions: list[Partition], group: dict[Partition, GroupOffset]
    ) -> dict[Partition, int]:
        firsts, ends = self._cluster.offsets(partitions, "start"), self._cluster.offsets(partitions, "end")
        starts = {}
        for partition in partitions:
            topic, shard = partition
            extent = Extent(self._described[topic].id, firsts[partition], ends[partition])
            latest = self._topics.start == "latest" and shard < self._store.first_shard_count
            stored = self._store.shards[shard].positions.get(topic)
            new_offset = extent.end if latest else extent.start
            starts[partition] = resume_offset(
                self._cluster.settings, partition, extent, stored, group.get(partition), new_offset
            )
        return starts

    def poll(self) -> Batch:
        self._follow_ends()
        if self._intake is None:
            batch = Batch([])
        else:
            # Lessons are shared only between batches, which matters most while the model is young.
            limit = BATCH_RECORDS if self._tail is None else max(_FIRST_BATCH_RECORDS, self._handed_out // 10)
            batch = self._intake.take(min(limit, BATCH_RECORDS), _WAIT_SECONDS)
            self._handed_out += len(batch.records)
            if batch.records:
                offsets = self._intake.positions()
                moved = {shard for (topic, shard), at in offsets.items() if self._stored(topic, shard) != at}
                self._transactions.open_soon(_fencing(offsets, moved))
        if self._tail is not None:
            self._tail.learn(_WAIT_SECONDS if self._intake is None else 0)
        return batch

    def _stored(self, topic: str, shard: int) -> int:
        return self._store.shards[shard].positions[topic].offset

    def _ask_ends(self) -> dict[Partition, int]:
        self._ends_asked_at = time.monotonic()
        partitions = [partition for progress in self._followed for partition in progress.positions]
        return self._cluster.offsets(partitions, "stable end")

    def _follow_ends(self) -> None:
        """The question is put in the background, so that no event waits for the answer."""
        if self._ends is None:
            if time.monotonic() - self._ends_asked_at > _ENDS_SECONDS:
                self._ends = in_background(self._ask_ends)
        elif self._ends.done():
            for progress in self._followed:
                progress.note_ends(self._ends.result())
            self._ends = None

    def commit(self, commit: Commit, unmoved_shards: tuple[int, ...] = ()) -> None:
        if self._intake is None:
            return
        offsets = self._intake.positions()
        positions: dict[int, dict[str, Position]] = {shard: {} for shard in self._store.shards}
        for (topic, shard), offset in offsets.items():
            positions[shard][topic] = Position(self._described[topic].id, offset)
        writes = self._store.writes(commit, positions)
        if not any(
            (writes.model, writes.cases, commit.scores, commit.rejects, commit.weights, unmoved_shards)
        ):
            return
        fencing = _fencing(offsets, {*unmoved_shards, *(shard for _, shard in writes.cases)})
        self._transactions.commit(commit, writes, fencing)
        if not self._cluster.settings.exactly_once:
            self._membership.commit_soon(fencing)
        if obsolete := {partition: offset for partition, offset in writes.obsolete.items() if offset}:
            self._cluster.trim_soon(obsolete)

    def lag(self) -> int:
        return 0 if self._intake is None else self._intake.lag()


def _fencing(offsets: Offsets, touched: set[int]) -> Offsets:
    """Only a transaction with offsets is fenced, and a shard's next owner waits only for that shard's."""
    shards = {min(shard for _, shard in offsets), *touched}  # the lowest may write the model
    return {partition: offset for partition, offset in offsets.items() if partition[1] in shards}
