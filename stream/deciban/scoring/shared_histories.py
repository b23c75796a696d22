"""The histories as a store that all workers share. Each applies every update when its own time has come."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from msgspec import Struct, structs

from deciban.config.schema import Config
from deciban.envelope import Format
from deciban.events.derived import sources
from deciban.events.event import NEVER
from deciban.events.features import derivations_of
from deciban.events.labels import Label
from deciban.histories import Histories, Seen, Update, Visit
from deciban.histories.histories import new_rows
from deciban.histories.sweeps import Decodes
from deciban.scoring.lock import ModelLock
from deciban.scoring.state.case import Case

RECENT_YESES = 1_000  # far more than a worker can miss between its last commit and its partitions' next owner

MOST_AHEAD = 30_000  # updates that wait for their time. Older ones are applied, so that memory is bounded


class _Shipped(Struct, array_like=True, gc=False):
    partition: int
    known_at: float  # in that partition's time
    update: Update
    flags: list[int] = []  # the entities that a yes was confirmed on


class _Changes(Struct):
    """A changelog entry. A snapshot's first part is one too, of the updates that are not yet applied."""

    updates: list[_Shipped]
    reached: dict[int, float] = {}  # how far the writer has come on each of its partitions
    recent_yeses: list[tuple[int, list[int]]] = []


FORMAT = Format("changelog of histories", b"HUPD", _Changes)


