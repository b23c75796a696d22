"""The rate and the lag of the last minutes, for the page."""

import time
from collections import deque

_SAMPLES = 180
_SMOOTHING_SAMPLES = 3


class Activity:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int, int | None]] = deque(maxlen=_SAMPLES)

    def sample(self, events: int, lag: int | None) -> None:
        self._samples.append((time.monotonic(), events, lag))

    def rates(self) -> list[float]:
        """Events a second, oldest first. Each spans a few samples, as events are counted by the batch."""
        samples = list(self._samples)
        spans = [(samples[max(0, end - _SMOOTHING_SAMPLES)], samples[end]) for end in range(1, len(samples))]
        return [(events - earlier) / (now - then) for (then, earlier, _), (now, events, _) in spans]

    def lags(self) -> list[int]:
        return [lag for _, _, lag in self._samples if lag is not None]
