"""From an event to its inputs and its update."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from deciban.config.schema import Fields
from deciban.events.derived import Derivations, Parse, sources
from deciban.events.features import derivations_of, feature_name, is_feature
from deciban.events.values import as_text
from deciban.histories import scales, snapshot, sweeps
from deciban.histories.counts import CACHE_BYTES, Counts
from deciban.histories.derive import Entity, Field
from deciban.histories.updates import Update, Visit, key_of
from deciban.model.row import Row, Slots
from deciban_connectors.disk.rows import Rows

MOST_FOLLOWED, LEEWAY = scales.MOST_FOLLOWED, scales.LEEWAY
# So many names and values are remembered, as a hash costs more than all of an entity's features. Up to 10 MB.
MOST_FIELDS, MOST_VALUES, LONGEST_VALUE = 512, 50_000, 64
TICK = 1e-4  # seconds from one event without a time to the next: they keep their order, and hardly fade


class Seen(Struct, gc=False):
    row: Row  # the event's own features and the derived ones
    visit: Visit | None  # None: it names no entity
    update: Update | None  # None: there is nothing new to count
    known: dict[str, Any] | None = None  # the inputs without those from its future, if it has any such

    @property
    def inputs(self) -> dict[str, Any]:
        return self.row.features()


class Histories:
    """Only `apply`, `load` and the erasures change anything."""

    def __init__(
        self,
        entities: Iterable[str],
        max_entities: int | None,
        preferred: Iterable[str] = (),
        history_only: Iterable[str] = (),
        derivations: Derivations | None = None,
        rows: Rows | None = None,
    ) -> None:
        """`preferred` fields are followed first in a wide event. `history_only` entities are no features.

        Whoever gives `rows` commits them.
        """
        names, hidden = tuple(dict.fromkeys(entities)), set(history_only)
        self._counts = Counts(names, new_rows() if rows is None else rows)
        self._max_entities, self._owns_rows = max_entities, rows is None
        self._entities = [Entity(name, self._counts, name in hidden) for name in names]
        self._preferred = tuple(preferred)
        self._derivations = derivations or Derivations(names)
        self._slots = Slots()
        self._fields: dict[str, Field] = {}
        self._values = 0  # whose keys those hold
        self._derived: set[str] = set()  # names that are derived in any event
        self._parse: Parse | None = None  # for the event at hand

    @staticmethod
    def for_fields(fields: Fields, max_entities: int | None, rows: Rows | None = None) -> "Histories":
        names = [feature_name(name, fields) for name in fields.entities]
        preferred = [feature_name(name, fields) for name in (*fields.numbers, *fields.categorical)]
        hidden = [name for name in names if not is_feature(name, fields)]
        return Histories(names, max_entities, preferred, hidden, derivations_of(fields), rows)

    def __len__(self) -> int:
        return self._counts.entities.size

    def take_evictions(self) -> tuple[int, int]:
        """Of entities, and of usuals, links and pairs, since the last call."""
        counts = self._counts
        evicted, counts.evictions, counts.evicted_details = (counts.evictions, counts.evicted_details), 0, 0
        return evicted

    def read(
        self,
        features: dict[str, Any],
        time: float | None,
        earlier: dict[str, Any] | None = None,
        visit: Visit | None = None,
    ) -> Seen:
        """For a later piece of an event, pass the `inputs` and `visit` of the piece before.

        The histories have counted that piece by now, so what it derived is kept: derived again, the event
        would see itself. The row may hold `features` itself, which must then not change.
        """
        given = self.shown(features if earlier is None else earlier | features)
        keys = {} if visit is None else visit.keys.copy()
        for entity in self._entities:
            value = features.get(entity.name)
            if value is None and earlier is not None and entity.name not in features:
                value = earlier.get(entity.name)
            if _is_named(value):
                keys[entity.name] = self._key(self._field(entity.name), value)
        if not keys:
            return Seen(Row(given), None, None)
        self._counts.shed()
        numbers: dict[str, float] = {}
        categories: dict[str, int] = {}
        self._parse = None
        for name in self._preferred:
            self._follow(name, given.get(name), given, numbers, categories)
        for name, value in given.items():
            self._follow(name, value, given, numbers, categories)
        if visit is not None and earlier is not None:
            return self._read_more(given, keys, numbers, categories, earlier, visit)

        timed = time is not None
        if time is None:
            time = max(0.0, self._counts.latest) + TICK
        is_late = self._derive(time, timed, keys, numbers, categories, ())
        row, visit = self._slots.row(given), Visit(time, keys, timed)
        known = self._known(row.features(), visit) if is_late and timed and earlier is None else None
        return Seen(
            row, visit, Update(time, keys, numbers, tuple(categories.values()) if categories else ()), known
        )

    def _read_more(
        self,
        given: dict[str, Any],
        keys: dict[str, int],
        numbers: dict[str, float],
        categories: dict[str, int],
        earlier: dict[str, Any],
        visit: Visit,
    ) -> Seen:
        same = [name for name in keys if visit.keys.get(name) == keys[name]]
        counted = (*same, *[name for name in numbers if name in earlier])
        unchanged = (*same, *[name for name in (*numbers, *categories) if earlier.get(name) == given[name]])
        visit = Visit(visit.time, keys, visit.timed)
        given = self._still_true(given, unchanged, (*keys, *numbers, *categories))
        self._drop_labels(given, keys)
        self._derive(visit.time, visit.timed, keys, numbers, categories, unchanged)
        row = Row(self._slots.row(given).features())  # with no name twice
        if len(unchanged) == len(keys) + len(numbers) + len(categories):
            return Seen(row, visit, None)
        return Seen(row, visit, Update(visit.time, keys, numbers, tuple(categories.values()), counted))

    def _known(self, inputs: dict[str, Any], visit: Visit) -> dict[str, Any] | None:
        """A count cannot be wound back, so one that holds anything later is left out."""
        known, latest = None, visit.time + LEEWAY
        for entity in self._entities:
            key = visit.keys.get(entity.name)
            row = -1 if key is None else entity.find(key)
            if entity.has_later_events(row, latest):
                prefix, is_derived = f"{entity.name}:", self._derivations.is_of_history
                known = (inputs if known is None else known).copy()
                for name in inputs:
                    if name.startswith(prefix) and is_derived(name):
                        known.pop(name, None)
            elif entity.has_later_labels(row, latest):
                known = (inputs if known is None else known).copy()
                entity.drop_labels(known)
        return known

    def _follow(
        self,
        name: Any,
        value: Any,
        given: dict[str, Any],
        numbers: dict[str, float],
        categories: dict[str, int],
    ) -> None:
        """Gather the event's first few numbers, and the keys of its first few categories."""
        is_number = type(value) is float or type(value) is int
        if not (is_number or type(value) is str or type(value) is bool) or type(name) is not str:
            return
        if len(numbers if is_number else categories) >= MOST_FOLLOWED:
            return
        if name in self._counts.places or self._is_derived(name, given):
            return
        if is_number:
            numbers[name] = value if type(value) is float else float(value)
        else:
            categories[name] = self._key(self._field(name), value)

    def _is_derived(self, name: str, given: dict[str, Any]) -> bool:
        if name in self._derived:
            return True
        if ":" not in name:
            return False
        if self._derivations.configured(name) and len(self._derived) < MOST_FIELDS:
            self._derived.add(name)
        if self._parse is None:
            self._parse = self._derivations.among(given)
        return self._parse(name) is not None

    def _field(self, name: str) -> Field:
        field = self._fields.get(name)
        if field is None:
            if len(self._fields) >= MOST_FIELDS:
                self._fields, self._values = {}, 0
            field = self._fields[name] = Field(name, self._counts)
        return field

    def _key(self, field: Field, value: Any) -> int:
        written = value if type(value) is str else as_text(value)  # which `as_text` leaves as it is
        key = field.keys.get(written)
        if key is None:
            key = key_of(field.name, as_text(value))
            if len(written) <= LONGEST_VALUE:
                field.keys[written] = key
                self._values += 1
                if self._values >= MOST_VALUES:
                    self._fields, self._values = {}, 0
        return key

    def _forget_texts(self) -> None:
        self._slots, self._fields, self._values, self._derived, self._parse = Slots(), {}, 0, set(), None

    def _still_true(
        self, inputs: dict[str, Any], unchanged: tuple[str, ...], used: tuple[str, ...]
    ) -> dict[str, Any]:
        changed = set(used).difference(unchanged)
        parse = self._derivations.among(inputs)
        prefixes = tuple([f"{name}:" for name in self._counts.places])
        return {
            name: value
            for name, value in inputs.items()
            if not (
                name.startswith(prefixes)
                and type(value) is not list
                and changed.intersection(sources(name, parse))
            )
        }

    def _derive(
        self,
        time: float,
        timed: bool,
        keys: dict[str, int],
        numbers: dict[str, float],
        categories: dict[str, int],
        unchanged: tuple[str, ...],
    ) -> bool:
        """Write the features to the slots. True if a history knows of the event's future."""
        into, is_late = self._slots, False
        into.start()
        linked: list[str] = []  # a pair of entities has one link, told from the first that has a history
        for entity in self._entities:
            if entity.name not in keys:
                continue
            key = keys[entity.name]
            row, fresh = entity.find(key), not unchanged or entity.name not in unchanged
            if fresh:
                entity.add_activity(row, time, timed, into)
            if row < 0:
                continue
            is_late |= entity.has_later_events(row, time + LEEWAY) or entity.has_later_labels(
                row, time + LEEWAY
            )
            entity.add_labels(keys, unchanged, row, time, timed, into)
            for name, value in numbers.items():
                if fresh or name not in unchanged:
                    entity.add_number(key, self._field(name), value, into)
            for name, other_key in categories.items():
                if fresh or name not in unchanged:
                    entity.add_link(key, self._field(name), other_key, time, timed, into)
            linked.append(entity.name)
            for name, other_key in keys.items():
                other = self._field(name)
                if other.place not in (-1, entity.place) and (fresh or name not in unchanged):
                    entity.add_distinct(row, other, time, into)
                    if name not in linked:
                        entity.add_link(key, other, other_key, time, timed, into)
        return is_late

    def _drop_labels(self, inputs: dict[str, Any], keys: dict[str, int]) -> None:
        for entity in self._entities:
            if entity.name in keys:
                entity.drop_labels(inputs)

    def shown(self, features: dict[str, Any]) -> dict[str, Any]:
        """Without the entities that are no features. It is a copy only if there are any."""
        shown = features
        for entity in self._entities:
            if entity.has_history_only and entity.name in features:
                shown = features.copy() if shown is features else shown
                del shown[entity.name]
        return shown

    def refreshed(self, inputs: dict[str, Any], visit: Visit) -> dict[str, Any]:
        """An event's inputs, with what its entities' labels say now."""
        inputs, keys = inputs.copy(), visit.keys
        self._drop_labels(inputs, keys)
        self._slots.start()
        for entity in self._entities:
            row = entity.find(keys[entity.name]) if entity.name in keys else -1
            if row >= 0:
                entity.add_labels(keys, tuple(keys), row, visit.time, visit.timed, self._slots)
        return self._slots.row(inputs).features()

    def apply(self, update: Update, known_at: float = -math.inf) -> None:
        self._counts.apply(update, known_at)
        self._confine(False)

    def keys_of(self, update: Update) -> Iterator[bytes]:
        return self._counts.keys_of(update)

    def key(self, field: str, value: Any) -> int:
        return key_of(field, as_text(value))

    def forget(self, keys: Mapping[int, str], decodes: sweeps.Decodes) -> int:
        """Erase values, given by key with their fields, and the usuals that would give one away."""
        self._forget_texts()
        return sweeps.forget(self._counts, keys, decodes)

    def keep_only(self, known: Container[int], dropped: Container[str]) -> None:
        """Erase the `dropped` entities, and all that is kept of a category or number that is not `known`."""
        self._forget_texts()
        sweeps.drop_unlisted(self._counts, dropped)
        sweeps.keep_only(self._counts, known)

    def dump(self) -> Iterator[bytes]:
        """Take all the parts before the next change."""
        return snapshot.dump(self._counts)

    def heading(self) -> bytes:
        """All that the rows do not hold, which are up to date after it. It is a part for `load`."""
        return snapshot.heading(self._counts, stands_alone=True)

    def load(self, parts: Iterable[bytes]) -> None:
        """Fill new histories. The stored ones may have had other entities, or another cap."""
        snapshot.load(parts, self._counts)
        self._confine(True)

    def _confine(self, is_starting: bool) -> None:
        if self._max_entities is not None and sweeps.is_over(self._counts, self._max_entities):
            sweeps.confine(self._counts, self._max_entities, is_starting)
        if self._owns_rows:
            self._counts.rows.relieve()


def _is_named(value: Any) -> bool:
    if type(value) is str:
        return len(value) > 0
    return value is not None and value != "" and value == value and type(value) is not list


def new_rows() -> Rows:
    return Rows(CACHE_BYTES)