class SharedHistories:
    def __init__(self, config: Config, lock: ModelLock) -> None:
        self.config = config
        self.rows = new_rows()
        self.is_shared = False  # whether its updates go to a changelog
        self._lock = lock
        self.restore(())

    def start(self, parts: Iterable[bytes]) -> None:
        """Begin with the histories of a model file, or with none."""
        fields = self.config.fields
        histories = Histories.for_fields(fields, self.config.model.max_entities, self.rows)
        self._derivations = derivations_of(fields)
        with self._lock:
            histories.load(parts)
            self.histories = histories
        self._reports: dict[int, float] = {}  # other workers' `reached`
        self._made: list[_Shipped] = []
        self._ahead: dict[int, deque[_Shipped]] = {}  # by partition: in a backlog, this worker's future
        self._next_known_at = math.inf
        self._flagged: dict[int, None] = {}
        self._recent_yeses: deque[tuple[int, list[int]]] = deque(maxlen=RECENT_YESES)

    def read(self, features: dict[str, Any], time: float, case: Case | None = None) -> Seen:
        """What was known of an event's entities before it. With a `case`, it is more evidence for that."""
        known = None if time == NEVER else time
        if case is None:
            return self.histories.read(features, known)
        return self.histories.read(features, known, case.scored_features, case.visit)

    def preview(self, features: dict[str, Any], time: float, case: Case | None) -> dict[str, Any]:
        """An event's inputs. If it has a `case`, it is counted already, so takes what that was told then."""
        if case is None or case.visit is None:
            return self.read(features, time).inputs
        parse, is_derived = self._derivations.configured, self._derivations.is_of_history
        earlier = {
            name: value
            for name, value in case.scored_features.items()
            if name in features or (is_derived(name) and all(it in features for it in sources(name, parse)))
        }
        keys = {name: key for name, key in case.visit.keys.items() if name in features}
        visit = structs.replace(case.visit, keys=keys)
        seen = self.histories.read(features, visit.time, earlier, visit)
        if case.label is None or seen.visit is None:
            return seen.inputs
        same = {name for name, key in seen.visit.keys.items() if keys.get(name) == key}

        def has_own_label(name: str) -> bool:
            derived = parse(name)
            return derived is not None and "yes" in derived.what and same.issuperset(sources(name, parse))

        inputs = {name: value for name, value in seen.inputs.items() if not has_own_label(name)}
        return inputs | {name: value for name, value in earlier.items() if has_own_label(name)}

    def refreshed(self, case: Case) -> dict[str, Any]:
        assert case.visit is not None
        return self.histories.refreshed(case.scored_features, case.visit)

    def note_event(self, partition: int, time: float, update: Update | None) -> None:
        if update is not None:
            self.histories.apply(update, time)
            if self.is_shared:
                self._made.append(_Shipped(partition, time, update))

    def note_label(
        self, partition: int, time: float, visit: Visit, previous: Label | None, label: Label
    ) -> None:
        if previous is False:
            self.note_event(partition, time, visit.taken_back(False))
        elif previous is True:
            self._note_yes(partition, time, visit.taken_back(True))
        if label is False:
            self.note_event(partition, time, visit.labelled(False))
        elif label is True:
            self._note_yes(partition, time, visit.labelled(True))

    def catch_up(self, time: float) -> None:
        """Apply the other workers' updates up to `time`. Without one, all of them."""
        if time == NEVER:
            time = math.inf
        if time < self._next_known_at:
            return
        for updates in self._ahead.values():
            while updates and updates[0].known_at <= time:
                self._apply(updates.popleft())
        waiting = [updates[0].known_at for updates in self._ahead.values() if updates]
        self._next_known_at = min(waiting, default=math.inf)

    def adopt(self, partition: int) -> None:
        """Own a partition. All its updates are past, and its last owner may have missed others' yeses."""
        for shipped in self._ahead.pop(partition, ()):
            self._apply(shipped, flag=False)
        for origin, flags in self._recent_yeses:
            if origin != partition:
                self._flagged.update(dict.fromkeys(flags))

    def forget(self, keys: Mapping[int, str], decodes: Decodes) -> int:
        """Erase values wherever they are, and return how many rows went."""
        self.drop_flags(keys.__contains__)
        return self.histories.forget(keys, decodes)

    def drop_flags(self, is_gone: Callable[[int], bool] = lambda _: True) -> None:
        """Before an erasure: apply all that waits, so that these entities' keys are only in the rows."""
        self.catch_up(math.inf)
        self._flagged = {key: None for key in self._flagged if not is_gone(key)}
        kept = [(origin, flags) for origin, flags in self._recent_yeses if not any(map(is_gone, flags))]
        self._recent_yeses = deque(kept, maxlen=RECENT_YESES)

    def take_reports(self) -> dict[int, float]:
        reports, self._reports = self._reports, {}
        return reports

    def has_flagged(self) -> bool:
        return bool(self._flagged)

    def take_flagged(self, most: int) -> list[int]:
        """The next entities that have had a yes, or lost one."""
        flagged = list(islice(self._flagged, most))
        for key in flagged:
            del self._flagged[key]
        return flagged

    def take_change(self, reached: dict[int, float]) -> bytes | None:
        made, self._made = self._made, []
        return FORMAT.seal(_Changes(made, reached)) if made or reached else None

    def restore(self, parts: Iterable[bytes]) -> None:
        parts = iter(parts)
        first = next(parts, None)
        self.start(parts)
        if first is not None:
            self.apply(first)

    def apply(self, change: bytes) -> None:
        changes = FORMAT.unseal(change)
        self._reports.update(changes.reached)
        self._recent_yeses.extend(changes.recent_yeses)
        for shipped in changes.updates:
            self._ahead.setdefault(shipped.partition, deque()).append(shipped)
        self._next_known_at = NEVER
        with self._lock:
            for updates in self._ahead.values():
                while len(updates) * len(self._ahead) > MOST_AHEAD:
                    self._apply(updates.popleft())

    def snapshot(self) -> Iterator[bytes]:
        ahead = [shipped for updates in self._ahead.values() for shipped in updates]
        yield FORMAT.seal(_Changes(ahead, recent_yeses=list(self._recent_yeses)))
        with self._lock:
            heading = self.histories.heading()
        yield heading

    def keys(self, change: bytes) -> Iterator[bytes]:
        for shipped in FORMAT.unseal(change).updates if FORMAT.is_of(change) else ():
            yield from self.histories.keys_of(shipped.update)

    def _note_yes(self, partition: int, time: float, update: Update) -> None:
        shipped = _Shipped(partition, time, update, list(update.keys.values()))
        self._apply(shipped)
        if self.is_shared:
            self._made.append(shipped)

    def _apply(self, shipped: _Shipped, flag: bool = True) -> None:
        self.histories.apply(shipped.update, shipped.known_at)
        if shipped.flags and self.config.output.rescore:
            self._recent_yeses.append((shipped.partition, shipped.flags))
            if flag:
                self._flagged.update(dict.fromkeys(shipped.flags))
