"""Posts on their way from the HTTP server's thread to the loop, which answers them once it has committed."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from deciban.scoring.posts import Refused
from deciban.scoring.records import Notice, Score
from deciban_connectors.contract import Record

RECORDS_A_COMMIT = 2_000

Outcome = list[Score | Notice] | Refused | None  # None: its partitions are not here, or no longer


@dataclass(eq=False)
class Post:
    """A list that spans workers is checked by all of them before any takes it."""

    records: list[Record]
    checks: bool = True
    takes: bool = True
    outcome: Outcome = None  # until the commit, only the loop may see it
    committed: Future[Outcome] = field(default_factory=Future)  # cancelled, it is never taken
    came_at: float = field(default_factory=time.monotonic)


class Inbox:
    def __init__(self) -> None:
        self._posts: deque[Post] = deque()
        self._has_post, self._lock = threading.Event(), threading.Lock()
        self.is_attended = False

    @contextmanager
    def attended(self) -> Iterator[None]:
        """Posts that are left at the end are turned away."""
        self.is_attended = True
        try:
            yield
        finally:
            self.is_attended = False
            while posts := self.take():
                for post in posts:
                    post.committed.set_result(None)

    def put(self, post: Post) -> None:
        self._posts.append(post)
        self._has_post.set()

    def withdraw(self, post: Post) -> None:
        """Unless the loop has taken it."""
        with self._lock, suppress(ValueError):
            self._posts.remove(post)

    def delay(self) -> float:
        """For how many seconds the oldest has waited."""
        with self._lock:
            return time.monotonic() - self._posts[0].came_at if self._posts else 0.0

    def wait(self, seconds: float) -> None:
        if not self._posts:
            self._has_post.wait(seconds)

    def is_waiting(self, not_before: float) -> bool:
        return bool(self._posts) and time.monotonic() >= not_before

    def take(self) -> list[Post]:
        self._has_post.clear()
        taken, room = [], RECORDS_A_COMMIT
        with self._lock:
            while self._posts and room > 0:
                if (post := self._posts.popleft()).committed.set_running_or_notify_cancel():
                    taken.append(post)
                    room -= len(post.records)
        return taken
