"""A shard's event time."""

import math

from msgspec import Struct

NEVER = -math.inf  # the time of a record that has none, and of a clock that is not yet set
VOTES = 5  # the clock follows their median, so two wild times among them do nothing
MIN_DISSENT = 100


class ClockState(Struct, array_like=True):
    now: float
    votes: list[float]
    support: int
    dissent: int
    by_field: bool


class Clock:
    """Moves forward to a time that most of the last few records have reached.

    It goes back only when a burst of wild times has left it in the future: once more records in a row
    are over a window behind it than have backed it since it leapt there.
    """

    def __init__(self, window: float) -> None:
        self.window = window
        self.now = NEVER  # until enough records have had a time
        self.by_field = False  # the latest event had a time field, so a label's timestamp is on another scale
        self._votes: list[float] = []
        self._support = 0
        self._dissent = 0

    def is_set(self) -> bool:
        return self.now != NEVER

    def vote(self, time: float, entries: int) -> bool:
        """Count a record's time. True: the clock was set anew, and the deadlines of `entries` are void."""
        votes = self._votes
        votes.append(time)
        if len(votes) > VOTES:
            del votes[0]
        if time >= self.now - self.window:
            self._support += 1
            self._dissent = 0
            return time > self.now and len(votes) > VOTES // 2 and self.advance(self._agreed())
        self._dissent += 1
        # Setting deadlines anew visits every entry, so it takes dissent in proportion.
        if self._dissent < max(self._support, MIN_DISSENT + entries // 4):
            return False
        self.now = self._agreed()
        self._support, self._dissent = self._dissent, 0
        return True

    def advance(self, time: float) -> bool:
        """Move forward to `time`. True: the clock had not been set before."""
        before = self.now
        if time <= before:
            return False
        self.now = time
        if time > before + self.window:
            self._support = 0
        return before == NEVER

    def wait(self, seconds: float) -> bool:
        """Let time pass with no record. The votes age too, or a sparse stream's clock would lag for good."""
        if not self._votes:
            return False
        self._votes = [vote + seconds for vote in self._votes]
        return self.advance(max(self.now + seconds, self._agreed()))

    def horizon(self) -> float:
        """A window from now, and later than now even where a float is too coarse for the window."""
        if not self.is_set():
            return math.inf
        horizon = self.now + self.window
        return horizon if horizon > self.now else math.nextafter(horizon, math.inf)

    def deadline(self, start: float) -> float:
        """When to look at an entry that started at `start`. For one far ahead, that is before it is due."""
        return start + self.window if self.now < start <= self.now + self.window else self.horizon()

    def is_running(self, start: float) -> bool:
        """Whether the window from `start` is still open. It is not if no recent record bears `start` out."""
        if start + self.window <= self.now:
            return False
        return start <= self.now + self.window or start <= max(self._votes, default=self.now)

    def state(self) -> ClockState:
        return ClockState(self.now, self._votes, self._support, self._dissent, self.by_field)

    def restore(self, state: ClockState) -> None:
        self.now, self._votes, self.by_field = state.now, state.votes, state.by_field
        self._support, self._dissent = state.support, state.dissent

    def _agreed(self) -> float:
        """The latest time that three votes have reached, or with fewer votes, all of them."""
        ordered = sorted(self._votes)
        return ordered[max(len(ordered) - VOTES // 2 - 1, 0)]
