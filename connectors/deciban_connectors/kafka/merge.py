"""Merging partitions by event time, each in its own order. No I/O."""

import heapq
import math
from collections.abc import Callable, Sequence

from deciban_connectors.contract import Record

# A record counts as no later than any of the next few, so that a wild time does not hold its partition back.
LOOKAHEAD = 3


class Lane:
    """The records of one partition that were fetched but not yet handed out."""

    def __init__(self, event_time: Callable[[Record], float | None] | None) -> None:
        self._event_time = event_time  # None for a lone partition, which needs no times
        self._last_time = -math.inf
        self.records: list[Record] = []
        self.times: list[float] = []
        self.bytes = 0
        self.lagging = False  # the broker has more

    def extend(self, records: list[Record]) -> None:
        self.records += records
        self.bytes += _size(records)
        if self._event_time is not None:
            last, append = self._last_time, self.times.append
            for time in map(self._event_time, records):
                if time is not None:
                    last = time
                append(last)
            self._last_time = last

    def drop(self, count: int) -> None:
        self.bytes -= self.bytes if count == len(self.records) else _size(self.records[:count])
        del self.records[:count], self.times[:count]

    @property
    def ready(self) -> int:
        """How many records can be placed in time now."""
        waiting = LOOKAHEAD if self.lagging and self._event_time is not None else 0
        return max(0, len(self.records) - waiting)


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

    span = LOOKAHEAD + 1
    heads = [(min(lane.times[:span]), number) for number, lane in enumerate(lanes)]
    heapq.heapify(heads)
    taken, ready, merged = [0] * len(lanes), [lane.ready for lane in lanes], []
    for _ in range(min(limit, sum(ready))):
        number = heads[0][1]
        lane, index = lanes[number], taken[number]
        merged.append(lane.records[index])
        taken[number] = index = index + 1
        if index < ready[number]:
            heapq.heapreplace(heads, (min(lane.times[index : index + span]), number))
        elif lane.lagging:
            break
        else:
            heapq.heappop(heads)
    for lane, count in zip(lanes, taken, strict=True):
        lane.drop(count)
    return merged


def _size(records: list[Record]) -> int:
    return sum([len(record.value) for record in records if record.value])
