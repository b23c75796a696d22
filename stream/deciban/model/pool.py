# cython: boundscheck=False, wraparound=False, cdivision=True
"""From an event's names and values to its features' readings.

Events are much alike, so each recent feature keeps its reading, and that knows which came next.
"""

from typing import Any

from deciban.model import row as rows
from deciban.model.features import feature as features
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.parameters import Parameters
from deciban.model.row import Cursor, Row
from deciban.model.values import MAX_TEXT, plain_name, plain_sign, plain_value

LONGEST_PLAIN = MAX_TEXT
SPARE = 32  # readings, beyond twice the last event's, that are kept for features that may come back


class Pool:
    def __init__(self) -> None:
        self.readings = Readings()  # of the event in hand
        self.unknown: dict[Any, Any] = {}  # name: plain value, for features that the model has not met
        self.is_partial = False
        self._cursor = Cursor()
        self._ordered: list[Reading] = []  # in the order of their features
        self._made: list[Reading] = []  # the same by their indexes, and then some to use again
        self._first = 0  # the index of the reading that came first
        self._last: Reading | None = None
        self._turn = 0  # counts the events. The readings that have it are this one's
        self._keys = 0  # how many the event had, if it was a dict
        self._drops = 0  # the vocabulary's, when the event was read
        self._lacks = False  # whether any reading is of an absence

    def read(self, model: Parameters, x: dict[Any, Any] | Row, is_new: bool) -> None:
        """If the model `is_new`, no earlier reading is of use."""
        is_crowded = len(self._ordered) > 2 * len(self.readings.all) + SPARE
        if is_new or self._drops != model.vocabulary.drops or is_crowded:
            self._ordered, self._drops = [], model.vocabulary.drops
        if isinstance(x, Row):
            self._read_row(model, x)
        else:
            self._read(model, x)
        for names in model.named_pairs:
            joint = _joint_value(x.features() if isinstance(x, Row) else x, names, model.symmetric)
            if joint is not None:
                self._hold_plain(model, self._reading_for(model, names), names, joint)
        self._gather()
        self._read_absences(model)

    def renew(self, model: Parameters) -> bool:
        """For the same event after a lesson. False if it must be read, as a feature has come or gone."""
        if self._drops != model.vocabulary.drops or self.unknown:
            return False
        for reading in self.readings.all:
            if reading.kind == features.ABSENT:
                reading.turn = 0
            elif reading.kind != features.NUMBER and reading.cell is None:  # a lesson may have given it one
                reading.hold(reading.value, model.symmetric)
        if self._lacks:
            self._gather()
        self._read_absences(model)
        return True

    def is_about(self, x: dict[Any, Any]) -> bool:
        """Whether this is the event that was read, object for object."""
        if len(x) != self._keys or self.unknown:
            return False
        index = self._first
        for name, value in x.items():
            if index >= len(self._ordered):
                return False
            reading = self._made[index]
            if reading.key is not name or reading.value is not value:
                return False
            if value is None or reading.turn != self._turn:
                return False
            index = reading.follower
        return True

    def _read(self, model: Parameters, x: dict[Any, Any] | None) -> None:
        self._turn, self._last, self._keys = self._turn + 1, None, 0 if x is None else len(x)
        if self.unknown:
            self.unknown.clear()
        if x is not None:
            for name, value in x.items():
                reading = self._reading_for(model, name)
                if reading is not None and not model.symmetric and reading.hold_usual(value):
                    reading.turn = self._turn
                else:
                    self._hold(model, reading, name, value)

    def _read_row(self, model: Parameters, row: Row) -> None:
        try:
            self._read(model, row.given)
            self._read_packed(model, row)
        except (TypeError, ValueError):  # what was refused may be a value over which a later one wins
            self._read(model, row.features())
        self._keys = -1

    def _read_packed(self, model: Parameters, row: Row) -> None:
        cursor = self._cursor
        cursor.start(row)
        while cursor.advance():
            reading = self._reading_for(model, cursor.name)
            is_usual = cursor.kind <= rows.REAL and abs(cursor.number) < features.MAX_WHOLE
            if is_usual and reading is not None and not model.symmetric:
                reading.kind, reading.number, reading.value = features.NUMBER, cursor.number, None
                reading.is_whole, reading.turn = cursor.kind != rows.REAL, self._turn
            else:
                self._hold(model, reading, cursor.name, cursor.value())

    def _read_absences(self, model: Parameters) -> None:
        usual = model.vocabulary.usual
        present = usual.count(self.readings)
        missing = usual.missing(self.readings, present, model.base)
        self._lacks, self.is_partial = bool(missing), usual.is_partial(present)
        if missing:
            for feature in missing:
                reading = self._pooled(feature)
                reading.kind, reading.value, reading.turn = features.ABSENT, None, self._turn
            self._gather()

    def _hold(self, model: Parameters, reading: Reading | None, name: Any, value: Any) -> None:
        if model.symmetric:
            value = plain_sign(name, value)
        elif not _is_plain(value):
            value = plain_value(name, value)
        if reading is None and not (type(name) is str and _is_plain_text(name)):
            name = plain_name(name)
            reading = self._reading_for(model, name)
        self._hold_plain(model, reading, name, value)

    def _hold_plain(self, model: Parameters, reading: Reading | None, name: Any, plain: Any) -> None:
        """Of two values for one feature the last counts, even if it is missing."""
        if reading is not None:
            reading.hold(plain, model.symmetric)
            reading.turn = 0 if plain is None else self._turn
        elif plain is not None:
            self.unknown[name] = plain
        else:
            self.unknown.pop(name, None)

    def _reading_for(self, model: Parameters, name: Any) -> Reading | None:
        """None if the model has not met that name."""
        index = self._first if self._last is None else self._last.follower
        reading = self._made[index] if index < len(self._ordered) else None
        if reading is None or not _is_same_name(reading.key, name):
            feature = model.vocabulary.features.get(name)
            if feature is None:
                return None
            reading = self._pooled(feature)
            if self._last is None:
                self._first = reading.index
            else:
                self._last.follower = reading.index
        if reading.key is not name:
            reading.key = name
        self._last = reading
        return reading

    def _pooled(self, feature: Feature) -> Reading:
        """Its reading. One that is new goes to its feature's place in the order, which is mostly the end."""
        ordered = self._ordered
        at = features.place_of(feature, ordered)
        if at < len(ordered):
            reading = ordered[at]
            if reading.feature is feature:
                return reading
        if len(ordered) == len(self._made):
            self._made.append(Reading(feature))
        reading = self._made[len(ordered)]
        reading.feature, reading.key, reading.index, reading.turn = feature, feature.name, len(ordered), 0
        ordered.insert(at, reading)
        return reading

    def _gather(self) -> None:
        """Bring `readings` to this event's, which are mostly the last one's."""
        readings, count = self.readings.all, 0
        for reading in self._ordered:
            if reading.turn == self._turn:
                if count == len(readings):
                    readings.append(reading)
                elif readings[count] is not reading:
                    readings[count] = reading
                count += 1
        while len(readings) > count:
            readings.pop()


def _is_same_name(key: Any, name: Any) -> bool:
    return key is name or (type(key) is str and type(name) is str and _is_same_text(key, name))


def _is_same_text(one: str, other: str) -> bool:
    return one == other


def _is_plain_text(text: str) -> bool:
    return len(text) <= LONGEST_PLAIN and text.isascii()


def _is_plain(value: Any) -> bool:
    """For the usual kinds, without the cost of `plain_value`."""
    if type(value) is str:
        return _is_plain_text(value)
    if type(value) is float or type(value) is int:
        return bool(-features.MAX_WHOLE < value < features.MAX_WHOLE)
    return value is None or type(value) is bool


def _joint_value(x: dict[Any, Any], names: tuple[Any, Any], symmetric: bool) -> Any:
    """Two categories make one. A pair with a number in it has a grid instead."""
    plain = plain_sign if symmetric else plain_value
    first, second = plain(names[0], x.get(names[0])), plain(names[1], x.get(names[1]))
    if isinstance(first, list) or isinstance(second, list):
        raise ValueError(f"the pair {names!r} holds a list: only categories and numbers can be paired")
    return (first, second) if isinstance(first, (str, bool)) and isinstance(second, (str, bool)) else None
