"""A worker's room for open cases, and the sample of ids that a partition keeps once it is at a cap."""

import math

from msgspec import Struct

from deciban.scoring import lots
from deciban.scoring.state import layout

_ALL = 1 << 32
_SPREAD = 0x9E3779B1
NO_CAP = 1 << 61
_STEP = 16  # each fall is about one part in this many,
_MOST_EVICTED = 5_000  # or so many cases, lest scoring pause
_REFILL_BELOW = 2 / 3  # of the room
# Well short of full: an eviction takes only cases whose label is slow, which skews the model.
_REFILL_TO = 3 / 4


class Room:
    """One for all of a worker's partitions, so that each takes what its traffic needs."""

    def __init__(self) -> None:
        self.max_entries = self.max_size = NO_CAP
        self.entries = 0
        self.size = 0  # bytes, as packed
        self.closed = 0  # ids, which are remembered in the room that the entries leave
        self.kept_size = 0  # bytes of closed cases and of unsampled ones, likewise
        self.held = 0  # entries that have a label, and wait only for their turn

    def count(self, row: bytes, times: int) -> None:
        if row[layout.CLOSED] == layout.KEPT or row[layout.TIMER] == layout.UNSAMPLED:
            self.kept_size += times * len(row)
        elif row[layout.TIMER]:
            self.entries += times
            self.size += times * len(row)
        self.closed += times * (row[layout.CLOSED] != 0)
        self.held += times * (row[layout.LABEL] != 0)

    def counts(self) -> tuple[int, int, int, int, int]:
        return self.entries, self.size, self.closed, self.kept_size, self.held

    def add(self, counts: tuple[int, int, int, int, int], times: int) -> None:
        self.entries, self.size, self.closed, self.kept_size, self.held = [
            own + times * more for own, more in zip(self.counts(), counts, strict=True)
        ]

    def load(self) -> float:
        """Over 1, there are too many."""
        return max(self.entries / self.max_entries, self.size / self.max_size)


class SampleState(Struct):
    threshold: int
    floor: int
    raised_at: float
    offers: int


class Sample:
    """Ids whose hash is under a threshold. An event and its label agree on it, whatever the label is."""

    def __init__(self) -> None:
        self.threshold = _ALL
        self._floor = _ALL  # the lowest threshold of the last window
        self._raised_at = -math.inf
        self._offers = 0  # new ids since the threshold changed

    def share(self) -> float:
        return self.threshold / _ALL

    def has(self, case_id: str) -> bool:
        return self.threshold == _ALL or _hash(case_id) < self.threshold

    def is_under(self, case_id: str, threshold: int) -> bool:
        """Whether another's sample has it."""
        return _hash(case_id) < threshold

    def always_had(self, case_id: str) -> bool:
        """Whether an event with this id would have been kept at any time in the last window."""
        return self._floor == _ALL or _hash(case_id) < self._floor

    def shrink_below(self, highest: int, entries: int) -> bool:
        """Fall to a step below the worker's `highest` threshold. False if it is there already."""
        step = max(_STEP, entries // _MOST_EVICTED)
        threshold = highest * (step - 1) // step
        if self.threshold <= threshold:
            return False
        self.threshold, self._floor, self._offers = threshold, min(self._floor, threshold), 0
        return True

    def review(self, entries: int, room: Room, now: float, window: float) -> None:
        """Called for each new id. Grows once the `entries` could have turned over with room to spare."""
        if self._floor == _ALL:
            return
        self._offers += 1
        turned_over = self._offers > _STEP and self._offers * self.share() >= entries
        if self.threshold < _ALL and turned_over and room.load() < _REFILL_BELOW:
            growth = _REFILL_TO / max(room.load(), _REFILL_TO / 2)
            self.threshold = min(int(self.threshold * growth) + 1, _ALL)
            self._raised_at, self._offers = now, 0
        elif now > self._raised_at + window:
            self._floor = self.threshold

    def state(self) -> SampleState:
        return SampleState(self.threshold, self._floor, self._raised_at, self._offers)

    def restore(self, state: SampleState) -> None:
        self.threshold, self._floor = state.threshold, state.floor
        self._raised_at, self._offers = state.raised_at, state.offers


def rank(case_id: str) -> int:
    """Those that leave the sample first sort first."""
    return _ALL - 1 - _hash(case_id)


def _hash(case_id: str) -> int:
    # Stored thresholds depend on this hash. The product spreads ids that CRC-32 leaves in a pattern.
    return lots.checksum(case_id) * _SPREAD & (_ALL - 1)
