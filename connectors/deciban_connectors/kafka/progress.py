"""Following a reader's partitions: how far each has to go, and whether it is getting there."""

import time
from collections.abc import Collection

from deciban_connectors.kafka.drivers.interface import Interrupted, Offsets, Partition, Reader


class Progress:
    def __init__(self, reader: Reader, starts: Offsets, stall_seconds: float) -> None:
        self._reader = reader
        self._stall_seconds = stall_seconds
        self._still_since: dict[Partition, float] = {}  # its first read in a row that brought nothing
        self.positions = dict(starts)
        self.ends = dict(starts)  # stable ends, so that another's open transaction is no stall of ours

    def lagging(self, partition: Partition) -> bool:
        return self.positions[partition] < self.ends[partition]

    def note_ends(self, ends: Offsets) -> None:
        """An end never moves back, since answers may come out of order."""
        for partition in self.ends.keys() & ends.keys():
            self.ends[partition] = max(self.ends[partition], ends[partition])

    def update(self, paused: Collection[Partition] = ()) -> None:
        """Call after each read. A lagging partition that stands still interrupts the session."""
        now = time.monotonic()
        for partition, before in self.positions.items():
            self.positions[partition] = position = self._reader.position(partition)
            if position != before or partition in paused or not self.lagging(partition):
                self._still_since.pop(partition, None)
            elif now - self._still_since.setdefault(partition, now) > self._stall_seconds:
                raise Interrupted(
                    f"partition {partition[1]} of {partition[0]} has stalled at offset {position}, "
                    f"before its end at {self.ends[partition]}"
                )
