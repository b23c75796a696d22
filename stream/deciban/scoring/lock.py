"""The lock by which the stream lends the model to the HTTP server."""

import threading
from collections.abc import Callable


class ModelLock:
    """A re-entrant lock that one borrower, an event loop, can queue for without blocking.

    The lock is handed straight to the borrower. A plain one would go back to the stream, which asks again
    before another thread has woken.
    """

    def __init__(self) -> None:
        self.stream_waits = False
        self._held = threading.Lock()
        self._owner: int | None = None
        self._depth = 0
        self._handover = threading.Lock()
        self._borrower: tuple[int, Callable[[], object]] | None = None

    def __enter__(self) -> None:
        if self._owner == threading.get_ident():
            self._depth += 1
        else:
            self._acquire(1)

    def __exit__(self, *_: object) -> None:
        self.release()

    def give_way(self) -> None:
        """Let a waiting borrower have its turn. Call this often, wherever the model is whole."""
        if self._borrower is not None and self._owner == threading.get_ident():
            depth, self._depth = self._depth, 1
            self.release()
            self._acquire(depth)

    def borrow(self, on_handed: Callable[[], object]) -> bool:
        """Take the lock if it is free. If not, its holder calls `on_handed` once it is this thread's."""
        with self._handover:
            if self._held.acquire(blocking=False):
                self._owner, self._depth = threading.get_ident(), 1
                return True
            self._borrower = threading.get_ident(), on_handed
            return False

    def stop_waiting(self) -> None:
        with self._handover:
            self._borrower = None

    def release(self) -> None:
        self._depth -= 1
        if self._depth:
            return
        with self._handover:
            if self._borrower is None:
                self._owner = None
                self._held.release()
            else:
                (self._owner, on_handed), self._borrower, self._depth = self._borrower, None, 1
                on_handed()

    def _acquire(self, depth: int) -> None:
        self.stream_waits = True
        self._held.acquire()
        self.stream_waits = False
        self._owner, self._depth = threading.get_ident(), depth
