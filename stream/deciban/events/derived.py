"""The names of derived features: `field:what`, or `field:what:other` when a second field takes part."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from deciban.events.paths import covers

_NAME = re.compile(
    r"(.+?):(?:(vs_usual|off_usual|with|distinct|yes_lift(?:_latest)?):(.+)"
    r"|(count_(?:10m|6h|4d|30d|all)|since_last|since_first|yes_run|days_from_yes|yes_share_(?:4d|30d)"
    r"|yes_lift(?:_latest)?|hour|weekday|days_ahead|tokens|length|sum|max))",
    re.DOTALL,
)
_OF_A_TIME = ("hour", "weekday", "days_ahead")
_OF_A_BASKET = ("length", "sum", "max")


class Derived(NamedTuple):
    field: str
    what: str
    other: str | None


Parse = Callable[[Any], Derived | None]


def by_spelling(name: Any) -> Derived | None:
    """What a name would stand for. A field of the user's own may be spelled so too: `Derivations` tells."""
    return _parse(name) if isinstance(name, str) and ":" in name else None


@lru_cache(maxsize=4096)
def _parse(name: str) -> Derived | None:
    match = _NAME.fullmatch(name)
    return Derived(match[1], match[2] or match[4], match[3]) if match else None


class Derivations:
    """Tells derived features from the user's own, by the fields that the config derives from."""

    def __init__(
        self, entities: Iterable[str] = (), times: Iterable[str] = (), numbers: Iterable[str] = ()
    ) -> None:
        self._entities, self._times, self._numbers = frozenset(entities), frozenset(times), frozenset(numbers)

    def configured(self, name: Any) -> Derived | None:
        """If it comes from an entity or a time."""
        derived = by_spelling(name)
        if derived is None or derived.what in _OF_A_BASKET:
            return None
        return (
            derived
            if derived.field in (self._times if derived.what in _OF_A_TIME else self._entities)
            else None
        )

    def is_of_history(self, name: Any) -> bool:
        derived = self.configured(name)
        return derived is not None and derived.what not in (*_OF_A_TIME, "tokens")

    def among(self, names: Iterable[Any]) -> Parse:
        """For the features of one event or one model. No config names a basket, so they must show it."""
        summaries: list[set[str]] = []  # looked for once, and only if need be

        def parse(name: Any) -> Derived | None:
            derived = by_spelling(name)
            if derived is None or derived.what not in _OF_A_BASKET:
                return derived and self.configured(name)
            if not summaries:
                summaries.append(self._summaries({it for it in names if isinstance(it, str)}))
            return derived if name in summaries[0] else None

        return parse

    def _summaries(self, names: set[str]) -> set[str]:
        """A basket's come together: its length, and inside it a number's sum and maximum, or some text."""
        lengths = {name.removesuffix(":length") for name in names if name.endswith(":length")}
        found = {f"{field}:length" for field in lengths if covers(self._numbers, field)}
        for name in names:
            field = name.removesuffix(":sum")
            is_number = field != name and f"{field}:max" in names
            holders = [field[: dot.start()] for dot in re.finditer(r"\.", field)] + [field] * is_number
            for holder in lengths.intersection(holders):
                found |= {f"{holder}:length", *((name, f"{field}:max") if is_number else ())}
        return found


def sources(name: Any, parse: Parse) -> tuple[str, ...]:
    """The fields that a feature was derived from; none if it is a field itself."""
    derived = parse(name)
    if derived is None:
        return ()
    return (derived.field,) if derived.other is None else (derived.field, derived.other)
