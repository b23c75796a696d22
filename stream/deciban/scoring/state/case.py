"""A case: an event's inputs, the score that it is judged by, and what it has taught."""

from collections.abc import Callable
from typing import Any

from deciban.errors import NONSENSE, damaged
from deciban.events.event import NEVER
from deciban.events.labels import Label
from deciban.histories import Visit
from deciban.model.row import Row
from deciban.scoring.state.entries import ENTRY, Details, EarlyLabel, Receipt


class Case:
    """It has at hand all that a lesson needs. Its details stay packed until they are asked for."""

    def __init__(self, start: float, row: Row, inputs: bytes, log_odds: float, model_version: int) -> None:
        self.start = start  # its own time; minus infinity if it has none
        self.row = row
        self.inputs = inputs  # the model's, at scoring
        self.log_odds, self.model_version = log_odds, model_version
        self.label: Label | None = None
        self.labelled_at = NEVER  # its label's own time
        self.weight = 1.0
        self.settles: float | None = None  # its due time, plus the grace
        self.since: float | None = None  # when its age was 0: at its event, or at its due time
        self.presumed = False  # whether silence teaches a no before it closes
        self.turn: int | None = None  # the level at which that is still to happen
        self.in_batch = False  # whether its yes waits for the end of a batch of labels
        self.yeses = self.events = 0.0  # that it has taught, by weight
        self.stopped = False  # by a decision
        self.stands_for = 1.0  # stopped events, if it was let through
        self.judged = False  # whether the metrics have it
        # Either the details, or their bytes and what unpacks them.
        self.unpacked: Details | None = None
        self.packed: bytes | None = None
        self.unpack: Callable[[bytes], Details] | None = None

    @property
    def details(self) -> Details:
        if self.unpacked is None:
            assert self.unpack is not None and self.packed is not None
            self.unpacked = self.unpack(self.packed)
        return self.unpacked

    @property
    def features(self) -> dict[str, Any]:
        """The row by name, for all that is rare."""
        try:
            return self.row.features()
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None

    @property
    def scored_features(self) -> dict[str, Any]:
        """With those that it must not learn, since it was delivered late."""
        return self.features | (self.details.unlearned or {})

    # The other kinds of entry have these too.

    @property
    def visit(self) -> Visit | None:
        return self.details.visit

    @visit.setter
    def visit(self, visit: Visit | None) -> None:
        self.details.visit = visit

    @property
    def receipts(self) -> list[Receipt] | None:
        return self.details.receipts

    @receipts.setter
    def receipts(self, receipts: list[Receipt] | None) -> None:
        self.details.receipts = receipts


Entry = Case | EarlyLabel
