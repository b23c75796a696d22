"""SIGTERM and Ctrl-C ask the loop to stop after its batch."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether to stop. A handler only sets a flag: it may run inside a lock."""
    received: list[int] = []
    # Only the main thread may set handlers.
    handled = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = [signal.signal(number, lambda number, _: received.append(number)) for number in handled]
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in zip(handled, previous, strict=True):
            signal.signal(number, handler)
