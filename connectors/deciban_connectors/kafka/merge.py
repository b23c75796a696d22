"""Merging partitions by event time, each in its own order. No I/O."""

import math
from array import array
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from deciban_connectors.contract import Record

# A record counts as no later than any of the next few, so that a wild time does not hold its partition back.
LOOKAHEAD = 3


class Lane:
    """The records of one partition that were fetched but not yet handed out."""

    def __init__(self, event_time: Callable[[Record], float | None] | None) -> None:
        self._event_time = event_time  # None for a lone partition, which needs no times
        self._last_time = -math.inf
        self.records: list[Record] = []
        self._times = array("d")
        self.bytes = 0
        self.lagging = False  # the broker has more

    def extend(self, records: list[Record]) -> None:
        self.records += records
        self.bytes += _size(records)
        if self._event_time is not None:
            last, append = self._last_time, self._times.append
            for time in map(self._event_time, records):
                if time is not None:
                    last = time
                append(last)
            self._last_time = last

    def drop(self, count: int) -> None:
        self.bytes -= self.bytes if count == len(self.records) else _size(self.records[:count])
        del self.records[:count], self._times[:count]

    @property
    def ready(self) -> int:
        """How many records can be placed in time now."""
        waiting = LOOKAHEAD if self.lagging and self._event_time is not None else 0
        return max(0, len(self.records) - waiting)

    def turns(self, count: int) -> NDArray[np.float64]:
        """The times by which the first records are merged. They never fall, so the order is kept."""
        times = np.concatenate([self._times[: count + LOOKAHEAD], [math.inf] * LOOKAHEAD])
        earliest = np.minimum.reduce([times[ahead : ahead + count] for ahead in range(LOOKAHEAD + 1)])
        return np.maximum.accumulate(earliest)


def can_merge(lanes: Sequence[Lane]) -> bool:
    """There are records, and none could be preceded by one that a lagging partition has yet to deliver."""
    return any(lane.ready for lane in lanes) and all(lane.ready for lane in lanes if lane.lagging)


def merge(lanes: Sequence[Lane], limit: int) -> list[Record]:
    """Take up to `limit` records, earliest first. A tie goes to the earlier lane."""
    if not can_merge(lanes):
        return []
    lanes = [lane for lane in lanes if lane.ready]
    if len(lanes) == 1:
        merged = lanes[0].records[: min(limit, lanes[0].ready)]
        lanes[0].drop(len(merged))
        return merged

    counts = [min(limit, lane.ready) for lane in lanes]
    ends = np.cumsum(counts)
    turns = np.concatenate([lane.turns(count) for lane, count in zip(lanes, counts, strict=True)])
    order = turns.argsort(kind="stable")[:limit]
    # What a lagging partition has yet to deliver may precede anything after its last record here.
    lasts = [end - 1 for lane, end in zip(lanes, ends, strict=True) if lane.lagging]
    if (reached := np.flatnonzero(np.isin(order, lasts))).size:
        order = order[: reached[0] + 1]

    records = [record for lane, count in zip(lanes, counts, strict=True) for record in lane.records[:count]]
    for lane, taken in zip(lanes, np.bincount(ends.searchsorted(order, "right")).tolist(), strict=False):
        lane.drop(taken)
    return [records[index] for index in order.tolist()]


def _size(records: list[Record]) -> int:
    return sum([len(record.value) for record in records if record.value])
