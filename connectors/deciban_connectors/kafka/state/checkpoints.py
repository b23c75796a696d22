"""The shared stores' rows. Every worker keeps its own on disk, and one stores its own in a compacted topic.

Either way they go with a checkpoint, which says from where in the changelog to go on. The worker on duty is
the one that was assigned partition 0, from then on and while that is still being restored.
"""

from collections.abc import Iterator, Mapping
from concurrent import futures
from typing import NamedTuple

import msgspec
from msgspec import Struct

from deciban_connectors.contract import RetriableError, SharedStore
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.clients.watchdog import in_background
from deciban_connectors.kafka.drivers.interface import Pair
from deciban_connectors.kafka.state.changelog import Changelog, Cut
from deciban_connectors.kafka.state.compacted import Bound, CompactedRows, Tail, catch_up, read_tails
from deciban_connectors.kafka.state.disk import SHARED, Disk
from deciban_connectors.kafka.state.entries import Part, damaged, decoded, from_newer_release
from deciban_connectors.kafka.state.reading import read_between
from deciban_connectors.kafka.topics import StateTopics

CHECKPOINT_BYTES = 4 << 20  # of the changelog. A restart applies so much again, and a new duty reads it
_BRISKLY = 256  # times as often, where a caller would wait for the commit of a large one


class Checkpoint(Struct):
    cut: Cut
    parts: dict[str, list[bytes]]  # each store's snapshot


class Stored(NamedTuple):
    """What the last worker on duty left."""

    tail: Tail
    position: int  # of its cut
    changes: list[Part]  # which its rows lack
    changelog_end: int


