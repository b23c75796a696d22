# cython: boundscheck=False, wraparound=False, cdivision=True
"""What is remembered of each entity, and how an update changes it.

Every cell is a sum, an earliest time or one of the latest times. None of those depends on the order of the
updates, so workers that apply them in different orders agree.
"""

import math
from array import array
from collections.abc import Iterator

from deciban.errors import damaged
from deciban.histories import outcomes, scales
from deciban.histories.scales import SPANS
from deciban.histories.table import KEY, Table
from deciban.histories.updates import Update, field_key
from deciban_connectors.disk.rows import Rows

NEVER = float("-inf")
SCALES, SPAN_COUNT = list(SPANS.values()), len(SPANS)
RECENT, LONG = scales.RECENT, scales.LONG  # again here, as C numbers

TABLES = "entities", "yeses", "usuals", "links", "pairs"  # their places are stored
# The columns of each table. Sums are held as they stood at the time in LAST.
LAST, FIRST = 0, 1
EVENTS, RECENT_NOES, LONG_NOES, TOLD, OUTCOMES = 2, 6, 7, 8, 9  # of `entities`
DISTINCT = OUTCOMES + len(outcomes.columns(scales.OUTCOMES_KEPT))
STANDING, RECENT_YESES, LONG_YESES, YES_TIMES = 1, 2, 3, 4  # of `yeses`
WEIGHT, TOTAL, SQUARES = 1, 2, 3  # of `usuals`
PAIR_OUTCOMES = 1  # of `pairs`
OUTCOMES_KEPT, PAIR_OUTCOMES_KEPT = scales.OUTCOMES_KEPT, scales.PAIR_OUTCOMES_KEPT
YES_TIMES_KEPT = scales.YES_TIMES_KEPT

LARGEST_LOG = 700.0  # its exponential is still a number
CACHE_BYTES = 64 << 20  # of the arrays, and as much again of the store behind them
MOST_CHANGED = 15_000  # rows that the store has yet to be given


