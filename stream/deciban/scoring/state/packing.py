"""An entry as bytes. Features and reasons go by their slots, since names would be most of a case."""

from typing import Any

import msgspec

from deciban.errors import NONSENSE, damaged
from deciban.model import row as rows
from deciban.model.row import Row, Slots
from deciban.scoring.state.entries import ENTRY, Case, Entry, Unsampled
from deciban_connectors import raw


class Packer:
    """For one partition."""

    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        self.buffer = bytearray()  # a row is built here, header first: a new one would be grown several times
        self._encode_into = msgspec.msgpack.Encoder(enc_hook=slots.packed).encode_into
        self._decode = msgspec.msgpack.Decoder(Entry | Unsampled, dec_hook=self._row).decode

    def start(self, size: int) -> bytearray:
        """A header of zeros."""
        if len(self.buffer) < size:
            self.buffer.extend(bytes(size))
        for place in range(size):
            raw.put_whole(self.buffer, place, 1, 0)
        return self.buffer

    def pack(self, size: int, entry: Entry | Unsampled | None) -> bytes:
        """After the header, which has this size."""
        if entry is None:
            return raw.first_bytes(self.buffer, size)
        reasons = entry.reasons if isinstance(entry, Case) else []
        try:
            for reason in reasons:
                name = reason.feature
                if type(name) is str and (slot := self.slots.slot(name)) != rows.SPELT:
                    reason.feature = slot
            self._encode_into(entry, self.buffer, size)
        finally:
            self._name(reasons)
        return raw.first_bytes(self.buffer, len(self.buffer))

    def unpack(self, body: bytes) -> Entry | Unsampled:
        try:
            entry: Entry | Unsampled = self._decode(body)
            if isinstance(entry, Case):
                self._name(entry.reasons)
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None
        return entry

    def _name(self, reasons: list[Any]) -> None:
        for reason in reasons:
            slot = reason.feature
            if type(slot) is int:
                reason.feature = self.slots.names[slot]

    def _row(self, _: type, data: Any) -> Row:
        if type(data) is not bytes:
            raise TypeError("its features are not packed")
        return Row(None, self.slots, data)
