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
from deciban.histories.derive import Entity
from deciban.histories.updates import Update, Visit, key_of
from deciban.model.row import Row
from deciban_connectors.disk.rows import Rows

MOST_FOLLOWED = scales.MOST_FOLLOWED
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
        would see itself.
        """
        inputs = features.copy() if earlier is None else earlier | features
        keys = {} if visit is None else visit.keys.copy()
        for entity in self._entities:
            value = inputs.pop(entity.name, None) if entity.has_history_only else inputs.get(entity.name)
            if value is not None and value != "" and value == value and type(value) is not list:
                keys[entity.name] = key_of(entity.name, as_text(value))
        if not keys:
            return Seen(Row(inputs), None, None)
        self._counts.settle()
        numbers, categories = self._followed(inputs)

        counted: tuple[str, ...] = ()
        unchanged: tuple[str, ...] = ()
        if visit is None or earlier is None:
            visit = (
                Visit(max(0.0, self._counts.latest) + TICK, keys, False)
                if time is None
                else Visit(time, keys)
            )
        else:
            same = [name for name in keys if visit.keys.get(name) == keys[name]]
            counted = (*same, *[name for name in numbers if name in earlier])
            unchanged = (
                *same,
                *[name for name in (*numbers, *categories) if earlier.get(name) == inputs[name]],
            )
            visit = Visit(visit.time, keys, visit.timed)
            inputs = self._still_true(inputs, unchanged, (*keys, *numbers, *categories))

        self._derive(visit, numbers, categories, unchanged, inputs)
        if len(unchanged) == len(keys) + len(numbers) + len(categories):
            return Seen(Row(inputs), visit, None)
        update = Update(visit.time, keys, numbers, tuple(categories.values()), counted)
        return Seen(Row(inputs), visit, update, self._known(inputs, visit) if earlier is None else None)

    def _known(self, inputs: dict[str, Any], visit: Visit) -> dict[str, Any] | None:
        """A count cannot be wound back, so one that holds anything later is left out."""
        known, latest = None, visit.time + scales.LEEWAY
        for entity in self._entities if visit.timed else self._entities[:0]:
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

    def _followed(self, inputs: dict[str, Any]) -> tuple[dict[str, float], dict[str, int]]:
        """The event's first few numbers, and the keys of its first few categories."""
        numbers: dict[str, float] = {}
        categories: dict[str, int] = {}
        parse = self._derivations.among(inputs)
        for names in self._preferred, inputs:
            for name in names:
                value = inputs.get(name)
                if type(value) is float or type(value) is int:
                    if len(numbers) < MOST_FOLLOWED and self._is_own(name, parse):
                        numbers[name] = float(value)
                elif (
                    (type(value) is str or type(value) is bool)
                    and len(categories) < MOST_FOLLOWED
                    and self._is_own(name, parse)
                ):
                    categories[name] = key_of(name, as_text(value))
        return numbers, categories

    def _is_own(self, name: Any, parse: Parse) -> bool:
        return type(name) is str and name not in self._counts.places and not (":" in name and parse(name))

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
        visit: Visit,
        numbers: dict[str, float],
        categories: dict[str, int],
        unchanged: tuple[str, ...],
        into: dict[str, Any],
    ) -> None:
        time, timed, keys = visit.time, visit.timed, visit.keys
        linked: list[str] = []  # a pair of entities has one link, told from the first that has a history
        for entity in self._entities:
            if entity.name not in keys:
                continue
            key = keys[entity.name]
            row, fresh = entity.find(key), entity.name not in unchanged
            if fresh:
                entity.add_activity(row, time, timed, into)
            entity.renew_labels(keys, unchanged, row, time, timed, into)
            if row < 0:
                continue
            for name, value in numbers.items():
                if fresh or name not in unchanged:
                    entity.add_number(key, name, value, into)
            for name, other_key in categories.items():
                if fresh or name not in unchanged:
                    entity.add_link(key, name, other_key, time, timed, into)
            linked.append(entity.name)
            for name, other_key in keys.items():
                if name != entity.name and name in self._counts.places and (fresh or name not in unchanged):
                    entity.add_distinct(row, name, time, into)
                    if name not in linked:
                        entity.add_link(key, name, other_key, time, timed, into)

    def shown(self, features: dict[str, Any]) -> dict[str, Any]:
        """Without the entities that are no features."""
        shown = features.copy()
        for entity in self._entities:
            if entity.has_history_only:
                shown.pop(entity.name, None)
        return shown

    def refreshed(self, inputs: dict[str, Any], visit: Visit) -> dict[str, Any]:
        """An event's inputs, with what its entities' labels say now."""
        inputs = inputs.copy()
        for entity in self._entities:
            if entity.name in visit.keys:
                row = entity.find(visit.keys[entity.name])
                entity.renew_labels(visit.keys, visit.keys, row, visit.time, visit.timed, inputs)
        return inputs

    def apply(self, update: Update, known_at: float = -math.inf) -> None:
        self._counts.apply(update, known_at)
        self._confine(False)

    def keys_of(self, update: Update) -> Iterator[bytes]:
        return self._counts.keys_of(update)

    def key(self, field: str, value: Any) -> int:
        return key_of(field, as_text(value))

    def forget(self, keys: Mapping[int, str], decodes: sweeps.Decodes) -> int:
        """Erase values, given by key with their fields, and the usuals that would give one away."""
        return sweeps.forget(self._counts, keys, decodes)

    def keep_only(self, known: Container[int], dropped: Container[str]) -> None:
        """Erase the `dropped` entities, and all that is kept of a category or number that is not `known`."""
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


def new_rows() -> Rows:
    return Rows(CACHE_BYTES)
