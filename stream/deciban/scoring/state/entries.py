"""What a partition holds for an id until its deadline.

These are stored by the million, so they are packed by position and fields are only ever appended.
"""

from typing import Any

import msgspec
from msgspec import Struct

from deciban.errors import NONSENSE, damaged
from deciban.events.event import NEVER
from deciban.events.labels import Label
from deciban.histories import Visit
from deciban.model.row import Row
from deciban_connectors.contract import Headers


class KeptReason(Struct, array_like=True, gc=False, omit_defaults=True):
    feature: Any  # as stored, a single one goes by its slot
    value: Any
    log_odds: float
    text: str | None = None  # only of leaves: the others' follows from their values


class OtherScore(Struct, array_like=True, gc=False):
    """One that was published for a case, beside the one that it is judged by. The fields are as in `Case`."""

    features: dict[str, Any]  # only those of its reasons, by which an erasure finds them
    written_time: Any
    log_odds: float
    prior: float
    revision: int
    reasons: list[KeptReason]
    model_version: int
    model_id: str | None
    decision: str | None
    let_through: str | None
    previous_probability: float | None
    copied: bytes | None


class Receipt(Struct, array_like=True, gc=False, omit_defaults=True):
    """A record's digest, and what its answer had beside one of the case's scores."""

    digest: bytes
    revision: int | None  # None: it had no score
    passed_over: bool = False
    kind: str | None = None
    model_version: int = 0
    model_id: str | None = None
    label: bool | None = None
    previous_label: bool | None = None
    revised_probability: float | None = None


class Case(Struct, tag=0, array_like=True, gc=False, omit_defaults=True):
    """An event's evidence, the score that it is judged by, and what it has taught."""

    start: float  # its own time; minus infinity if it has none
    row: Row
    inputs: bytes  # the model's inputs at scoring
    written_time: Any
    log_odds: float
    prior: float
    revision: int
    reasons: list[KeptReason]
    label: Label | None = None
    model_version: int = 0  # at scoring
    weight: float = 1.0
    settles: float | None = None  # its due time, plus the grace
    visit: Visit | None = None  # its place in the histories
    copied: bytes | None = None  # as JSON, which takes integers of any size
    headers: Headers | None = None
    rescored: tuple[int, float] | None = None  # the revision and log-odds published since, on another's yes
    model_id: str | None = None  # None: format 2 stored neither this nor its decision
    decision: str | None = None
    let_through: str | None = None
    previous_probability: float | None = None
    value: float | None = None  # what is at stake
    unlearned: dict[str, Any] | None = None  # further inputs of its score, which came from its future
    others: list[OtherScore] | None = None
    receipts: list[Receipt] | None = None
    labelled_at: float = NEVER  # its label's own time
    since: float | None = None  # when its age was 0: at its event, or at its due time
    presumed: bool = False  # whether silence teaches a no before it closes
    turn: int | None = None  # the level at which that is still to happen
    in_batch: bool = False  # whether its yes waits for the end of a batch of labels
    yeses: float = 0.0  # that it has taught, by weight
    events: float = 0.0
    stopped: bool = False  # by a decision
    stands_for: float = 1.0  # stopped events, if it was let through
    judged: bool = False  # whether the metrics have it

    @property
    def features(self) -> dict[str, Any]:
        """The row by name, for all that is rare."""
        try:
            return self.row.features()
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None

    @features.setter
    def features(self, features: dict[str, Any]) -> None:
        self.row = Row(features)


class EarlyLabel(Struct, tag=1, array_like=True, gc=False):
    start: float
    label: Label
    reject: bytes | None  # published if no event comes; None if the event may have missed the sample
    labelled_at: float = NEVER
    has_happened: bool = False  # its time was no later than its arrival, so the stream will come to it
    forwarded: bool = False
    receipts: list[Receipt] | None = None


class Unsampled(Struct, tag=2, array_like=True, gc=False):
    """What is left of a case that is not in the sample: enough for its label to reach the histories."""

    start: float
    visit: Visit
    label: Label | None = None


Entry = Case | EarlyLabel
# Its name in errors. An entry is checked only when it is used.
ENTRY = "record of an open case"

pack = msgspec.msgpack.Encoder(enc_hook=Row.features).encode  # with names spelt out
