# cython: boundscheck=False, wraparound=False, cdivision=True
"""What the filter's terms were given at scoring, as the bytes that an open case keeps for a late label.

Little-endian: the labels learned by then (8 bytes), the terms' keys (4 each), their inputs (4 each).
"""

import sys
from array import array

from deciban_connectors import raw

HEAD = 2  # words of 4 bytes, before the keys
_BIG_ENDIAN = sys.byteorder == "big"


class Inputs:
    """Room to write or read one event's, used again for each."""

    def __init__(self) -> None:
        self.labels = 0
        self._count = self._room = self._mask = 0
        self._reserve(32)

    def _reserve(self, count: int) -> None:
        if count > self._room:
            self._room = 2 * count
            self._bytes = bytearray(4 * HEAD + 8 * self._room)
            self._words = memoryview(self._bytes).cast("I")
            self._floats = memoryview(self._bytes).cast("f")
            self._slots = array("i", bytes(16 * self._room))  # a hash table of the keys' places; 0 is free

    def start(self, labels: int, most: int) -> None:
        self._reserve(most)
        self._words[0], self._words[1] = labels - (labels >> 32 << 32), labels >> 32
        self._count = 0

    def add(self, key: int, value: float) -> None:
        if value:
            self._words[HEAD + self._count] = key
            self._floats[HEAD + self._room + self._count] = value
            self._count += 1

    def pack(self) -> bytes:
        for index in range(HEAD, HEAD + self._count):
            self._words[index + self._count] = self._words[index + self._room]
        return little_endian(raw.first_bytes(self._bytes, 4 * HEAD + 8 * self._count), "I")

    def unpack(self, packed: bytes) -> None:
        if len(packed) % 8 or not packed:
            raise ValueError(f"a case's inputs have {len(packed)} bytes")
        self._count = len(packed) // 8 - 1
        self._reserve(self._count)
        raw.put_bytes(self._bytes, 0, little_endian(packed, "I"), 0, len(packed))
        self.labels = self._words[1] & 0x7FFFFFFF
        self.labels = self.labels << 32 | self._words[0]
        size = 1
        while size < 2 * self._count:
            size *= 2
        self._mask = size - 1
        for slot in range(size):
            self._slots[slot] = 0
        for index in range(HEAD, HEAD + self._count):
            self._slots[self._slot_of(self._words[index])] = index

    def of(self, key: int) -> float:
        """A term's input in what was unpacked."""
        index = self._slots[self._slot_of(key)]
        return self._floats[index + self._count] if index else 0.0

    def _slot_of(self, key: int) -> int:
        slot = (key ^ key >> 4) & self._mask
        while self._slots[slot] and self._words[self._slots[slot]] != key:
            slot = (slot + 1) & self._mask
        return slot


def little_endian(packed: bytes, typecode: str) -> bytes:
    """An array's bytes from the machine's order to the stored one, or back."""
    if not _BIG_ENDIAN:
        return packed
    words = array(typecode, packed)
    words.byteswap()
    return words.tobytes()