class Counts:
    def __init__(self, entities: tuple[str, ...], rows: Rows) -> None:
        self.rows = rows
        self._names, self._cache_bytes = entities, CACHE_BYTES
        # Of the entities in the update at hand: their places, their values' keys and their rows.
        self._places, self._keys, self._rows = [array("q", [0] * (len(entities) + 1)) for _ in range(3)]
        self.places = {name: place for place, name in enumerate(entities)}
        self.field_keys = {name: field_key(name) for name in entities}
        self.latest = NEVER
        self.all_events = self.all_yeses = self.all_noes = 0.0
        self.evictions = self.evicted_details = 0  # entities; and rows of `details`
        self.swept_to = b""
        # keyed by (entity value, its field). `told` is when its latest label came
        self.entities = Table(
            rows,
            0,
            {"last": NEVER, "first": -NEVER}
            | {f"events_{span}": 0.0 for span in SPANS}
            | {"noes_4d": 0.0, "noes_30d": 0.0, "told": NEVER}
            | outcomes.columns(OUTCOMES_KEPT),
            tuple([f"distinct:{name}" for name in entities]),
        )
        # keyed by (entity value, 0); only those that have had a yes
        self.yeses = Table(
            rows,
            1,
            {"last": NEVER, "standing": 0.0, "yeses_4d": 0.0, "yeses_30d": 0.0}
            | {f"yes_time_{rank}": NEVER for rank in range(YES_TIMES_KEPT)},
        )
        # keyed by (entity value, a number's field)
        self.usuals = Table(rows, 2, {"last": NEVER, "weight": 0.0, "total": 0.0, "squares": 0.0})
        # keyed by two values that came together, the lower hash first
        self.links = Table(rows, 3, {"last": NEVER, "first": -NEVER})
        # keyed likewise by two entity values
        self.pairs = Table(rows, 4, {"last": NEVER} | outcomes.columns(PAIR_OUTCOMES_KEPT))
        self.details = self.usuals, self.links, self.pairs
        self.tables = self.entities, self.yeses, *self.details

    def apply(self, update: Update, known_at: float) -> None:
        time, label, keys, met = update.time, update.label, update.keys, 0
        self.latest = max(self.latest, time)
        for name, key in keys.items():
            place = self.places.get(name)
            if place is not None:  # an update may have been made when other fields were entities
                self._places[met], self._keys[met] = place, key
                self._rows[met] = self._meet(self.field_keys[name], self._keys[met], time)
                met += 1
        if label is None:
            self._count_event(update, met, time)
        else:
            self._count_outcome(met, time, label, update.taken_back, known_at)
        self.settle()

    def keys_of(self, update: Update) -> Iterator[bytes]:
        """In the store, of the rows that it may change."""
        for name, key in update.keys.items():
            yield KEY.pack(key, self.entities.number, field_key(name))
            if update.label:
                yield KEY.pack(key, self.yeses.number, 0)
            for number in update.numbers:
                yield KEY.pack(key, self.usuals.number, field_key(number))
            for other in (*update.categories, *update.keys.values()) if update.label is None else ():
                if other != key:
                    yield KEY.pack(min(key, other), self.links.number, max(key, other))
            for other in update.keys.values():
                if key < other:
                    yield KEY.pack(key, self.pairs.number, other)

    def settle(self) -> None:
        """Between events: keep the arrays and their changes within bounds."""
        changed = 0
        for table in self.tables:
            changed += table.changed
        if self._cached_bytes() > self._cache_bytes:
            self.clear()
        elif changed > MOST_CHANGED:
            self.store_changes()

    def shed(self) -> None:
        """Bound the arrays where only reads fill them. It puts nothing, as a commit may be under way."""
        if self._cached_bytes() > self._cache_bytes + self._cache_bytes // 4:
            for table in self.tables:
                table.shed()

    def store_changes(self) -> None:
        for table in self.tables:
            table.store_changes()

    def clear(self) -> None:
        """Leave every row to the store."""
        self.store_changes()
        for table in self.tables:
            table.clear()

    def scan(self, start: bytes = b"") -> Iterator[tuple[int, Table, int, tuple[float, ...]]]:
        """The store's rows from a key on: one hash, the table, the other hash and the cells."""
        for key, value in self.rows.scan(start):
            if len(key) != KEY.size or key[8] >= len(TABLES):
                raise damaged("row of the histories", "its key is impossible")
            first, number, second = KEY.unpack(key)
            yield first, self.tables[number], second, self.tables[number].decoded(value)

    def is_entity(self, key: int) -> bool:
        for field in self.field_keys.values():  # noqa: SIM110 (a generator would not compile to C)
            if self.entities.find(key, field) >= 0:
                return True
        return False

    def unlink(self, key: int, field: str, time: float) -> None:
        """An entity's partner of this field, last met at this time, is gone."""
        for own_field in self.field_keys.values() if field in self.places else ():
            if self.entities.find(key, own_field) >= 0:
                self._move_partner(self.entities.find_or_add(key, own_field), self.places[field], time, NEVER)

    def _cached_bytes(self) -> int:
        cached = 0
        for table in self.tables:
            cached += table.cached_bytes()
        return cached

    def _meet(self, field: int, key: int, time: float) -> int:
        """An entity's row, brought up to this time."""
        table = self.entities
        row = table.find_or_add(key, field)
        table.cells[row + FIRST] = min(table.cells[row + FIRST], time)
        age = time - table.cells[row + LAST]
        if age > 0.0:
            table.cells[row + LAST] = time
            for span in range(SPAN_COUNT):
                table.cells[row + EVENTS + span] *= fade(age, SCALES[span])
            recent = fade(age, RECENT)
            table.cells[row + RECENT_NOES] *= recent
            table.cells[row + LONG_NOES] *= fade(age, LONG)
            for column in range(DISTINCT, table.width):
                table.cells[row + column] *= recent
        return row

    def _count_event(self, update: Update, met: int, time: float) -> None:
        table, counted, numbers, categories = self.entities, update.counted, update.numbers, update.categories
        if not counted:
            self.all_events += 1.0
        for position in range(met):
            place, key, row = self._places[position], self._keys[position], self._rows[position]
            is_new = not counted or self._names[place] not in counted
            if is_new:
                table.cells[row + OUTCOMES + outcomes.EVENTS] += 1.0
                for span in range(SPAN_COUNT):
                    table.cells[row + EVENTS + span] += fade(table.cells[row + LAST] - time, SCALES[span])
            for number, value in numbers.items():
                if is_new or number not in counted:
                    self._count_number(key, field_key(number), signed_log(value), time)
            for category in categories:
                self._link(key, category, time)
            for other in range(position):
                before = self._link(key, self._keys[other], time)
                self._move_partner(row, self._places[other], before, max(before, time))
                self._move_partner(self._rows[other], place, before, max(before, time))
                if is_new or self._names[self._places[other]] not in counted:
                    at = self._pair(key, self._keys[other], time)
                    self.pairs.cells[at + outcomes.EVENTS] += 1.0

    def _count_number(self, key: int, number: int, value: float, time: float) -> None:
        table = self.usuals
        row = table.find_or_add(key, number)
        age = time - table.cells[row + LAST]
        kept, weight = fade(age, LONG), fade(-age, LONG)
        table.cells[row + LAST] = max(table.cells[row + LAST], time)
        table.cells[row + WEIGHT] = kept * table.cells[row + WEIGHT] + weight
        table.cells[row + TOTAL] = kept * table.cells[row + TOTAL] + weight * value
        table.cells[row + SQUARES] = kept * table.cells[row + SQUARES] + weight * value * value

    def _link(self, key: int, other: int, time: float) -> float:
        """Returns when the two last came together before this."""
        table = self.links
        row = table.find_or_add(min(key, other), max(key, other))
        before = table.cells[row + LAST]
        table.cells[row + LAST] = max(before, time)
        table.cells[row + FIRST] = min(table.cells[row + FIRST], time)
        return before

    def _pair(self, key: int, other: int, time: float) -> int:
        """Where the outcomes of two entities are."""
        table = self.pairs
        row = table.find_or_add(min(key, other), max(key, other))
        table.cells[row + LAST] = max(table.cells[row + LAST], time)
        return row + PAIR_OUTCOMES

    def _move_partner(self, row: int, place: int, before: float, after: float) -> None:
        """A count of distinct partners has each once, faded from the last time that it was met."""
        table = self.entities
        last = table.cells[row + LAST]
        column = DISTINCT + place
        change = fade(last - after, RECENT) - fade(last - before, RECENT)
        table.cells[row + column] = max(0.0, table.cells[row + column] + change)

    def _count_outcome(self, met: int, time: float, label: bool, taken_back: bool, known_at: float) -> None:
        entities, step = self.entities, -1.0 if taken_back else 1.0
        if label:
            self.all_yeses = max(0.0, self.all_yeses + step)
        else:
            self.all_noes = max(0.0, self.all_noes + step)
        for position in range(met):
            key, row = self._keys[position], self._rows[position]
            entities.cells[row + TOLD] = max(entities.cells[row + TOLD], known_at)
            outcomes.count(entities, row + OUTCOMES, OUTCOMES_KEPT, time, label, taken_back)
            if label:
                self._count_yes(key, time, taken_back)
            else:
                _count_label(entities, row, RECENT_NOES, time, taken_back)
            for other in range(position):
                at = self._pair(key, self._keys[other], time)
                outcomes.count(self.pairs, at, PAIR_OUTCOMES_KEPT, time, label, taken_back)

    def _count_yes(self, key: int, time: float, taken_back: bool) -> None:
        table = self.yeses
        row = table.find_or_add(key, 0)
        age = time - table.cells[row + LAST]
        table.cells[row + LAST] = max(table.cells[row + LAST], time)
        table.cells[row + RECENT_YESES] *= fade(age, RECENT)
        table.cells[row + LONG_YESES] *= fade(age, LONG)
        table.cells[row + STANDING] = max(0.0, table.cells[row + STANDING] + (-1.0 if taken_back else 1.0))
        _count_label(table, row, RECENT_YESES, time, taken_back)
        outcomes.rank(table, row + YES_TIMES, YES_TIMES_KEPT, time, taken_back)


def fade(age: float, scale: float) -> float:
    """What is left of a count. One from the future is left whole."""
    return math.exp(-age / scale) if age > 0.0 else 1.0


def signed_log(value: float) -> float:
    """A usual is a mean of these, which one huge amount hardly moves."""
    return math.copysign(min(math.log1p(abs(value)), LARGEST_LOG), value)


def _count_label(table: Table, row: int, column: int, time: float, taken_back: bool) -> None:
    """`column` has the recent sum, and the next one the long."""
    age, sign = table.cells[row + LAST] - time, -1.0 if taken_back else 1.0
    table.cells[row + column] = max(0.0, table.cells[row + column] + sign * fade(age, RECENT))
    table.cells[row + column + 1] = max(0.0, table.cells[row + column + 1] + sign * fade(age, LONG))
