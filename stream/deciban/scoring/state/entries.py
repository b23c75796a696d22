"""What a partition holds for an id until its deadline, beside a `Case`.

These are stored by the million, so they are packed by position and fields are only ever appended.
"""

from typing import Any

import msgspec
from msgspec import Struct

from deciban.events.event import NEVER
from deciban.events.labels import Label
from deciban.histories import Visit
from deciban_connectors.contract import Headers


class KeptReason(Struct, array_like=True, gc=False, omit_defaults=True):
    feature: Any  # as stored, a single one goes by its slot
    value: Any
    log_odds: float
    text: str | None = None  # only of leaves: the others' follows from their values


class OtherScore(Struct, array_like=True, gc=False):
    """One that was published for a case, beside the one that it is judged by. The rest is as in `Details`."""

    features: dict[str, Any]  # only those of its reasons, by which an erasure finds them
    log_odds: float
    model_version: int
    written_time: Any
    prior: float
    revision: int
    reasons: list[KeptReason]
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


class Details(Struct, array_like=True, gc=False, omit_defaults=True):
    """Of a case: what no lesson needs."""

    written_time: Any
    prior: float
    revision: int
    reasons: list[KeptReason]
    model_id: str | None = None  # None: format 2 stored neither this nor its decision
    visit: Visit | None = None  # its place in the histories
    decision: str | None = None
    let_through: str | None = None
    previous_probability: float | None = None
    copied: bytes | None = None  # as JSON, which takes integers of any size
    headers: Headers | None = None
    value: float | None = None  # what is at stake
    receipts: list[Receipt] | None = None
    rescored: tuple[int, float] | None = None  # the revision and log-odds published since, on another's yes
    unlearned: dict[str, Any] | None = None  # further inputs of its score, which came from its future
    others: list[OtherScore] | None = None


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


# Its name in errors. An entry is checked only when it is used.
ENTRY = "record of an open case"

pack = msgspec.msgpack.Encoder().encode
