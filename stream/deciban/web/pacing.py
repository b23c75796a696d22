"""The server's threads share one interpreter with the stream, so each keeps to a share of the time."""

import selectors
import time

CPU_SHARE = 0.15
_BURST_SECONDS = 0.02


class Pacer:
    """A token bucket of CPU time, for the one thread that calls it."""

    def __init__(self) -> None:
        self._credit = _BURST_SECONDS
        self._wall = time.monotonic()
        self._cpu = 0.0

    def rest(self) -> None:
        wall, cpu = time.monotonic(), time.thread_time()
        earned, spent = CPU_SHARE * (wall - self._wall), cpu - self._cpu
        self._credit = min(self._credit + earned, _BURST_SECONDS) - spent
        self._wall, self._cpu = wall, cpu
        if self._credit < 0:
            time.sleep(-self._credit / CPU_SHARE)


class PacedSelector(selectors.DefaultSelector):
    """Paces a whole event loop, and so also the requests that never reach a handler."""

    def __init__(self) -> None:
        super().__init__()
        self._pacer = Pacer()

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        self._pacer.rest()
        return super().select(timeout)
