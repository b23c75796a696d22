"""The ids that a shard keeps cases for, once it cannot keep all."""

import math
from zlib import crc32

from msgspec import Struct

_ALL = 1 << 32
_STEP = 16  # each fall is about one part in this many


class SampleState(Struct, array_like=True):
    threshold: int
    floor: int
    raised_at: float
    offers: int


class Sample:
    """Ids whose hash is under a threshold. An event and its label agree on it, whatever the label is."""

    def __init__(self) -> None:
        self._threshold = _ALL
        self._floor = _ALL  # the lowest threshold of the last window
        self._raised_at = -math.inf
        self._offers = 0  # new ids since the threshold changed

    @property
    def share(self) -> float:
        return self._threshold / _ALL

    def has(self, case_id: str) -> bool:
        return self._threshold == _ALL or _hash(case_id) < self._threshold

    def always_had(self, case_id: str) -> bool:
        """Whether an event with this id would have been kept at any time in the last window."""
        return self._floor == _ALL or _hash(case_id) < self._floor

    def shrink(self) -> None:
        self._threshold = self._threshold * (_STEP - 1) // _STEP
        self._floor = min(self._floor, self._threshold)
        self._offers = 0

    def review(self, size: int, room: int, now: float, window: float) -> None:
        """Called for each new id. Grows once the entries could have turned over with room to spare."""
        if self._floor == _ALL:
            return
        self._offers += 1
        turned_over = self._offers > _STEP and self._offers * self.share > size
        if self._threshold < _ALL and turned_over and 3 * size < 2 * room:
            # Aim well short of the room: an eviction takes only cases whose label is slow, which skews.
            fitting = self._threshold * 3 * room // (4 * size + 1)
            self._threshold = min(min(fitting, 2 * self._threshold) + 1, _ALL)
            self._raised_at, self._offers = now, 0
        elif now > self._raised_at + window:
            self._floor = self._threshold

    def state(self) -> SampleState:
        return SampleState(self._threshold, self._floor, self._raised_at, self._offers)

    def restore(self, state: SampleState) -> None:
        self._threshold, self._floor = state.threshold, state.floor
        self._raised_at, self._offers = state.raised_at, state.offers


def _hash(case_id: str) -> int:
    # Stored thresholds depend on this hash. The product spreads ids that CRC-32 leaves in a pattern.
    return crc32(case_id.encode()) * 0x9E3779B1 & 0xFFFFFFFF
