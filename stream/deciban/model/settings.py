"""The model's arguments, checked."""

import math
from numbers import Integral, Real
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from deciban.model.values import plain_name

MAX_NAMED_PAIRS = 100


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    symmetric: bool = False
    decorrelate: bool = True
    smoothing: float = 2.0
    half_life: float | None = None
    max_values: int = 1_000_000
    pairs: Literal["auto"] | tuple[tuple[str | int, str | int], ...] | None = "auto"

    def __post_init__(self) -> None:
        for name in ("symmetric", "decorrelate"):
            self._require(name, getattr(self, name) in (True, False), "true or false")
            force_setattr(self, name, bool(getattr(self, name)))
        self._require("smoothing", _within(self.smoothing, 1e-100, 1e12), "a number above 0, up to 1e12")
        force_setattr(self, "smoothing", float(self.smoothing))
        if self.half_life is not None:
            self._require("half_life", _within(self.half_life, 1, math.inf), "a number of labels, at least 1")
            force_setattr(self, "half_life", float(self.half_life))
        whole = isinstance(self.max_values, Integral)
        self._require(
            "max_values", whole and _within(self.max_values, 1, 2**53), "a whole number, at least 1"
        )
        force_setattr(self, "max_values", int(self.max_values))
        if self.pairs not in ("auto", None):
            allowed = f'"auto", None or a list of up to {MAX_NAMED_PAIRS} pairs of two feature names'
            self._require("pairs", _are_pairs(self.pairs), allowed)
            force_setattr(
                self, "pairs", tuple(dict.fromkeys(plain_name(tuple(pair)) for pair in self.pairs or ()))
            )

    def _require(self, name: str, holds: bool, allowed: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {allowed}, not {getattr(self, name)!r}")


def _within(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most


def _are_pairs(pairs: Any) -> bool:
    return (
        isinstance(pairs, list | tuple)
        and len(pairs) <= MAX_NAMED_PAIRS
        and all(isinstance(pair, list | tuple) and len(pair) == 2 and pair[0] != pair[1] for pair in pairs)
        and all(isinstance(name, str | int) for pair in pairs for name in pair)
    )
