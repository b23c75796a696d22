"""The records that are published."""

from typing import Any

import msgspec
from msgspec import Struct

from deciban.scoring.limits import MAX_OUTPUT_BYTES

_encode_json = msgspec.json.Encoder().encode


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


def encode_score(score: Score) -> bytes:
    """The record as JSON, without its weakest reasons if Kafka would refuse it for its size."""
    encoded = _encode_json(score)
    while len(encoded) > MAX_OUTPUT_BYTES:
        score.reasons = score.reasons[: len(score.reasons) // 2]
        encoded = _encode_json(score)
    return encoded
