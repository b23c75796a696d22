"""Why an event scored as it did."""

from typing import Any

from msgspec import Struct


class Reason(Struct, frozen=True, gc=False, omit_defaults=True):
    """What one value adds to the log-odds. For leaves or a pair, the feature and the value are lists."""

    feature: Any
    value: Any
    log_odds: float
    text: str | None = None  # in words: the conditions of a leaf, or what a derived feature means


class Explanation(Struct, frozen=True):
    """`prior` and the reasons add up to `log_odds`. The strongest reason comes first."""

    probability: float
    log_odds: float
    prior: float
    reasons: list[Reason]
