"""A partition's event time. Expiry follows it and cannot be undone, so it moves only on evidence."""

import math

from msgspec import Struct

from deciban.events.event import NEVER

RECENT = 5  # the watermark follows the median of so many times, so that jitter does not move it
QUORUM = 200  # records that bear out a step of any size: more than a burst of faults, yet soon gathered
PACE_MEMORY = 256  # records
LONGEST_GAP = 10 * 365 * 86_400.0  # no stream pauses for longer: one side of such a leap is a placeholder


class WatermarkState(Struct):
    now: float
    recent: list[float]
    support: int
    pace: float = 0.0
    dissent: int = 0
    dissenting: list[float] = []
    rising: int = 0
    posted: float = NEVER


class Watermark:
    """The further a time lies ahead, the more records must bear it out.

    A step takes one record for each two usual gaps or each 200th of the window that it skips, whichever is
    the longer, and never more than 200. Times within five such units move the watermark by their median.
    Those beyond are set aside, one being dropped for each record that confirms the present time, until
    there are enough. A step back takes more records than have confirmed the present time.
    """

    def __init__(self, window: float) -> None:
        self.window = window
        self.now = NEVER  # until three records have had a time
        self.posted = NEVER  # the latest time of a post beside a backlog, which the stream will come to
        self.support = 0  # records that have confirmed it since it last leapt a window
        self.pace = 0.0  # the usual advance from one record to the next
        self._recent: list[float] = []
        self._dissent = 0  # times set aside: those ahead, less those behind
        self._dissenting: list[float] = []  # the latest of them
        self._rising = 0  # how many of them in a row came in order

    def is_set(self) -> bool:
        return self.now != NEVER

    def is_wild(self, time: float) -> bool:
        """Whether a time is too far from the watermark to be taken at its word."""
        is_far = self.is_set() and abs(time - self.now) > max(self.window, RECENT * self._unit())
        return is_far and not self.now < time <= self.posted

    def corrected(self, time: float) -> float:
        """A record's time if it has one that can be believed, or else the present."""
        return self.now if time == NEVER or self.is_wild(time) else time

    def observe(self, time: float, arrival: float | None) -> None:
        before, reach = self.now, RECENT * self._unit()
        if not self.is_set():
            self._recent.append(time)
            if len(self._recent) > RECENT // 2:
                earliest, self.now, latest = sorted(self._recent)[-3:]
                self.pace = min(self.now - earliest, latest - self.now)
                self.support = len(self._recent)
            return
        if abs(time - before) <= reach:
            self._confirm(time)
        elif time < before:
            if before - time > self.window:  # or else it is merely late, and says nothing of the present
                self._dispute(time)
        # Nothing happens after its own arrival. A simulation that is past that already is left to run.
        elif arrival is None or not before - reach <= arrival < time - reach:
            self._dispute(time)
        if 0.0 <= self.now - before <= LONGEST_GAP:
            self.pace += (self.now - before - self.pace) / PACE_MEMORY

    def wait(self, seconds: float, until: float) -> None:
        """Let time pass with no record, and at least up to `until`."""
        if not self.is_set() and self._recent:
            self.now = min(self._recent)
        self._recent = [time + seconds for time in self._recent]
        self.now = max(self.now + seconds, until)

    def deadline(self, start: float) -> float:
        """When to look at an entry that started at `start`. For a wild start, that is a window from now."""
        if not self.is_set():
            return math.inf
        deadline = (self.now if start < self.now or self.is_wild(start) else start) + self.window
        # A float may be too coarse for the window.
        return deadline if deadline > self.now else math.nextafter(deadline, math.inf)

    def is_running(self, start: float) -> bool:
        """Whether the window from `start` is still open. It is not if no recent record bears `start` out."""
        if start + self.window <= self.now:
            return False
        return not self.is_wild(start) or start <= max(self._recent, default=self.now)

    def state(self) -> WatermarkState:
        return WatermarkState(
            self.now,
            self._recent,
            self.support,
            self.pace,
            self._dissent,
            self._dissenting,
            self._rising,
            self.posted,
        )

    def restore(self, state: WatermarkState) -> None:
        self.now, self._recent, self.support, self.pace = state.now, state.recent, state.support, state.pace
        self._dissent, self._dissenting, self._rising = state.dissent, state.dissenting, state.rising
        self.posted = state.posted

    def _unit(self) -> float:
        return max(2.0 * self.pace, self.window / QUORUM)

    def _confirm(self, time: float) -> None:
        self.support += 1
        self._dissent -= (self._dissent > 0) - (self._dissent < 0)
        _keep_recent(self._recent, time)
        if time > self.now and len(self._recent) > RECENT // 2:
            self.now = max(self.now, _median(self._recent))

    def _dispute(self, time: float) -> None:
        times = self._dissenting
        self._rising = self._rising + 1 if self._dissent > 0 and time >= times[-1] else 1
        self._dissent += 1 if time > self.now else -1
        _keep_recent(times, time)
        if len(times) < RECENT:
            return
        proposed = _median(times)
        step = proposed - self.now
        # A stream that has thinned out shows it by times that go on rising, at a pace of their own.
        pace = (time - times[0]) / (RECENT - 1) if self._rising >= 2 * RECENT else 0.0
        if step > 0.0 and self._dissent >= max(RECENT, min(QUORUM, step / max(self._unit(), 2.0 * pace))):
            self.support = self._dissent + (self.support if step <= self.window else 0)
            self.pace = max(self.pace, pace)
        elif step < 0.0 and -self._dissent >= max(QUORUM, self.support + 1):
            self.support, self.pace = -self._dissent, 0.0  # measured on the way to a time that proved wrong
        else:
            return
        self.now, self._recent = proposed, self._dissenting
        self._dissent, self._dissenting = 0, []


def _keep_recent(times: list[float], time: float) -> None:
    times.append(time)
    if len(times) > RECENT:
        del times[0]


def _median(times: list[float]) -> float:
    """The latest time that three of them have reached."""
    first = second = third = -math.inf
    for time in times:
        third = max(third, min(second, time))
        second = max(second, min(first, time))
        first = max(first, time)
    return third
