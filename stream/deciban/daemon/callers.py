"""How the loop shares its time with callers: a post cuts the input's batch short, and shares its commit."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from deciban.daemon.first_events import FirstEvents
from deciban.daemon.inbox import Inbox, Post
from deciban_connectors.contract import Batch, Commit

# A wait for a topic cannot be cut short, so the loop waits for posts, and looks at its input so often.
_ENDED_SECONDS, _QUIET_SECONDS, _FETCHING_SECONDS = 0.5, 0.01, 0.001
_FEWEST_RECORDS, _MOST_RECORDS = 50, 1000  # that are read at a time, which a post cannot cut short
_TURN = 0.25  # of a recent commit's time: the input goes on so long, lest a flood of posts starve it
_ANSWERING_SECONDS = 0.0003


class Callers:
    """For each batch the loop calls these in order. Times are monotonic seconds."""

    def __init__(self, inbox: Inbox, first_events: FirstEvents) -> None:
        self.most_records = _FEWEST_RECORDS
        self._inbox, self._first_events = inbox, first_events
        self._taken: list[Post] = []
        self._commit_seconds = deque([0.0], maxlen=2)

    def wait(self, polled: Batch | None, partitions: int) -> Batch:
        """For a post, unless records have come. An input that has ended gives empty batches."""
        if polled is None:
            self._inbox.wait(_ENDED_SECONDS)
        elif not polled.records:
            self._inbox.wait(_QUIET_SECONDS if len(polled.caught_up) == partitions else _FETCHING_SECONDS)
        return polled or Batch([], caught_up=(0,))

    def turn(self, now: float) -> Callable[[], bool]:
        """It tells when a batch that starts now must give way."""
        return partial(self._inbox.is_waiting, now + _TURN * min(self._commit_seconds))

    def posts(self) -> Iterator[Post]:
        """Those that have come by the time that the first is asked for."""
        self._taken = self._inbox.take()
        for post in self._taken:
            self._first_events.note(post.records)
            yield post

    def answer(self, batch: Batch, commit: Commit, is_stored: bool, started: float) -> None:
        """After the commit, which was `started` then."""
        posts, self._taken = self._taken, []
        for post in posts:
            post.committed.set_result(post.outcome if is_stored else None)
        if commit:
            self._commit_seconds.append(time.monotonic() - started)
        self.most_records = min(max(2 * (len(batch.records) - commit.left), _FEWEST_RECORDS), _MOST_RECORDS)
        if posts and batch.records:  # or the answers would wait for the interpreter, several times each
            self._inbox.wait(_ANSWERING_SECONDS)
