"""What the connector needs of a Kafka client. Every method raises only Interrupted or ConnectorError."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from deciban_connectors.contract import Record
from deciban_connectors.kafka.settings import KafkaSettings

CONNECT_SECONDS = 10.0
FETCH_WAIT_MS = 250  # how long a broker holds an empty fetch: idle CPU against the delay of a resume
OFFSET_MARK = "deciban"  # the metadata of our offsets, which a reset by hand does not keep

Partition = tuple[str, int]
Offsets = Mapping[Partition, int]
Bound = Literal["start", "end", "stable end"]  # the stable end stops at the first open transaction
OnAssignment = Callable[[Collection[Partition] | None, object], None]  # None: revoked. Then the token.


class Interrupted(Exception):
    """A failure that dropping the clients and restoring may mend."""


class TopicInfo(NamedTuple):
    id: str  # changes when a topic is deleted and created again
    partitions: int
    replicas: int


class GroupOffset(NamedTuple):
    offset: int
    ours: bool


class Client(Protocol):
    def close(self) -> None: ...


class Admin(Client, Protocol):
    def broker_count(self) -> int: ...

    def describe(self, topic: str) -> TopicInfo | None: ...

    def config(self, topic: str) -> dict[str, str]: ...

    def create(self, topic: str, partitions: int, replicas: int, config: dict[str, str]) -> None:
        """Create a topic, unless another worker just did."""

    def grow(self, topic: str, partitions: int) -> None:
        """Add partitions, unless another worker just did."""

    def offsets(self, partitions: Collection[Partition], bound: Bound) -> dict[Partition, int]: ...

    def group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, GroupOffset]:
        """The group's offsets, once no open transaction holds any of them."""

    def trim(self, before: Offsets) -> None: ...


class Member(Client, Protocol):
    """A seat in the consumer group. It reads no records.

    Each assignment comes with a token for its generation. Brokers refuse offsets with an older token.
    """

    def poll(self, seconds: float) -> None: ...

    def commit(self, offsets: Offsets) -> None: ...


class Reader(Client, Protocol):
    """Reads committed records of fixed partitions. An offset that is out of range interrupts it."""

    def read(self, seconds: float) -> dict[Partition, list[Record]]:
        """Return as soon as there are records."""

    def position(self, partition: Partition) -> int:
        """The next offset to read, which passes transaction markers and aborted records too."""

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, partitions: Collection[Partition]) -> None: ...


class Writer(Client, Protocol):
    """A producer. Making one fences every earlier one of its transactional id. Never used after an error."""

    def begin(self) -> None: ...

    def send_offsets(self, offsets: Offsets, token: object) -> None: ...

    def publish(
        self, topic: str, partitions: int, records: Sequence[tuple[int, bytes | None, bytes | None]]
    ) -> None:
        """Send (shard, key, value): by the key's murmur2 as Java does, or with no key by the shard."""

    def append(self, partition: Partition, records: Sequence[tuple[bytes, bytes]]) -> None: ...

    def flush(self) -> None:
        """Wait for everything sent, and raise if any of it failed."""

    def commit(self) -> None: ...

    def abort(self) -> None: ...


class Driver(NamedTuple):
    admin: Callable[[KafkaSettings], Admin]
    member: Callable[[KafkaSettings, Sequence[str], OnAssignment], Member]
    reader: Callable[[KafkaSettings, Offsets, str | None], Reader]  # where to start; the labels topic
    writer: Callable[[KafkaSettings, str | None], Writer]  # the transactional id