class SharedRows:
    def __init__(
        self, cluster: Cluster, disk: Disk, topic_id: str | None, stores: Mapping[str, SharedStore]
    ) -> None:
        """With no `topic_id` there is no topic, as in a group that has not migrated."""
        self._cluster, self._disk, self._topic_id = cluster, disk, topic_id
        self._names = StateTopics.of(cluster.settings.group)
        self._stores = {name: store for name, store in stores.items() if store.rows is not None}
        self.topic = self._open()
        self.taking_over: futures.Future[Stored] | None = None
        self.on_duty = self.is_edited = self.is_brisk = False
        self.stored_position = 0  # of the stored checkpoint's cut, as far as is known
        self._is_first = False  # the next checkpoint is the first of this duty
        self._saved_bytes = 0
        self._taken: Checkpoint | None = None

    def restore(self, bound: Bound) -> Checkpoint | None:
        """Fill the rows, from the disk if the changelog reaches back to its cut. None: nothing is stored."""
        cluster, target, changelog = self._cluster, self._names.rows, self._names.changelog
        # Asked first: changes that a running worker trims later are behind a checkpoint that we then see.
        start, end = cluster.offset(changelog, "start"), cluster.offset(changelog, "end")
        tails = {target: Tail(0, 0)} if self._topic_id is None else read_tails(cluster, [target], bound)
        head, note = tails[target].head, self.topic.copy.note
        if head and note.generation and not self.topic.is_of(head):
            self._disk.remove_all()  # the state was rewritten, or is another group's
            self.topic = self._open()
        elif head and self.topic.is_of(head) and note.content:
            own = decoded(note.content, Checkpoint, target[0])
            if start <= own.cut.position <= end and own.parts.keys() <= self._stores.keys():
                self._checkpoint(head.content)
                self.topic.head = head
                return own
        if (head := catch_up(cluster, [self.topic], tails, bound)[target].head) is None:
            return None
        self.topic.head, checkpoint = head, self._checkpoint(head.content)
        if checkpoint.cut.position < start:
            raise damaged(changelog[0], f"offsets {checkpoint.cut.position} to {start - 1} were deleted")
        return checkpoint

    def spill(self) -> None:
        """Relief for an edit in the stores' `restore`, which comes before any duty."""
        self.topic.spill()
        self.is_edited = True

    def is_due(self, changelog: Changelog) -> bool:
        """Never while taking over: the pending rows are then the only record of what has changed since."""
        most_bytes = CHECKPOINT_BYTES // (_BRISKLY if self.is_brisk else 1)
        is_heavy = self.topic.is_heavy() or changelog.total_bytes - self._saved_bytes > most_bytes
        return is_heavy and self.taking_over is None

    def take(self, cut: Cut, changelog: Changelog) -> None:
        """Bring the rows up to date. They must be saved, and on duty written first, before they change."""
        self._taken = Checkpoint(cut, {name: list(store.snapshot()) for name, store in self._stores.items()})
        self._saved_bytes = changelog.total_bytes
        if self.on_duty and self._is_first:  # the stored rows may have changes that ours hold back
            self._touch(_parts(self._taken))
            self._is_first = False

    def write(self) -> list[Pair]:
        return self.topic.write(msgspec.msgpack.encode(self._taken))

    def write_all(self) -> Iterator[list[Pair]]:
        return self.topic.write_all(msgspec.msgpack.encode(self._taken))

    def save(self) -> None:
        if self._taken is not None:
            self.topic.save(msgspec.msgpack.encode(self._taken))
            if self.on_duty:
                self.stored_position = self._taken.cut.position
        self._taken = None

    def resign(self) -> None:
        self.taking_over, self.on_duty = None, False

    def take_over(self, changelog: Changelog, is_new: bool) -> None:
        """Once the last worker on duty is fenced. What a first start left half done does not count."""
        self.taking_over = in_background(lambda: self._read_stored(changelog, is_new))

    def lacks_rows(self, stored: Stored) -> bool:
        """At a first start or a migration, or after a long edit in `restore` that no worker has stored."""
        head = stored.tail.head
        return head is None or (self.is_edited and head.base == self.topic.head.base)

    def begin_duty(self, stored: Stored) -> None:
        """Once the stores hold the changelog up to its end. The next commit has every row that may differ."""
        head, known = stored.tail.head, self.topic.head.generation
        if head and known and head.generation != known:
            raise RetriableError("the stored state was replaced")
        self.topic.take_over(stored.tail)
        self._touch(stored.changes)
        self.taking_over, self.on_duty, self._is_first = None, True, True
        self.stored_position, self.is_edited = stored.position, False

    def disk_bytes(self) -> int:
        """Roughly what a restore in full would read. Rows that fit their cache do not count."""
        return max((rows.disk[1] for rows in self.topic.rows.values() if rows.on_disk), default=0)

    def _open(self) -> CompactedRows:
        rows = {name: store.rows for name, store in self._stores.items() if store.rows is not None}
        return CompactedRows(self._cluster, self._disk, SHARED, self._names.rows, self._topic_id or "", rows)

    def _read_stored(self, changelog: Changelog, is_new: bool) -> Stored:
        cluster, target, lessons = self._cluster, self._names.rows, self._names.changelog
        tail = (
            Tail(0, cluster.offset(target, "end")) if is_new else read_tails(cluster, [target], "end")[target]
        )
        end = cluster.offset(lessons, "end")
        if tail.head is None:
            return Stored(tail, 0, [], end)
        last = self._checkpoint(tail.head.content)
        records = read_between(cluster, {lessons: last.cut.position}, {lessons: end})
        return Stored(
            tail, last.cut.position, [*_parts(last), *changelog.changes_to_rows(last.cut, records)], end
        )

    def _checkpoint(self, content: bytes) -> Checkpoint:
        checkpoint = decoded(content, Checkpoint, self._names.rows[0])
        for name in checkpoint.parts.keys() - self._stores.keys():
            raise from_newer_release(self._names.rows[0], f"a store {name!r}")
        return checkpoint

    def _touch(self, changes: list[Part]) -> None:
        differing = {(name, key) for name, change in changes for key in self._stores[name].keys(change)}
        for name, key in differing:
            self.topic.touch(name, key)


def _parts(checkpoint: Checkpoint) -> list[Part]:
    return [(name, part) for name, parts in checkpoint.parts.items() for part in parts]
