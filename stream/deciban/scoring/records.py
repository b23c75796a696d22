"""The records that are published or answered."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType


class Score(Struct, omit_defaults=True, gc=False):
    kind: str  # score, revision, outcome, expired or correction
    id: str | None
    time: Any
    probability: float
    log_odds: float
    prior: float
    revision: int
    model_version: int
    # Only runs that begin alike, from nothing or from one initial model, begin with the same one.
    model_id: str | None  # None: an earlier release scored it
    reasons: list[Any]
    previous_probability: float | None = None
    label: bool | UnsetType | None = UNSET  # None: void
    previous_label: bool | UnsetType | None = UNSET
    revised_probability: float | None = None
    decision: str | UnsetType | None = UNSET
    let_through: str | None = None  # the decision that it was spared
    copied: dict[str, Any] | None = None
    name: str | None = None
    passed_over: bool = (
        False  # only in an answer: the record changed nothing, and this is how its case stands
    )


class Notice(Struct, omit_defaults=True, gc=False):
    """The answer to a posted record that has no score."""

    kind: str  # waiting, void, passed_over or rejected
    id: str
    cause: str | None = None
    error: str | None = None
