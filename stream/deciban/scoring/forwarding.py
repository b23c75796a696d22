"""Records on their way to another partition, as a store that all workers share.

A label that found no case is claimed by whichever partition has the case, or gets its event later. Meanwhile
it also waits as an early label where it came, and is rejected there if nobody does. With `input.http`, an
event is claimed by its id's home. Each step is in its worker's commit.
"""

import math
from collections.abc import Container, Iterable, Iterator
from itertools import takewhile

import msgspec
from msgspec import Struct

from deciban.envelope import Format
from deciban.errors import NONSENSE, damaged
from deciban.events.event import NEVER
from deciban.events.labels import Label
from deciban.events.rejects import Reject
from deciban_connectors.contract import Headers
from deciban_connectors.disk.rows import Rows
from deciban_connectors.murmur import partition_of

CACHE_BYTES = 16 << 20


class Forwarded(Struct, array_like=True, gc=False):
    origin: int  # the partition on which a label waits, or an event's home
    reject: Reject  # says where its record is
    label: Label | None
    time: float  # a label's own, or an event's arrival
    weight: float | None
    headers: Headers | None
    event: bytes | None = None  # its fields past the gate, as JSON

    def is_same(self, other: "Forwarded") -> bool:
        return _place(self.reject) == _place(other.reject)


class Progress(Struct, array_like=True, frozen=True):
    """Of a partition, in event time."""

    labels: float = NEVER  # up to which they have been seen, and so forwarded
    backlog: float = math.inf  # from which records are known to be unread
    threshold: int = 0  # of its sample
    beat: int = 0  # changes with the wall clock, to show that it has an owner


class Owner(Struct, array_like=True, frozen=True):
    """How to reach the worker that has a partition."""

    url: str
    secret: bytes  # new with each process
    partition_count: int


class _Changes(Struct):
    """A changelog entry. The snapshot is one too, with no records."""

    labels: list[tuple[str, Forwarded, bool]] = []  # or events: the id, and whether it comes or goes
    heard: dict[int, Progress] = {}
    owners: dict[int, Owner] = {}


FORMAT = Format("changelog of forwarded records", b"LABL", _Changes)
_unpack = msgspec.msgpack.Decoder(list[Forwarded]).decode


class ForwardedRecords:
    """It also knows each partition's progress and owner."""

    def __init__(self) -> None:
        self.rows = Rows(CACHE_BYTES)
        self.restore(())

    def restore(self, parts: Iterable[bytes]) -> None:
        self.heard: dict[int, Progress] = {}
        self.owners: dict[int, Owner] = {}  # replaced and never changed, since other threads read it
        self._reported: dict[int, Progress] = {}
        self._made = _Changes()
        self.has_news = False  # that is yet to be acted on
        self._news: list[str] = []
        self._backlog: Iterator[str] = iter(())
        for part in parts:
            self.apply(part)

    def of(self, case_id: str) -> list[Forwarded]:
        packed = self.rows.get(case_id.encode())
        try:
            return [] if packed is None else _unpack(packed)
        except NONSENSE as error:
            raise damaged(FORMAT.name, error) from None

    def put(self, case_id: str, records: list[Forwarded]) -> None:
        self.rows.put(case_id.encode(), msgspec.msgpack.encode(records) if records else None)

    def forward(self, case_id: str, record: Forwarded) -> None:
        self._note(case_id, record, True)
        self._made.labels.append((case_id, record, True))

    def labels_of(self, case_id: str) -> list[Forwarded]:
        return [each for each in self.of(case_id) if each.event is None]

    def take(self, case_id: str, origin: int | None = None) -> list[Forwarded]:
        """An id's labels from one partition, or all that no event precedes. They then wait no more."""
        if origin is None:
            return self._remove(case_id, list(takewhile(lambda it: it.event is None, self.of(case_id))))
        return self._remove(case_id, [it for it in self.labels_of(case_id) if it.origin == origin])

    def take_event(self, case_id: str, homes: Container[int]) -> Forwarded | None:
        """An id's next, if it is bound for one of these partitions."""
        first = [it for it in self.of(case_id) if it.event is not None and it.origin in homes][:1]
        return next(iter(self._remove(case_id, first)), None)

    def _remove(self, case_id: str, taken: list[Forwarded]) -> list[Forwarded]:
        for record in taken:
            self._note(case_id, record, False)
            self._made.labels.append((case_id, record, False))
        return taken

    def ids(self) -> Iterator[str]:
        return (key.decode(errors="replace") for key, _ in self.rows.scan())

    def next_news(self) -> str | None:
        """An id whose records came or went elsewhere. Once none is left, `heard` is up to date."""
        if (case_id := next(self._backlog, None)) is None and self._news:
            self._backlog, self._news = iter(self._news), []
            case_id = next(self._backlog)
        self.has_news = case_id is not None
        if case_id is None:
            self.heard.update(self._reported)
            self._reported = {}
        return case_id

    def review(self) -> None:
        """A partition has come, whose last owner may have missed any of them."""
        self._backlog, self.has_news = self.ids(), True

    def report(self, partition: int, progress: Progress) -> None:
        if self.heard.get(partition, Progress()) != progress:
            self.heard[partition] = self._made.heard[partition] = progress
            self._reported.pop(partition, None)  # by its last owner

    def announce(self, partition: int, owner: Owner) -> None:
        self._made.owners[partition] = owner
        self.owners = self.owners | {partition: owner}

    def take_change(self) -> bytes | None:
        made, self._made = self._made, _Changes()
        return FORMAT.seal(made) if made.labels or made.heard or made.owners else None

    def apply(self, change: bytes) -> None:
        changes = FORMAT.unseal(change)
        for case_id, record, comes in changes.labels:
            self._note(case_id, record, comes)
            self._news.append(case_id)
        self._reported.update(changes.heard)
        if changes.owners:
            self.owners = self.owners | changes.owners

    def snapshot(self) -> Iterator[bytes]:
        yield FORMAT.seal(_Changes(heard=self.heard | self._reported, owners=self.owners))

    def keys(self, change: bytes) -> Iterator[bytes]:
        return (case_id.encode() for case_id, _, _ in FORMAT.unseal(change).labels)

    def _note(self, case_id: str, record: Forwarded, comes: bool) -> None:
        self.put(case_id, [each for each in self.of(case_id) if not each.is_same(record)] + [record] * comes)


def home_of(case_id: str, partition_count: int) -> int:
    """Where Java's producer puts a record with this key, so that most topics need no forwarding."""
    return partition_of(case_id.encode(), partition_count)


def _place(reject: Reject) -> tuple[str, int, int]:
    return reject.source, reject.partition, reject.offset
