"""The warnings that the daemon has logged, kept for the page."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, structs

_KEPT_PER_CALL = 18  # one line of code that logs a flood must not push out the other lines' warnings
_MAX_LENGTH = 1_000
_FIGURE = re.compile(r"(?<![\w'\"])\d[\d,.]*")


class Logged(Struct, frozen=True):
    message: str
    is_error: bool
    since: float  # the time of the first, or of the start of what it tells of
    time: float  # of the latest, or of its end
    count: int
    condition: str | None = None  # with one, it holds until that is ended
    ending: str | None = None  # how it ended


class Warnings(logging.Handler):
    """Warnings that differ only in their figures count as one, and the latest wording is kept.

    A record may name a lasting `condition` among its extras, with the time `since` which that has held.
    """

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._by_call: dict[tuple[str, int], dict[str, Logged]] = {}

    @contextmanager
    def listening(self) -> Iterator[None]:
        logging.root.addHandler(self)
        try:
            yield
        finally:
            logging.root.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "reject", False):  # the page has a place of its own for those
            return
        message = record.getMessage()[:_MAX_LENGTH].encode(errors="backslashreplace").decode()
        kept, condition = (
            self._by_call.setdefault((record.pathname, record.lineno), {}),
            getattr(record, "condition", None),
        )
        before = kept.pop(key := condition or _FIGURE.sub("", message), None)
        since, count = getattr(record, "since", record.created), 1
        if before and not condition:
            since, count = before.since, before.count + 1
        kept[key] = Logged(message, record.levelno >= logging.ERROR, since, record.created, count, condition)
        if len(kept) > _KEPT_PER_CALL:
            del kept[next(iter(kept))]

    def end(self, condition: str, ending: str) -> None:
        assert self.lock is not None
        with self.lock:
            for kept in self._by_call.values():
                if condition in kept:
                    kept[condition] = structs.replace(kept[condition], time=time.time(), ending=ending)

    def latest(self) -> list[Logged]:
        """The newest first."""
        assert self.lock is not None
        with self.lock:
            logged = [each for kept in self._by_call.values() for each in kept.values()]
        return sorted(logged, key=lambda each: -each.time)
