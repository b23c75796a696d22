"""A connector that plays a list of events and stores nothing."""

import time
from collections.abc import Callable

from deciban_connectors.contract import Batch, Commit, Record, State, Status

_POLL_SECONDS = 0.2


class Replay:
    """With a rate it acts as a live input: events come at that pace, and then it stays open."""

    def __init__(self, events: list[bytes], events_per_second: float | None = None) -> None:
        self._records = [Record(event, number) for number, event in enumerate(events, 1)]
        self._rate = events_per_second
        self._position = 0
        self._opened_at: float | None = None

    def open(self, state: State, stopping: Callable[[], bool]) -> None:
        state.reset([0], 1)
        state.load_model(None)
        self._opened_at = time.monotonic()

    def poll(self) -> Batch | None:
        assert self._opened_at is not None
        if self._rate is None:
            if self._position >= len(self._records):
                return None
            due = len(self._records)
        else:
            time.sleep(_POLL_SECONDS)
            due = int((time.monotonic() - self._opened_at) * self._rate)
        start, self._position = self._position, due
        return Batch(self._records[start:due])

    def commit(self, commit: Commit) -> bool:
        return True

    def status(self) -> Status:
        return Status(ready=self._opened_at is not None, lag=0, shards=(0,))

    def source_name(self, from_labels: bool) -> str:
        return "demo"

    def close(self) -> None:
        pass
