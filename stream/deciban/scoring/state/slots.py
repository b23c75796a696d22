"""An entry as bytes. A case is a row of slots and values, since its features' names would be most of it."""

from typing import Any

from deciban.errors import NONSENSE, damaged
from deciban.scoring.state.entries import ENTRY, Case, Entry, KeptReason, Unsampled, pack_into, unpack

# A name past either is spelt out in each case, so that a stream of ever new names takes no memory.
MOST_SLOTS, LONGEST_NAME = 4096, 128


class Slots:
    """A slot keeps its name for good, within one partition."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._slots = {name: slot for slot, name in enumerate(names)}
        self._buffer = bytearray()  # a new one would be grown several times for each entry

    def pack(self, header: bytes, entry: Entry | Unsampled) -> bytes:
        self._buffer[: len(header)] = header
        if not isinstance(entry, Case):
            pack_into(entry, self._buffer, len(header))
            return bytes(self._buffer)
        features, reasons = entry.features, entry.reasons
        try:
            entry.features = {self._slot(name): value for name, value in features.items()}
            entry.reasons = [
                KeptReason(self._slot(it.feature), it.value, it.log_odds, it.text) for it in reasons
            ]
            pack_into(entry, self._buffer, len(header))
        finally:
            entry.features, entry.reasons = features, reasons
        return bytes(self._buffer)

    def unpack(self, body: bytes) -> Entry | Unsampled:
        try:
            entry: Entry | Unsampled = unpack(body)
            if isinstance(entry, Case):
                features, reasons = entry.features, entry.reasons
                entry.features = {self._name(slot): value for slot, value in features.items()}
                for reason in reasons:
                    reason.feature = self._name(reason.feature)
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None
        return entry

    def _slot(self, name: Any) -> Any:
        if type(name) is not str:  # of a pair, or of leaves
            return name
        slot = self._slots.get(name)
        if slot is None:
            if len(self.names) >= MOST_SLOTS or len(name) > LONGEST_NAME:
                return name
            slot = self._slots[name] = len(self.names)
            self.names.append(name)
        return slot

    def _name(self, slot: Any) -> Any:
        return self.names[slot] if type(slot) is int else slot
