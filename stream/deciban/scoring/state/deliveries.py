"""Labels that come in batches: a nightly export sorted by status, or a weekly file of chargebacks.

Taught as they come, these would be long runs of one class, which the model would take for a trend. So a run
is cut short: labels wait for the end of their batch, and either class for the other once that is overdue.
"""

from msgspec import Struct

from deciban.events.event import NEVER

LONGEST_RUN = 10.0  # in lessons of the other class that should have come meanwhile
PAUSE = 60.0  # seconds without a label, after which a batch is over
UNHEARD = 100.0  # silent cases that are taught before the first yes, if no rate is expected
MEMORY = 256.0  # yeses


class DeliveriesState(Struct, array_like=True):
    """The attributes of `Deliveries`."""

    pouring: bool
    heard_until: float
    credit: float
    crowd: float
    run: float
    last_label: bool
    last_time: float
    has_news: bool
    noes: float
    yeses: float
    streak: float


class Deliveries:
    def __init__(self, expected_rate: float | None) -> None:
        self.pouring = False  # whether a one-sided batch is coming in
        self.heard_until = NEVER  # silence up to this time is believed,
        self.credit = UNHEARD if expected_rate is None else 1.0 / expected_rate  # and for so many cases more
        self.crowd = self.run = 0.0  # labels since the last few events, and how one-sided the latest were
        self.last_label, self.last_time = False, NEVER
        self.has_news = False  # whether a yes has come since the last event
        self.noes, self.yeses = self.credit, 1.0  # lately
        self.streak = 0.0  # of one reported class that was taught, as long as a run is: below 0 for noes

    def note_label(self, label: bool, time: float, is_lesson: bool) -> None:
        """A no that only confirms silence is no lesson."""
        if time - self.last_time > PAUSE:
            self.crowd, self.run, self.pouring = 0.0, 0.0, False
        self.crowd, self.last_time = self.crowd + 1.0, time
        if not is_lesson:
            return
        self.run, self.last_label = (
            self._others(label) + (self.run if label == self.last_label else 0.0),
            label,
        )
        self.pouring = self.pouring or self.run > LONGEST_RUN / 2.0
        self.has_news = self.has_news or label
        self._count(label)

    def note_silence(self, time: float) -> None:
        """A case was taught as a no, having reached its age at `time`."""
        self.credit -= time > self.heard_until
        self._count(False)

    def note_taught(self, label: bool) -> None:
        others = self._others(label)
        self.streak = max(self.streak, 0.0) + others if label else min(self.streak, 0.0) - others

    def ahead(self) -> int:
        """The class that must wait, since the other is overdue: 0 for noes, 1 for yeses, or -1."""
        return -1 if abs(self.streak) <= LONGEST_RUN else 1 if self.streak > 0.0 else 0

    def note_event(self, time: float, now: float) -> None:
        """Events come between the labels of a batch too, but seldom."""
        self.crowd = self.crowd / 2.0 if time != NEVER and time - self.last_time <= PAUSE else 0.0
        self.run = min(self.run, self.crowd)
        self.pouring = self.pouring and self.crowd > LONGEST_RUN
        if self.has_news and not self.pouring:
            self.has_news, self.heard_until = False, now
            self.credit = LONGEST_RUN * max(1.0, self.noes / self.yeses)

    def believed_until(self, now: float) -> float:
        return now if self.credit > 0.0 else min(now, self.heard_until)

    def state(self) -> DeliveriesState:
        return DeliveriesState(*[getattr(self, name) for name in DeliveriesState.__struct_fields__])

    def restore(self, state: DeliveriesState) -> None:
        if not state.yeses > 0.0 <= state.noes:
            raise ValueError("the labels' counts are below 0")
        for name in state.__struct_fields__:
            setattr(self, name, getattr(state, name))

    def _others(self, label: bool) -> float:
        """The other class's share, by which one label lengthens a run."""
        return (self.noes if label else self.yeses) / (self.noes + self.yeses)

    def _count(self, label: bool) -> None:
        self.noes, self.yeses = self.noes + (not label), self.yeses + label
        if min(self.noes, self.yeses) > MEMORY:
            self.noes, self.yeses = self.noes / 2.0, self.yeses / 2.0
