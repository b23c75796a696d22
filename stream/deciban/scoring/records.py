"""The records that are published."""

from typing import Any

from msgspec import Struct


class Score(Struct, omit_defaults=True, gc=False):
    kind: str  # score, revision, outcome or expired
    id: str | None
    time: Any
    probability: float
    log_odds: float
    prior: float
    revision: int
    model_version: int
    reasons: list[Any]
    previous_probability: float | None = None
    label: bool | None = None
    revised_probability: float | None = None
