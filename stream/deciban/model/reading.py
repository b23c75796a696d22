# cython: boundscheck=False, wraparound=False, cdivision=True
"""The event in hand: users' raw values, put into the features that know them."""

from operator import attrgetter
from typing import Any

from deciban.model.feature import Feature
from deciban.model.values import plain_name, plain_sign, plain_value

_by_order = attrgetter("order")


class Reading:
    """Changes nothing that is learned, so an event that it refuses leaves no trace."""

    def __init__(self, features: dict[Any, Feature], symmetric: bool, named_pairs: tuple[Any, ...]) -> None:
        self.features = features
        self.symmetric = symmetric
        self.named_pairs = named_pairs
        self.event = 0
        self.present: list[Feature] = []  # in their own order
        self.unknown: dict[Any, Any] = {}  # name: plain value
        self._found: list[Feature] = []  # the first `_count` are this event's, in the order of its keys
        self._count = 0

    def holds(self, x: dict[Any, Any]) -> bool:
        """Whether this is the event in hand, object for object. It is, when a label follows a score."""
        if len(x) != self._count or self.unknown or self.named_pairs:
            return False
        index = 0
        for name, value in x.items():
            feature = self._found[index]
            if feature.key is not name or feature.value is not value:
                return False
            index += 1  # noqa: SIM113 (enumerate would not compile to C here)
        return True

    def read(self, x: dict[Any, Any]) -> None:
        self.event += 1
        self._count = 0
        if self.unknown:
            self.unknown = {}
        for name, value in x.items():
            feature = self.features.get(name)
            if feature is None or self.symmetric or not self._take_usual(feature, value):
                plain = plain_sign(name, value) if self.symmetric else plain_value(name, value)
                self._take(name if feature is not None else plain_name(name), plain)
            if feature is not None:
                feature.key = name
        for pair in self.named_pairs:
            self._take(pair, self._joint_value(x, pair))
        self._put_in_order()

    def _take_usual(self, feature: Feature, value: Any) -> bool:
        """The short way, for a value that is plain already."""
        if type(value) is float or type(value) is int:
            try:
                number = float(value)
            except OverflowError:
                return False
            if not abs(number) < 9e18:  # NaN, or too large to keep as it is
                return False
            feature.hold_number(value, number)
        elif type(value) is str or type(value) is bool:
            cell = feature.cells.get(value)
            if cell is None:
                return False
            feature.hold_category(value, cell)
        else:
            return False
        self._note(feature)
        return True

    def _take(self, name: Any, plain: Any) -> None:
        if plain is None:
            return
        feature = self.features.get(name)
        if feature is None:
            self.unknown[name] = plain
        else:
            feature.hold(plain, self.symmetric)
            self._note(feature)

    def _note(self, feature: Feature) -> None:
        if feature.event != self.event:
            feature.event = self.event
            if self._count < len(self._found):
                self._found[self._count] = feature
            else:
                self._found.append(feature)
            self._count += 1

    def _joint_value(self, x: dict[Any, Any], pair: tuple[Any, Any]) -> Any:
        """Two categories make one. A pair with a number in it has a grid instead."""
        plain = plain_sign if self.symmetric else plain_value
        first, second = plain(pair[0], x.get(pair[0])), plain(pair[1], x.get(pair[1]))
        if isinstance(first, list) or isinstance(second, list):
            raise ValueError(f"the pair {pair!r} holds a list: only categories and numbers can be paired")
        return (first, second) if isinstance(first, (str, bool)) and isinstance(second, (str, bool)) else None

    def _put_in_order(self) -> None:
        same = self._count == len(self.present)
        if same:
            for feature in self.present:
                same &= feature.event == self.event
        if not same:
            self.present = sorted(self._found[: self._count], key=_by_order)
