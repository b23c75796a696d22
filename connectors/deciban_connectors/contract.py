"""What the loop asks of a connector, and what a connector asks of the application.

    connector.open(application, stopping)
    while not stopping() and (batch := connector.poll()) is not None:
        connector.commit(process(batch))
    connector.close()

A connector reads named inputs, writes named outputs and keeps named stores, and knows what none of them mean.
A store is shared by all workers, or owned by an input partition (a file is partition 0). What may outgrow
memory is in its `rows`, which the connector attaches to a disk, and stores by key with each commit.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from deciban_connectors.disk.rows import Rows

Headers = list[tuple[str, bytes | None]]
# The input's partition, which places a record that has no key; the key; the value or a tombstone; headers.
Output = tuple[int, bytes | None, bytes | None, Headers | None]


class ConnectorError(Exception):
    """The connector cannot go on. The message is one line for the user: the cause and the way out."""


class StateInUse(ConnectorError):
    """The state could not be rewritten, since a worker has it or the brokers failed. A later try may do."""


class RetriableError(Exception):
    """A failure that may pass. The message is one line for the user."""


class Rewritten(NamedTuple):
    """What became of the old state, once an edited one is stored."""

    is_gone: bool  # or bound to go, with no more done
    when: str  # a sentence for the user


class Record(Struct, gc=False):
    """One input record."""

    value: bytes | dict[str, Any] | None  # bytes as they came, a table's row, or a tombstone
    offset: int  # Kafka offset, or line or row number from 1
    partition: int = 0
    key: bytes | None = None
    # Unix seconds: the broker's timestamp, but never later than the wall clock at reading. A pipe's records
    # have the wall clock's. A file's have none, so that its runs repeat exactly.
    arrival: float | None = None
    input: str = ""
    headers: Headers | None = None
    decoded: Any = None  # set by `Application.decode`; it must not refer back to the record
    time: float | None = None  # the same; Unix seconds. With none, a record follows the one before it
    source: int | None = None  # the partition that it was read from, if that has another number


class Batch(Struct):
    """Decoded records in the order to process them; none when the input is quiet."""

    records: list[Record]
    caught_up: Sequence[int] = ()  # partitions of a live input that are known to have nothing more to read
    alone: bool = True  # this worker has every partition, so no other changes the shared stores
    held_from: float | None = None  # the time of the next record, if `until` holds it back
    seconds: float = math.inf  # that processing may take. The records not reached by then are `Commit.left`


class Change(NamedTuple):
    """One entry for a shared store's changelog, of any size. This worker's store holds it already."""

    store: str
    data: bytes


class Commit(Struct):
    """All that one batch caused. It is stored with the input position and the rows, or not at all."""

    outputs: dict[str, list[Output]] = {}  # an output that leads nowhere is dropped
    changes: list[Change] = []
    snapshot: bool = False  # the shared stores changed in a way that no `Change` has, so store them soon
    erases: bool = False  # and with that, values went whose bytes must not stay behind
    left: int = 0  # so many of the batch's last records were not processed, and must come again
    is_awaited: bool = True  # if not, it may be stored while the next batch is processed, or at `close`

    def __bool__(self) -> bool:
        return bool(self.changes) or any(self.outputs.values()) or self.snapshot


class Status(Struct, frozen=True):
    """A connector's health, safe to read from any thread."""

    ready: bool = False  # restored, and a member of its group
    lag: int | None = None  # records not yet processed, where that is known
    partitions: tuple[int, ...] = ()
    problem: str | None = None  # why it is unhealthy, such as a stalled partition
    has_state: bool = False  # the shared stores were filled once, and stay readable through any recovery


class SharedStore(Protocol):
    """Its content is its `rows`, if it has any, and its snapshot. Beside rows, that is small."""

    @property
    def rows(self) -> "Rows | None": ...

    def restore(self, parts: Iterable[bytes]) -> None:
        """Go on from a snapshot, and from the rows as they were when it was taken. A new store has no parts.

        Format 2 had no rows, so its snapshot is turned into them here, with calls of `Rows.relieve`.
        """

    def apply(self, change: bytes) -> None:
        """Take one changelog entry: in a restore, or live from another worker."""

    def snapshot(self) -> Iterable[bytes]:
        """In parts of a few MB, all drawn at once, between two batches. The rows are up to date after it."""

    def keys(self, change: bytes) -> Iterable[bytes]:
        """Of the rows that a change would write, or the changes that a part of a snapshot still holds back.

        A worker that takes over the storing of the rows stores these too, as its own may differ there.
        """


class OwnedStore(Protocol):
    """Its content is its rows. Formats 1 and 2 had a snapshot and changes, which `assign` turns into rows."""

    @property
    def rows(self) -> "Rows": ...

    def apply(self, part_or_change: bytes) -> None:
        """Take what one of those formats stored, in order. A migration that was cut short begins again."""


class Application(Protocol):
    """Connectors call it, and its stores, from `open`, `poll` and `commit`, on the loop's thread.

    The shared stores are filled first, in their order, by `start` or a restore. Then partitions come and go.
    Before a partition's first batch, all that its past owners changed in the shared stores has been applied.
    After a failure every partition is revoked, and this begins again.
    """

    @property
    def shared(self) -> Mapping[str, SharedStore]: ...

    def start(self) -> None:
        """Nothing is stored yet: give the shared stores their first content, which is stored at once."""

    def prepare(self, partition: int, partition_count: int) -> OwnedStore:
        """An empty store for a partition that is on its way.

        It may be restored on another thread while batches go on, so it must touch nothing else.
        """

    def warm_up(self, partition: int, pace: Callable[[], None]) -> None:
        """On that thread, once it is restored: do now whatever would make `assign` slow.

        Call `pace` between pieces of that work. It waits while a batch has its turn, and may raise.
        """

    def assign(self, partition: int, partition_count: int) -> None:
        """Put a partition in service, with the store that was last prepared for it, or else an empty one.

        It may rewrite every row, with calls of `Rows.relieve`. The next commit completes that.
        """

    def revoke(self, partition: int) -> None:
        """Forget a partition and its store."""

    def decode(self, records: list[Record]) -> None:
        """Set `decoded` and `time` on consecutive records of one input partition, ahead of their batch.

        After a RetriableError the input stalls, and the same records are offered again in a while.
        """


class Connector(Protocol):
    def open(self, application: Application, stopping: Callable[[], bool]) -> None:
        """Check the inputs and outputs. Every long wait, here and later, ends soon after `stopping()`."""

    def poll(self, until: float = math.inf, most: int | None = None) -> Batch | None:
        """Wait under a second for records, restoring first if need be. None: the input ended.

        With `most` it waits for no record, and gives about so many at most. Their commit may leave some, and
        further commits may follow the input's end.

        A worker that is not alone gets no records from after the event time `until`. Its shared stores take
        the other workers' changes all the same.
        """

    def commit(self, commit: Commit) -> bool:
        """Store what the last batch caused. False: it may not have been, and the next `poll` restores.

        A worker with no partition stores nothing.
        """

    def status(self) -> Status: ...

    def source_name(self, input_name: str) -> str:
        """The topic or file behind an input."""

    def close(self) -> None: ...
