"""What the connector needs of a Kafka client. Every method raises only RetriableError or ConnectorError."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from deciban_connectors.contract import ConnectorError, Output, Record
from deciban_connectors.settings import KafkaSettings

CONNECT_SECONDS = 10.0
FETCH_WAIT_MS = 250  # how long a broker holds an empty fetch: idle CPU against the delay of a resume
MEMBER_METADATA_MS = 5000  # how soon the group notices added partitions
OFFSET_MARK = "deciban"  # the start of our offsets' metadata, which a reset by hand does not keep
READ_BYTES = 16 << 20  # of unpacked records that a reader holds ready
BROKERS_CHOICE = -1  # of replicas

Partition = tuple[str, int]
Offsets = Mapping[Partition, int]
Pair = tuple[bytes, bytes | None]  # key, and value or tombstone
# The last stable offset is that of the first open transaction. A time, in Unix seconds, gives the offset of
# the first record stamped then or later, or else -1.
Bound = Literal["start", "end", "last stable"] | float
OnAssignment = Callable[[Collection[Partition] | None, object], None]  # None: revoked. Then the token.


class SettingRefused(ConnectorError):
    """The cluster will not create a topic like this."""


class TopicInfo(NamedTuple):
    id: str  # changes when a topic is deleted and created again
    partitions: int
    replicas: int


class NewTopic(NamedTuple):
    name: str
    partitions: int
    replicas: int
    config: dict[str, str]


class GroupOffset(NamedTuple):
    offset: int
    mark: str = ""

    @property
    def ours(self) -> bool:
        return self.mark.startswith(OFFSET_MARK)


class Client(Protocol):
    def close(self) -> None: ...


class Admin(Client, Protocol):
    def broker_count(self) -> int:
        """Those that are up."""

    def member_count(self) -> int: ...

    def describe(self, topic: str) -> TopicInfo | None: ...

    def config(self, topic: str) -> dict[str, str]: ...

    def create(self, topic: NewTopic, validate_only: bool = False) -> None:
        """Create a topic, unless another worker just did. May raise SettingRefused."""

    def grow(self, topic: str, partitions: int) -> None:
        """Add partitions, unless another worker just did."""

    def offsets(self, partitions: Collection[Partition], bound: Bound) -> dict[Partition, int]: ...

    def group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, GroupOffset]:
        """The group's offsets, once no open transaction holds any of them."""

    def trim(self, before: Offsets) -> None: ...


class Member(Client, Protocol):
    """A member of the consumer group. It reads no records.

    Each assignment comes with a token for its generation. Brokers refuse offsets with an older token.
    """

    def poll(self, seconds: float) -> None: ...

    def commit(self, offsets: Offsets) -> None: ...


class Reader(Client, Protocol):
    """Reads committed records of fixed partitions. An offset that is out of range is a RetriableError."""

    def read(self, seconds: float, most: int | None = None) -> dict[Partition, list[Record]]:
        """Return as soon as there are records. Their arrival is their timestamp."""

    def position(self, partition: Partition) -> int:
        """The next offset to read, which passes transaction markers and aborted records too."""

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, partitions: Collection[Partition]) -> None: ...


class Writer(Client, Protocol):
    """A producer. Making one fences every earlier one of its transactional id. Never used after an error."""

    def begin(self) -> None: ...

    def send_offsets(self, offsets: Offsets, token: object, mark: str) -> None: ...

    def publish(self, topic: str, partitions: int, records: Sequence[Output]) -> None:
        """Place each by its key's murmur2 as Java does, or with no key by its input's partition."""

    def append(self, partition: Partition, records: Sequence[Pair]) -> None: ...

    def unacknowledged(self) -> int:
        """A count that changes as what was sent is acknowledged. Any thread may ask."""

    def flush(self) -> None:
        """Wait for everything sent, and raise if any of it failed."""

    def commit(self) -> None: ...

    def abort(self) -> None: ...


class Driver(NamedTuple):
    admin: Callable[[KafkaSettings], Admin]
    member: Callable[[KafkaSettings, Sequence[str], OnAssignment], Member]
    reader: Callable[[KafkaSettings, Offsets], Reader]  # where to start
    writer: Callable[[KafkaSettings, str | None], Writer]  # the transactional id
