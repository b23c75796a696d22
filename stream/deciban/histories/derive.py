# cython: boundscheck=False, wraparound=False, cdivision=True
"""The features that one entity's history gives an event. docs/histories.md lists them."""

import math
from typing import Any

from deciban.histories import counts as c
from deciban.histories import outcomes, scales
from deciban.histories.counts import Counts
from deciban.histories.updates import field_key
from deciban.model.row import Slots

AGES, AGE_COUNT = [int(age) for age in scales.AGES], len(scales.AGES)
KNOWN_AFTER, DAY = scales.KNOWN_AFTER, scales.DAY
LARGEST_RATIO, MOST_DEVIATIONS = scales.LARGEST_RATIO, scales.MOST_DEVIATIONS
LARGEST_COUNT = 1e18  # fits a C integer
NEGLIGIBLE = 1e-9  # what rounding may leave of a sum that should be 0


class Field:
    """All that follows from a field's name, which is worked out once."""

    def __init__(self, name: str, counts: Counts) -> None:
        self.name, self.key, self.place = name, field_key(name), counts.places.get(name, -1)
        self.keys: dict[str, int] = {}  # of its latest values
        # By entity, the names of the features that it takes part in.
        self.vs_usual, self.off_usual, self.link, self.distinct = [
            [f"{entity}:{what}:{name}" for entity in counts.places]
            for what in ("vs_usual", "off_usual", "with", "distinct")
        ]


