"""A partition as formats 1 and 2 stored it, a snapshot and its changes, and how that becomes rows."""

import struct
from collections import deque
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from deciban.envelope import Format, Migration
from deciban.errors import NONSENSE, damaged
from deciban.events.labels import Label
from deciban.histories import Visit
from deciban.model.row import Row
from deciban.scoring.state.case import Case
from deciban.scoring.state.entries import Details, EarlyLabel, KeptReason
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.room import Room, SampleState
from deciban.scoring.state.watermark import WatermarkState
from deciban_connectors.contract import Headers

_TIMER = struct.Struct(">dQ")  # in front of each entry: its deadline and serial number


class _Closed(Struct):
    kept: int  # how many of those closed before are still remembered: the newest
    ids: list[str]
    endings: bytes
    starts: list[float]


class _Changes(Struct):
    """A changelog entry, or one part of a snapshot. Its test of the labels' lags is not carried over."""

    watermark: WatermarkState
    sample: SampleState
    serial: Annotated[int, Meta(ge=0, lt=2**47)]
    label_shapes: list[int]
    entries: dict[str, bytes | None]
    closed: _Closed | None
    endings: int


class _ChangesV1(Struct, array_like=True):
    clock: tuple[float, list[float], int, int, bool]  # now, recent times, support, and two that are dropped
    sample: tuple[int, int, float, int]
    serial: int
    label_shapes: list[int]
    entries: dict[str, bytes | None]
    closed: tuple[int, list[str], bytes, list[float]] | None
    expiries: int = 0


def _lift_v1(old: _ChangesV1) -> _Changes:
    watermark, sample = WatermarkState(*old.clock[:3]), SampleState(*old.sample)
    closed = _Closed(*old.closed) if old.closed else None
    return _Changes(watermark, sample, old.serial, old.label_shapes, old.entries, closed, old.expiries)


FORMAT = Format("changelog of open cases", b"CASE", _Changes, Migration(_ChangesV1, _lift_v1))


class _Case(Struct, tag=0, array_like=True):
    start: float
    features: dict[str, Any]
    inputs: bytes
    written_time: Any
    log_odds: float
    prior: float
    revision: int
    reasons: list[KeptReason]
    label: Label | None = None
    model_version: Annotated[int, Meta(ge=0, lt=2**47)] = 0
    weight: float = 1.0
    settles: float | None = None
    visit: Visit | None = None
    copied: bytes | None = None
    headers: Headers | None = None
    rescored: tuple[int, float] | None = None

    def lifted(self) -> Case:
        case = Case(self.start, Row(self.features), self.inputs, self.log_odds, self.model_version)
        case.label, case.weight, case.settles = self.label, self.weight, self.settles
        case.unpacked = details = Details(self.written_time, self.prior, self.revision, self.reasons)
        details.visit, details.copied = self.visit, self.copied
        details.headers, details.rescored = self.headers, self.rescored
        return case


_unpack = msgspec.msgpack.Decoder(_Case | EarlyLabel).decode


class OldPartition:
    """It fitted in memory when it was stored."""

    def __init__(self) -> None:
        self.last: _Changes | None = None
        self._entries: dict[str, bytes] = {}
        self._closed: deque[tuple[str, int, float]] = deque()

    def apply(self, sealed: bytes) -> None:
        self.last = changes = FORMAT.unseal(sealed)
        for case_id, packed in changes.entries.items():
            if packed is None:
                self._entries.pop(case_id, None)
            else:
                self._entries[case_id] = packed
        if (closed := changes.closed) is not None:
            while len(self._closed) > max(closed.kept, 0):
                self._closed.popleft()
            if not len(closed.ids) == len(closed.endings) == len(closed.starts):
                raise damaged(FORMAT.name, "a closed id has no ending, or no time")
            self._closed.extend(zip(closed.ids, closed.endings, closed.starts, strict=True))

    def move_into(self, partition: Partition) -> None:
        last, table = self.last, partition.table
        assert last is not None
        for key, _ in table.rows.scan():  # of an attempt that was cut short
            table.rows.put(key, None)
            table.rows.relieve()
        table.own = Room()
        table.open()
        try:
            partition.watermark.restore(last.watermark)
            partition.sample.restore(last.sample)
            partition.endings, partition.label_shapes = last.endings, last.label_shapes
            partition.cases.serial = partition.turns.counted_from = last.serial
            partition.turns.timed = partition.watermark.is_set()
            for case_id in list(self._entries):
                packed = self._entries.pop(case_id)
                (deadline, serial), entry = _TIMER.unpack_from(packed), _unpack(packed[_TIMER.size :])
                partition.cases.file(
                    case_id, entry.lifted() if isinstance(entry, _Case) else entry, deadline, serial
                )
                table.rows.relieve()
            for case_id, ending, start in self._closed:
                if table.get(case_id) is not None:
                    raise ValueError("a closed id is doubled, or open too")
                partition.closed.add(case_id, ending, start, None)
                table.rows.relieve()
        except NONSENSE as error:
            raise damaged(FORMAT.name, error) from None
