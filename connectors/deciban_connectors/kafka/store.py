"""The state of one session in Kafka: restored at its start, and extended by each commit."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from deciban_connectors.contract import Commit, State
from deciban_connectors.kafka import journal, restore
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Interrupted, Partition
from deciban_connectors.kafka.entries import ModelEntry, Position, ShardEntry, damaged, packed, split
from deciban_connectors.kafka.topics import StateTopics


@dataclass
class Shard:
    """What is stored of a shard."""

    positions: dict[str, Position] = field(default_factory=dict)
    entries: int = 0  # since and with its snapshot; 0 makes the next entry a snapshot
    snapshot_weight: int = 0
    journal_weight: int = 0


@dataclass
class Writes:
    """The state's part of one transaction."""

    model: dict[Partition, list[tuple[bytes, bytes]]] = field(default_factory=dict)  # lessons and snapshot
    cases: dict[Partition, list[tuple[bytes, bytes]]] = field(default_factory=dict)
    obsolete: dict[Partition, int] = field(default_factory=dict)  # to trim once it is committed


class Store:
    def __init__(self, cluster: Cluster, state: State, shards: tuple[int, ...], shard_count: int) -> None:
        self._cluster = cluster
        self._state = state
        self.names = StateTopics.of(cluster.settings.group)
        self.alone = len(shards) == shard_count  # no other worker writes lessons

        state.reset(shards, shard_count)
        # Cases first: they take longest, and other workers' lessons move on meanwhile.
        self.shards = {shard: Shard() for shard in shards}
        self._lessons_end = 0
        self._restore_cases()

        snapshot = self._stored_model()
        self._model_weight = snapshot.weight() if snapshot else None
        snapshot = snapshot or ModelEntry([], 0, [], b"", 0, shard_count)
        self.first_shard_count = snapshot.first_shard_count
        self.lessons = restore.load_model(cluster, state, snapshot, self._lessons_end)
        self._snapshots = deque([(time.monotonic(), snapshot.position)])

    def _restore_cases(self) -> None:
        journals = restore.read_cases(self._cluster, list(self.shards))
        for shard in self.shards:
            found = journals.pop(shard)
            if found.entries:
                first, *rest = (entry.weight() for entry in found.entries)
                count = 0 if found.has_gap else len(found.entries)
                self.shards[shard] = Shard(found.entries[-1].positions, count, first, sum(rest))
                self._lessons_end = max(self._lessons_end, found.entries[-1].lessons_end)
                restore.load_cases(self._cluster, self._state, shard, found)

    def _stored_model(self) -> ModelEntry | None:
        """None tells the owner of shard 0 to store the starting model. The other workers wait for that."""
        lessons = self.names.lessons
        begun = any(shard.positions for shard in self.shards.values())
        begun |= self._cluster.offsets([lessons], "end")[lessons] > 0
        deadline = time.monotonic() + self._cluster.settings.stall_timeout
        while (snapshot := restore.read_model(self._cluster)) is None:
            if begun:
                raise damaged(self.names.model[0], "it is empty, but the group has other state")
            if 0 in self.shards:
                break
            if self._cluster.cancelled() or time.monotonic() > deadline:
                raise Interrupted("the owner of partition 0 has not stored the starting model")
            time.sleep(0.05)
        return snapshot

    def _model_due(self) -> bool:
        if 0 not in self.shards:
            return False
        return self._model_weight is None or self.lessons.weight > max(
            self._model_weight, journal.LESSONS_FLOOR_BYTES
        )

    def writes(self, commit: Commit, positions: dict[int, dict[str, Position]]) -> Writes:
        """The records that store a commit, and with it each shard's new input positions."""
        writes = Writes()
        if commit.lessons:
            writes.model[self.names.lessons] = self.lessons.write(commit.lessons)
            self._lessons_end = max(self._lessons_end, self.lessons.position + 1)
        if self._model_due():
            self._snapshot_model(writes)
        changes = defaultdict(list)
        for number, change in commit.case_changes:
            changes[number].append(change)
        for number, shard in self.shards.items():
            moved = shard.positions | positions[number]
            if changes[number] or moved != shard.positions or not shard.entries:
                shard.positions = moved
                self._extend_shard(writes, number, changes[number])
        return writes

    def _snapshot_model(self, writes: Writes) -> None:
        ends = self._cluster.offsets([self.names.model, self.names.lessons], "end")
        if self.alone:
            self.lessons.position = ends[self.names.lessons]
        snapshot = self.lessons.snapshot(self.first_shard_count)
        self._model_weight = snapshot.weight()
        writes.model[self.names.model] = split(snapshot, self.lessons.writer, 0)
        # Other workers get a stall timeout in which to read lessons that a snapshot has made obsolete.
        now = time.monotonic()
        settled = now if self.alone else now - self._cluster.settings.stall_timeout
        while self._snapshots and self._snapshots[0][0] <= settled:
            writes.obsolete[self.names.lessons] = self._snapshots.popleft()[1]
        self._snapshots.append((now, snapshot.position))
        writes.obsolete[self.names.model] = ends[self.names.model]

    def _extend_shard(self, writes: Writes, number: int, changes: list[bytes]) -> None:
        shard, partition = self.shards[number], (self.names.cases, number)
        if not shard.entries or shard.journal_weight > max(shard.snapshot_weight, journal.CASES_FLOOR_BYTES):
            entry = ShardEntry(packed(self._state.dump_cases(number)), shard.positions, self._lessons_end)
            shard.entries, shard.snapshot_weight, shard.journal_weight = 0, entry.weight(), 0
            writes.obsolete |= self._cluster.offsets([partition], "end")
        else:
            entry = ShardEntry(packed(changes), shard.positions, self._lessons_end)
            shard.journal_weight += entry.weight()
        writes.cases[partition] = split(entry, self.lessons.writer, shard.entries)
        shard.entries += 1