class Entity:
    """A field of `fields.entities`. Each `add` writes features to `into`, and changes nothing else.

    `row` is that of the event's value, or -1 if it is new. An event that is not `timed` gets no ages.
    """

    def __init__(self, name: str, counts: Counts, has_history_only: bool) -> None:
        self.name = name
        self.has_history_only = has_history_only
        self._counts = counts
        self._field_key, self.place = field_key(name), counts.places[name]
        self._count_names = [f"{name}:count_{span}" for span in scales.SPANS]
        self._count_all = f"{name}:count_all"
        self._since_last, self._since_first = f"{name}:since_last", f"{name}:since_first"
        self._yes_run, self._days_from_yes = f"{name}:yes_run", f"{name}:days_from_yes"
        self._recent_share, self._long_share = f"{name}:yes_share_4d", f"{name}:yes_share_30d"
        self._lift, self._latest_lift = f"{name}:yes_lift", f"{name}:yes_lift_latest"
        # A pair's features are those of its first entity.
        self._partners = [
            (other, f"{self._lift}:{other}", f"{self._latest_lift}:{other}")
            for other in list(counts.places)[counts.places[name] + 1 :]
        ]

    def find(self, key: int) -> int:
        return self._counts.entities.find(key, self._field_key)

    def has_later_events(self, row: int, time: float) -> bool:
        return row >= 0 and self._counts.entities.cells[row + c.LAST] > time

    def has_later_labels(self, row: int, time: float) -> bool:
        """By when they were told."""
        return row >= 0 and self._counts.entities.cells[row + c.TOLD] > time

    def add_activity(self, row: int, time: float, timed: bool, into: Slots) -> None:
        table = self._counts.entities
        if not timed:
            longest = c.EVENTS + c.SPAN_COUNT - 1
            into.add_whole(self._count_all, 0 if row < 0 else _count(table.cells[row + longest]))
        elif row < 0:
            into.add_whole(self._since_first, 0)
            for name in self._count_names:
                into.add_whole(name, 0)
        else:
            age = time - table.cells[row + c.LAST]
            into.add_whole(self._since_first, _age(min(time - table.cells[row + c.FIRST], KNOWN_AFTER)))
            into.add_whole(self._since_last, _age(age))
            for span in range(c.SPAN_COUNT):
                faded = table.cells[row + c.EVENTS + span] * c.fade(age, c.SCALES[span])
                into.add_whole(self._count_names[span], _count(faded))

    def add_number(self, key: int, number: Field, value: float, into: Slots) -> None:
        table = self._counts.usuals
        row = table.find(key, number.key)
        if row < 0:
            return
        mean = table.cells[row + c.TOTAL] / table.cells[row + c.WEIGHT]
        if mean > NEGLIGIBLE and value >= 0.0:
            ratio = min(value / math.expm1(min(mean, c.LARGEST_LOG)), LARGEST_RATIO)
            into.add_real(number.vs_usual[self.place], _two_digits(ratio))
        elif value or mean < -NEGLIGIBLE:  # a ratio would mean nothing
            variance = max(
                NEGLIGIBLE, table.cells[row + c.SQUARES] / table.cells[row + c.WEIGHT] - mean * mean
            )
            deviations = (c.signed_log(value) - mean) / math.sqrt(variance)
            deviations = max(-MOST_DEVIATIONS, min(deviations, MOST_DEVIATIONS))
            into.add_whole(number.off_usual[self.place], round(deviations))

    def add_link(self, key: int, other: Field, other_key: int, time: float, timed: bool, into: Slots) -> None:
        table = self._counts.links
        row = table.find(min(key, other_key), max(key, other_key))
        name = other.link[self.place]
        if timed:
            into.add_whole(name, 0 if row < 0 else _age(min(time - table.cells[row + c.FIRST], KNOWN_AFTER)))
        else:
            into.add(name, row >= 0)

    def add_distinct(self, row: int, other: Field, time: float, into: Slots) -> None:
        table = self._counts.entities
        column = c.DISTINCT + other.place
        kept = c.fade(time - table.cells[row + c.LAST], c.RECENT)
        into.add_whole(other.distinct[self.place], _count(kept * table.cells[row + column]))

    def drop_labels(self, inputs: dict[str, Any]) -> None:
        inputs.pop(self._yes_run, None)
        inputs.pop(self._days_from_yes, None)
        inputs.pop(self._recent_share, None)
        inputs.pop(self._long_share, None)
        inputs.pop(self._lift, None)
        inputs.pop(self._latest_lift, None)
        for _, lift, latest_lift in self._partners:
            inputs.pop(lift, None)
            inputs.pop(latest_lift, None)

    def add_labels(
        self,
        keys: dict[str, int],
        counted: tuple[str, ...],
        row: int,
        time: float,
        timed: bool,
        into: Slots,
    ) -> None:
        """`keys` are of all the event's entities, and `counted` names those that have counted it already."""
        counts = self._counts
        key, is_counted = keys[self.name], len(counted) > 0 and self.name in counted
        self._add_yeses(key, row, time, timed, into)
        if not counts.all_yeses:  # so there is no base rate yet
            return
        of_events = _rate(counts.all_yeses, counts.all_events - bool(counted))
        of_outcomes = _rate(counts.all_yeses, counts.all_yeses + counts.all_noes)
        table, at = counts.entities, row + c.OUTCOMES
        _add_lift(into, self._lift, outcomes.lift(table, at, is_counted, of_events))
        _add_lift(into, self._latest_lift, outcomes.latest_lift(table, at, c.OUTCOMES_KEPT, of_outcomes))
        table = counts.pairs
        for name, lift, latest_lift in self._partners:
            other = keys.get(name, key)
            row = -1 if other == key else table.find(min(key, other), max(key, other))
            if row >= 0:
                at = row + c.PAIR_OUTCOMES
                _add_lift(into, lift, outcomes.lift(table, at, is_counted and name in counted, of_events))
                _add_lift(
                    into, latest_lift, outcomes.latest_lift(table, at, c.PAIR_OUTCOMES_KEPT, of_outcomes)
                )

    def _add_yeses(self, key: int, row: int, time: float, timed: bool, into: Slots) -> None:
        """An entity that has no yes gets none of these."""
        entities, yeses = self._counts.entities, self._counts.yeses
        own = yeses.find(key, 0)
        if own < 0 or not yeses.cells[own + c.STANDING]:
            return
        gap = c.LONG
        for cell in range(own + c.YES_TIMES, own + yeses.width):
            gap = min(gap, abs(time - yeses.cells[cell]))  # a rescored event may be before the yes
        into.add_whole(self._yes_run, outcomes.yes_run(entities, row + c.OUTCOMES, c.OUTCOMES_KEPT))
        if timed:
            into.add_real(self._days_from_yes, _two_digits(gap / DAY))
        behind = entities.cells[row + c.LAST] - yeses.cells[own + c.LAST]
        yes = yeses.cells[own + c.RECENT_YESES] * c.fade(behind, c.RECENT)
        into.add_real(self._recent_share, _share(yes, entities.cells[row + c.RECENT_NOES]))
        yes = yeses.cells[own + c.LONG_YESES] * c.fade(behind, c.LONG)
        into.add_real(self._long_share, _share(yes, entities.cells[row + c.LONG_NOES]))


def _rate(yeses: float, total: float) -> float:
    return (yeses + 0.5) / (max(yeses, total) + 1.0)


def _add_lift(into: Slots, name: str, decibans: int) -> None:
    """Where yeses are rare most lifts are 0, and would only cost time and bytes."""
    if decibans:
        into.add_whole(name, decibans)


def _share(yeses: float, noes: float) -> float:
    return _two_digits(yeses / (yeses + noes + NEGLIGIBLE))


def _two_digits(value: float) -> float:
    """Two significant digits, down to 0.001: enough for a reason, and the same whatever the order of sums."""
    scale = 1000.0
    while value * scale >= 100.0 and scale > 1.0:
        scale /= 10.0
    return math.floor(value * scale + 0.5) / scale


def _count(faded: float) -> int:
    """A whole number of one significant digit, for the reason that ages are coarse."""
    unit, faded = 1, min(faded, LARGEST_COUNT)
    while faded >= 10.0 * unit:
        unit *= 10
    digit = int(faded / unit + 0.5 + NEGLIGIBLE)
    return digit * unit


def _age(seconds: float) -> int:
    step = AGE_COUNT - 1
    while step and seconds < AGES[step]:
        step -= 1
    return AGES[step]
