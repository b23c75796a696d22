"""A partition's state in formats 1 and 2: a snapshot and the changes since, read to migrate them.

The old records are deleted once the new are committed, so a migration that is cut short begins again.
"""

from collections.abc import Callable, Iterator
from itertools import count, takewhile

from deciban_connectors.contract import OwnedStore, Record
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Partition
from deciban_connectors.kafka.state.entries import Assembler, Entry, Position, unpacked
from deciban_connectors.kafka.state.keyed import is_keyed
from deciban_connectors.kafka.state.reading import missing_records, read_between


class PartitionEntry(Entry):
    """One commit's changes to a partition's store, or a snapshot of it."""

    is_snapshot: bool
    sequence: int  # counts the partition's commits; a snapshot has that of the last one that it holds
    positions: dict[str, Position]  # by input topic, after that commit
    changelog_end: int  # the shared changelog was at least this long


class Collector:
    """Finds the last whole snapshot and the changes after it, whatever is left of earlier ones. No I/O."""

    def __init__(self, topic: str) -> None:
        self._assembler = Assembler(topic, PartitionEntry)
        self._snapshot: PartitionEntry | None = None
        self._changes: list[PartitionEntry] = []

    def add(self, record: Record) -> None:
        if is_keyed(record) or (entry := self._assembler.add(record)) is None:
            return
        if entry.is_snapshot:
            # Later commits may have overtaken it. But format 1 counted from 0 again at each snapshot.
            self._changes = [change for change in self._changes if 0 < entry.sequence < change.sequence]
            self._snapshot = entry
            return
        # A number repeats only without transactions, when a past owner wrote on. The later entry counts.
        while self._changes and self._changes[-1].sequence >= entry.sequence:
            self._changes.pop()
        self._changes.append(entry)

    def entries(self) -> list[PartitionEntry]:
        """The snapshot, and the changes up to any gap."""
        if self._snapshot is None:
            return []
        due = count(self._snapshot.sequence + 1)
        return [self._snapshot, *takewhile(lambda change: change.sequence == next(due), self._changes)]

    def has_gap(self) -> bool:
        if self._snapshot is None:
            return bool(self._changes) or self._assembler.gap_at is not None
        return len(self.entries()) <= len(self._changes)


def migrate(
    cluster: Cluster, target: Partition, start: int, end: int, store: OwnedStore, pace: Callable[[], None]
) -> PartitionEntry | None:
    """Give the store what a partition with no head holds. Returns its last entry, or None if it is new."""
    collector = Collector(target[0])
    for record in read_between(cluster, {target: start}, {target: end}, pace):
        collector.add(record)
    entries, gap = collector.entries(), collector.has_gap()
    if (gap and cluster.settings.exactly_once) if entries else (gap or start):
        raise missing_records(cluster, target, end)
    for content in contents(entries, target[0]):
        pace()
        store.apply(content)
    return entries[-1] if entries else None


def contents(entries: list[PartitionEntry], topic: str) -> Iterator[bytes]:
    return (content for entry in entries for _, content in unpacked(entry.parts, ["cases"], ["cases"], topic))
