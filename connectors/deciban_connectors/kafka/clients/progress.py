"""A reader that knows how far each of its partitions has to go, and whether it is getting there."""

import time
from collections.abc import Collection

from deciban_connectors.contract import Record, RetriableError
from deciban_connectors.kafka.drivers.interface import Offsets, Partition, Reader


class WatchedReader:
    def __init__(self, reader: Reader, starts: Offsets, stall_seconds: float) -> None:
        self.client = reader
        self._stall_seconds = stall_seconds
        self._still_since: dict[Partition, float] = {}  # its first read in a row that brought nothing
        self.positions = dict(starts)
        self.ends = dict(starts)

    def lagging(self, partition: Partition) -> bool:
        return self.positions[partition] < self.ends[partition]

    def note_ends(self, ends: Offsets) -> None:
        """An end never moves back, since answers may come out of order."""
        for partition in self.ends.keys() & ends.keys():
            self.ends[partition] = max(self.ends[partition], ends[partition])

    def read(
        self, seconds: float, paused: Collection[Partition] = (), most: int | None = None
    ) -> dict[Partition, list[Record]]:
        """A lagging partition that stands still is a RetriableError."""
        fetched = self.client.read(seconds, most)
        now = time.monotonic()
        for partition, before in self.positions.items():
            waiting = self.lagging(partition) and partition not in paused
            if records := fetched.get(partition):
                self.positions[partition] = records[-1].offset + 1
            elif waiting:  # for markers or aborted records, perhaps. Only then, as the question is dear
                self.positions[partition] = max(before, self.client.position(partition))
            if self.positions[partition] != before or not waiting:
                self._still_since.pop(partition, None)
            elif now - self._still_since.setdefault(partition, now) > self._stall_seconds:
                raise RetriableError(
                    f"partition {partition[1]} of {partition[0]} has stalled at offset {before}, "
                    f"before its end at {self.ends[partition]}"
                )
        return fetched
