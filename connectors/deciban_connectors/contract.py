"""What the loop asks of a connector, and what a connector asks of the state that it stores.

    connector.open(state, stopping)
    while (batch := connector.poll()) is not None and not stopping():
        connector.commit(process(batch))
    connector.close()

State is two kinds of journal, opaque to connectors. The model is a snapshot plus the lessons learned since.
A shard (an input partition; a file is shard 0) is a snapshot of its open cases plus their changes since.
A connector takes a new snapshot once a journal has outgrown the last one, so storage and restore time
follow the size of the state, and a commit costs, amortised, what changed.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct


class ConnectorError(Exception):
    """The connector cannot go on. The message is one line for the user: the cause and the way out."""


class Record(Struct, gc=False):
    """One input record."""

    value: bytes | dict[str, Any] | None  # JSON text, a table's row, or a tombstone
    offset: int  # Kafka offset, or line or row number from 1
    shard: int = 0
    key: bytes | None = None
    timestamp: float | None = None  # Unix seconds; a file has none, so that its runs repeat exactly
    from_labels: bool = False  # it came on the labels topic


class Batch(Struct):
    """Records in the order to process them; none when the input is quiet."""

    records: list[Record]
    caught_up: Sequence[int] = ()  # shards of a live input that are known to have nothing more to read


class Commit(Struct):
    """All that one batch caused. It is stored whole, together with the input position, or not at all."""

    scores: list[tuple[int, bytes | None, bytes]] = []  # shard, key, JSON
    rejects: list[tuple[int, bytes | None, bytes]] = []
    weights: list[tuple[bytes, bytes | None]] = []  # key, JSON or a tombstone
    lessons: list[bytes] = []  # entries for the model's journal, of any size
    case_changes: list[tuple[int, bytes]] = []  # shard, entry for its journal, of any size


class Status(Struct, frozen=True):
    """A connector's health, safe to read from any thread."""

    ready: bool = False  # restored, and a member of its group
    lag: int | None = None  # records not yet processed, where that is known
    shards: tuple[int, ...] = ()
    problem: str | None = None  # why it is unhealthy, such as a stalled partition


class State(Protocol):
    """The state in memory. Connectors call it from `open`, `poll` and `commit`, on the loop's thread."""

    def reset(self, shards: Sequence[int], shard_count: int) -> None:
        """Forget everything and own `shards`, empty, out of `shard_count`. A restore follows."""

    def load_model(self, snapshot: bytes | None) -> None:
        """Take a stored model, or with None the starting one, which the connector then stores at once."""

    def learn(self, lessons: bytes) -> None:
        """Apply one entry of the model's journal: in a restore, or live from another worker."""

    def load_cases(self, shard: int, entry: bytes) -> None:
        """Apply one part of a shard's snapshot or one entry of its journal, in the order written."""

    def dump_model(self) -> bytes:
        """A snapshot of the model, with every lesson so far."""

    def dump_cases(self, shard: int) -> Iterator[bytes]:
        """A snapshot of a shard, in parts that `load_cases` applies to an empty shard."""

    def event_time(self, record: Record) -> float | None:
        """The record's time in Unix seconds, by which partitions and topics are merged."""


class Connector(Protocol):
    def open(self, state: State, stopping: Callable[[], bool]) -> None:
        """Check the input and the output. Every long wait, here and later, ends soon after `stopping()`."""

    def poll(self) -> Batch | None:
        """Wait under a second for records, restoring the state first if need be. None: the input ended."""

    def commit(self, commit: Commit) -> bool:
        """Store what the last batch caused. False: it may not have been, and the next `poll` restores."""

    def status(self) -> Status: ...

    def source_name(self, from_labels: bool) -> str:
        """The topic or file that such a record came from."""

    def close(self) -> None: ...
