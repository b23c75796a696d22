"""The stored forms of lessons and of shards."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from deciban.envelope import Format
from deciban.scoring.clock import ClockState
from deciban.scoring.closed import ClosedChanges
from deciban.scoring.sample import SampleState
from deciban.scoring.shard import Shard

Lesson = tuple[dict[str, Any], bool, bytes | None]  # features, label, the memo of a late label's score

_LESSONS = Format("journal of lessons", b"LESN", 1)
_CASES = Format("journal of open cases", b"CASE", 1)
_LIST_OF = b"\xdd"  # MessagePack's mark for a list, before its length
_PART_BYTES = 1 << 19
_PART_IDS = 10_000


class _ShardChanges(Struct, array_like=True):
    """A journal entry, or one part of a snapshot."""

    clock: ClockState
    sample: SampleState
    serial: int
    label_shapes: list[int]
    entries: dict[str, bytes | None]
    closed: ClosedChanges | None
    expiries: int = 0


def seal_lessons(packed: bytearray, count: int) -> bytes:
    """`packed` holds `count` lessons in MessagePack, end to end."""
    return _LESSONS.seal(Raw(_LIST_OF + count.to_bytes(4) + packed))


def unseal_lessons(sealed: bytes) -> list[Lesson]:
    lessons: list[Lesson] = _LESSONS.unseal(sealed, list[Lesson])
    return lessons


def take_changes(shard: Shard) -> bytes | None:
    """What happened to a shard since the last call, if anything did."""
    entries = shard.book.changes
    if entries is None or not (shard.touched or entries or shard.closed.changed):
        return None
    shard.book.changes = {}
    return _seal(shard, entries, shard.closed.take_changes())


def dump_shard(shard: Shard) -> Iterator[bytes]:
    part: dict[str, bytes | None] = {}
    size = 0
    for case_id, packed in shard.book.dump():
        part[case_id] = packed
        size += len(case_id) + len(packed)
        if size >= _PART_BYTES:
            yield _seal(shard, part, None)
            part, size = {}, 0
    yield _seal(shard, part, None)
    for closed in shard.closed.dump(_PART_IDS):
        yield _seal(shard, {}, closed)


def load_shard(shard: Shard, sealed: bytes) -> None:
    changes: _ShardChanges = _CASES.unseal(sealed, _ShardChanges)
    shard.clock.restore(changes.clock)
    shard.sample.restore(changes.sample)
    shard.expiries = changes.expiries
    shard.label_shapes = changes.label_shapes
    shard.book.serial = changes.serial
    shard.book.load(changes.entries.items())
    if changes.closed is not None:
        shard.closed.load(changes.closed)


def _seal(shard: Shard, entries: dict[str, bytes | None], closed: ClosedChanges | None) -> bytes:
    clock, sample = shard.clock.state(), shard.sample.state()
    return _CASES.seal(
        _ShardChanges(clock, sample, shard.book.serial, shard.label_shapes, entries, closed, shard.expiries)
    )
