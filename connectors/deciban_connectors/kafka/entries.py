"""The format of the state topics: entries of any size, cut into checked pieces that fit a Kafka record."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import msgspec
import zstandard
from msgspec import Struct

from deciban_connectors.contract import ConnectorError, Record

FORMAT = 1
_MAGIC = b"dcbn"
_FRAME = struct.Struct(">4sHI")  # magic, format, CRC-32 of the rest
_PLACE = struct.Struct(">8sQII")  # writer, number, index, total
_PIECE_BYTES = 500_000

_ENTRY_OVERHEAD_BYTES = 1024  # a restore spends as long on an empty entry as on this much state


class Entry(Struct):
    """Opaque state, in compressed parts. Alone, it is an entry of the lessons topic."""

    parts: list[bytes]

    def unpacked(self) -> Iterator[bytes]:
        return map(zstandard.decompress, self.parts)

    def weight(self) -> int:
        """What it costs to restore, in bytes."""
        return _ENTRY_OVERHEAD_BYTES + sum(map(zstandard.frame_content_size, self.parts))


class Position(Struct, array_like=True, frozen=True):
    topic_id: str
    offset: int


class ShardEntry(Entry):
    """A snapshot of a shard's cases, or one commit's changes to them."""

    positions: dict[str, Position]  # by input topic, after this entry
    lessons_end: int  # the lessons topic was at least this long


class ModelEntry(Entry):
    """A snapshot of the model, and which lessons it holds."""

    position: int  # every lesson before this offset,
    unfinished: list[bytes]  # except those of which only these pieces had been read,
    writer: bytes  # and this writer's
    written: int  # first so many, wherever they lie
    first_shard_count: int  # shards beyond it were added after the group began


class Piece(NamedTuple):
    writer: bytes
    number: int  # of its entry: since the last snapshot, or for lessons among its writer's
    place: int
    total: int
    data: bytes


E = TypeVar("E", bound=Entry)


def packed(parts: Iterable[bytes]) -> list[bytes]:
    return [bytes(memoryview(zstandard.compress(part, 1))) for part in parts]  # a copy sheds spare capacity


def split(entry: Entry, writer: bytes, number: int) -> list[tuple[bytes, bytes]]:
    """Keys and values. Keys repeat after each snapshot, so compaction removes only what it replaced.

    The entry is emptied, so that a large snapshot is not held three times.
    """
    payload = memoryview(msgspec.msgpack.encode(entry))
    entry.parts.clear()
    starts = range(0, len(payload), _PIECE_BYTES)
    records = []
    for place, start in enumerate(starts):
        body = _PLACE.pack(writer, number, place, len(starts)) + payload[start : start + _PIECE_BYTES]
        records.append((b"%d.%d" % (number, place), _FRAME.pack(_MAGIC, FORMAT, zlib.crc32(body)) + body))
    return records


def parse(record: Record, topic: str) -> Piece:
    value = record.value
    where = f"offset {record.offset} of partition {record.shard}"
    if not isinstance(value, bytes) or len(value) < _FRAME.size + _PLACE.size or value[:4] != _MAGIC:
        raise damaged(topic, f"{where} was not written by deciban")
    _, version, checksum = _FRAME.unpack_from(value)
    if version > FORMAT:
        raise ConnectorError(
            f"the state in {topic} has format {version}, from a newer release "
            f"(this one reads up to {FORMAT}): upgrade deciban"
        )
    if version < 1 or checksum != zlib.crc32(memoryview(value)[_FRAME.size :]):
        raise damaged(topic, f"wrong checksum at {where}")
    writer, number, place, total = _PLACE.unpack_from(value, _FRAME.size)
    return Piece(writer, number, place, total, value[_FRAME.size + _PLACE.size :])


def join(pieces: list[Piece], entry_type: type[E], topic: str) -> E:
    try:
        return msgspec.msgpack.decode(b"".join(piece.data for piece in pieces), type=entry_type)
    except msgspec.DecodeError as error:
        raise damaged(topic, str(error)) from None


def follows(piece: Piece, earlier: list[Piece]) -> bool:
    """Whether it is the next piece of the entry that `earlier` began."""
    return piece.place == len(earlier) and (not earlier or piece[:2] == earlier[0][:2])


def damaged(topic: str, cause: str) -> ConnectorError:
    return ConnectorError(
        f"the state in {topic} is damaged ({cause}): restore the brokers' data from a backup, "
        "or start anew under another kafka.group, from an exported model if you have one"
    )
