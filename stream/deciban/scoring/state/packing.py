"""An entry as bytes. Features and reasons go by their slots, since names would be most of a case.

A case starts with `CASE`, its turn, two bytes of flags and its numbers, some only if a flag says so. Its row
and inputs follow with their lengths, and then its details. So what a lesson changes lies at the front.
The details, and any other entry, are in MessagePack.
"""

from typing import Any

import msgspec

from deciban.errors import NONSENSE, damaged
from deciban.events.labels import VOID
from deciban.model import row as rows
from deciban.model.row import Row, Slots
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.entries import ENTRY, Details, EarlyLabel, Unsampled
from deciban_connectors import raw

CASE = 0xC1  # which MessagePack never uses
LABEL, PRESUMED, IN_BATCH, STOPPED, JUDGED = 3, 4, 8, 16, 32
WEIGHT, STANDS_FOR, SETTLES, SINCE = 64, 128, 256, 512
_LABELS: list[Any] = [None, False, True, VOID]

_pack = msgspec.msgpack.Encoder().encode_into
_decode_details = msgspec.msgpack.Decoder(Details).decode
_decode_other = msgspec.msgpack.Decoder(EarlyLabel | Unsampled).decode


class Packer:
    """For one partition."""

    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        self._buffer = bytearray(1024)  # a row is built here; any header and numbers fit
        self._details = bytearray()  # MessagePack cuts its buffer to size
        self._at = self._flags = 0
        self._unpack = self._unpack_details  # bound once

    def start(self, size: int) -> bytearray:
        """Room for a header of zeros, which the next `pack` puts first."""
        for place in range(size):
            raw.put_whole(self._buffer, place, 1, 0)
        self._at = size
        return self._buffer

    def pack(self, entry: Entry | Unsampled | None) -> bytes:
        if isinstance(entry, Case):
            self._pack_case(entry)
        elif entry is not None:
            _pack(entry, self._details)
            self._put_bytes(bytes(self._details), 0)
        return raw.first_bytes(self._buffer, self._at)

    def unpack(self, row: bytes, start: int) -> Entry | Unsampled:
        try:
            if start < len(row) and row[start] == CASE:
                return self._unpack_case(row, start)
            entry: EarlyLabel | Unsampled = _decode_other(row[start:])
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None
        return entry

    def _pack_case(self, case: Case) -> None:
        start, label = self._at, case.label
        self._at += 4
        self._flags = 0 if label is None else 1 if label is False else 2 if label is True else 3
        self._flags |= PRESUMED * case.presumed | IN_BATCH * case.in_batch
        self._flags |= STOPPED * case.stopped | JUDGED * case.judged
        self._put(case.labelled_at, 0)
        self._put(case.yeses, 0)
        self._put(case.events, 0)
        if case.weight != 1.0:
            self._put(case.weight, WEIGHT)
        if case.stands_for != 1.0:
            self._put(case.stands_for, STANDS_FOR)
        if case.settles is not None:
            self._put(case.settles, SETTLES)
        if case.since is not None:
            self._put(case.since, SINCE)
        self._put(case.start, 0)
        self._put(case.log_odds, 0)
        raw.put_whole(self._buffer, self._at, 6, case.model_version)
        self._at += 6
        raw.put_whole(self._buffer, start, 1, CASE)
        raw.put_whole(self._buffer, start + 1, 1, 0 if case.turn is None else case.turn + 1)
        raw.put_whole(self._buffer, start + 2, 2, self._flags)
        self._put_bytes(self.slots.packed(case.row), 4)
        self._put_bytes(case.inputs, 4)
        if case.unpacked is None and case.unpack is self._unpack and case.packed is not None:
            self._put_bytes(case.packed, 0)
        else:
            self._put_bytes(self._pack_details(case.details), 0)

    def _unpack_case(self, row: bytes, start: int) -> Case:
        self._at = start + 1
        turn, self._flags = self._whole(row, 1), self._whole(row, 2)
        case = Case.__new__(Case)
        case.turn, case.label = turn - 1 if turn else None, _LABELS[self._flags & LABEL]
        case.presumed, case.in_batch = self._flags & PRESUMED != 0, self._flags & IN_BATCH != 0
        case.stopped, case.judged = self._flags & STOPPED != 0, self._flags & JUDGED != 0
        case.labelled_at = self._number(row)
        case.yeses = self._number(row)
        case.events = self._number(row)
        case.weight = self._number(row) if self._flags & WEIGHT else 1.0
        case.stands_for = self._number(row) if self._flags & STANDS_FOR else 1.0
        case.settles = self._number(row) if self._flags & SETTLES else None
        case.since = self._number(row) if self._flags & SINCE else None
        case.start = self._number(row)
        case.log_odds = self._number(row)
        case.model_version = self._whole(row, 6)
        case.row = Row(None, self.slots, self._counted(row))
        case.inputs = self._counted(row)
        case.unpacked, case.packed, case.unpack = None, row[self._at :], self._unpack
        return case

    def _pack_details(self, details: Details) -> bytes:
        reasons = details.reasons
        try:
            for reason in reasons:
                name = reason.feature
                if type(name) is str and (slot := self.slots.slot(name)) != rows.SPELT:
                    reason.feature = slot
            _pack(details, self._details)
        finally:
            self._name(reasons)
        return raw.first_bytes(self._details, len(self._details))

    def _unpack_details(self, packed: bytes) -> Details:
        try:
            details: Details = _decode_details(packed)
            self._name(details.reasons)
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None
        return details

    def _name(self, reasons: list[Any]) -> None:
        for reason in reasons:
            slot = reason.feature
            if type(slot) is int:
                reason.feature = self.slots.names[slot]

    def _put(self, number: float, flag: int) -> None:
        raw.put_double(self._buffer, self._at, number)
        self._flags, self._at = self._flags | flag, self._at + 8

    def _put_bytes(self, data: bytes, length_size: int) -> None:
        if self._at + length_size + len(data) > len(self._buffer):
            self._buffer.extend(bytes(length_size + len(data)))
        raw.put_whole(self._buffer, self._at, length_size, len(data))
        raw.put_bytes(self._buffer, self._at + length_size, data, 0, len(data))
        self._at += length_size + len(data)

    def _take(self, row: bytes, size: int) -> int:
        if size > len(row) - self._at:
            raise ValueError("it is cut short")
        self._at += size
        return self._at - size

    def _whole(self, row: bytes, size: int) -> int:
        return raw.whole_at(row, self._take(row, size), size)

    def _number(self, row: bytes) -> float:
        return raw.double_at(row, self._take(row, 8))

    def _counted(self, row: bytes) -> bytes:
        start = self._take(row, self._whole(row, 4))
        return row[start : self._at]
