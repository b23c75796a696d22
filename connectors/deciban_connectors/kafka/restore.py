"""Reading the state topics back into memory."""

import logging
import time
from collections.abc import Callable, Sequence

from deciban_connectors.contract import Record, State
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Interrupted, Offsets, Partition, Reader
from deciban_connectors.kafka.entries import E, ModelEntry, ShardEntry, damaged
from deciban_connectors.kafka.journal import Journal
from deciban_connectors.kafka.lessons import Lessons
from deciban_connectors.kafka.topics import StateTopics

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 5.0


def read_cases(cluster: Cluster, shards: Sequence[int]) -> dict[int, Journal[ShardEntry]]:
    topic = StateTopics.of(cluster.settings.group).cases
    return _read_journals(cluster, topic, shards, ShardEntry)


def read_model(cluster: Cluster) -> ModelEntry | None:
    names = StateTopics.of(cluster.settings.group)
    # Asked first: lessons that a running worker trims later are behind a snapshot that we then see.
    lessons_start = cluster.offsets([names.lessons], "start")[names.lessons]
    entries = _read_journals(cluster, names.model[0], [0], ModelEntry)[0].entries
    if entries and entries[0].position < lessons_start:
        raise damaged(names.lessons[0], f"offsets {entries[0].position} to {lessons_start - 1} were deleted")
    return entries[0] if entries else None


def load_model(cluster: Cluster, state: State, snapshot: ModelEntry, least_end: int) -> Lessons:
    """Load a snapshot, or for one with no parts the starting model, and learn every lesson since."""
    partition = topic, _ = StateTopics.of(cluster.settings.group).lessons
    end = cluster.offsets([partition], "end")[partition]
    if end < max(least_end, snapshot.position):
        raise damaged(topic, f"it ends at offset {end}, before lessons that were written to it")
    state.load_model(next(snapshot.unpacked(), None))
    lessons = Lessons(topic, state, snapshot)
    reached = _read(
        cluster, {partition: snapshot.position}, {partition: end}, lambda _, new: lessons.learn(new)
    )
    lessons.position = reached[partition]
    return lessons


def load_cases(cluster: Cluster, state: State, shard: int, journal: Journal[ShardEntry]) -> None:
    report_at = time.monotonic() + _PROGRESS_SECONDS
    total = sum(len(entry.parts) for entry in journal.entries)
    for done, part in enumerate(part for entry in journal.entries for part in entry.unpacked()):
        state.load_cases(shard, part)
        if cluster.cancelled():
            raise Interrupted("the restore was cut short")
        if time.monotonic() > report_at:
            log.info("restoring the cases of partition %d: %d%% loaded", shard, 100 * done // total)
            report_at = time.monotonic() + _PROGRESS_SECONDS


def _read_journals(
    cluster: Cluster, topic: str, numbers: Sequence[int], entry_type: type[E]
) -> dict[int, Journal[E]]:
    journals = {number: Journal(topic, entry_type) for number in numbers}
    partitions = [(topic, number) for number in numbers]

    def add(partition: Partition, records: list[Record]) -> None:
        for record in records:
            journals[partition[1]].add(record)

    # The end, not the stable end: a past owner's last transaction may be committed but not yet marked.
    starts, ends = cluster.offsets(partitions, "start"), cluster.offsets(partitions, "end")
    _read(cluster, starts, ends, add)
    for partition in partitions:
        journal = journals[partition[1]]
        whole = bool(journal.entries) and not (journal.has_gap and cluster.settings.exactly_once)
        if whole or not (journal.has_gap or starts[partition] or journal.unfinished):
            continue
        if cluster.offsets([partition], "end")[partition] > ends[partition]:
            raise Interrupted(f"a snapshot in {topic} was replaced while it was read")
        if journal.has_gap or starts[partition]:
            raise damaged(topic, f"records of partition {partition[1]} are missing")
    return journals


def _read(
    cluster: Cluster, starts: Offsets, ends: Offsets, take: Callable[[Partition, list[Record]], None]
) -> dict[Partition, int]:
    """Read until each position reaches its end, and return the positions."""
    positions = dict(starts)
    behind = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not behind:
        return positions
    topic = next(iter(behind))[0]
    reader: Reader = cluster.reader(behind)
    moved_at = reported_at = time.monotonic()
    while any(positions[partition] < ends[partition] for partition in behind):
        for partition, records in reader.read(0.05).items():
            take(partition, records)
        now, reached = time.monotonic(), {partition: reader.position(partition) for partition in behind}
        if reached.items() - positions.items():
            positions |= reached
            moved_at = now
        if cluster.cancelled():
            raise Interrupted("the restore was cut short")
        if now - moved_at > cluster.settings.stall_timeout:
            raise Interrupted(f"reading {topic} stalled; a transaction may have been left open in it")
        if now - reported_at > _PROGRESS_SECONDS:
            done = sum(min(positions[key], ends[key]) - behind[key] for key in behind)
            log.info("restoring %s: %d%% read", topic, 100 * done // sum(ends[k] - behind[k] for k in behind))
            reported_at = now
    cluster.release(reader)
    return positions
