"""All that one worker keeps: the model, the histories, and the cases of its partitions."""

import math
from collections.abc import Iterator
from itertools import islice

from deciban.config.schema import Config
from deciban.events.features import derivations_of
from deciban.model.learner import Learner
from deciban.model_file import ModelFile
from deciban.names import FORWARDED, HISTORIES, MODEL
from deciban.scoring import lessons
from deciban.scoring.forwarding import ForwardedRecords
from deciban.scoring.lock import ModelLock
from deciban.scoring.model_store import ModelStore
from deciban.scoring.results import Results
from deciban.scoring.shared_histories import SharedHistories
from deciban.scoring.state.partition import CACHE_BYTES, Partition
from deciban.scoring.state.recent import RecentRisks
from deciban.scoring.state.room import NO_CAP, Room
from deciban.scoring.state.store import CasesStore
from deciban_connectors.contract import Change
from deciban_connectors.disk.rows import Rows

GAUGES = {
    "open_cases": "cases that are still maturing, and labels that wait for their event",
    "open_bytes": "the packed size of those, which labels.max_open_bytes bounds",
    "held_lessons": "labels that wait for the other class's to catch up, or for their due time",
    "sampled_ratio": "the share of events whose cases are kept: 1 until max_open is passed",
    "entities": "entity values that have a history",
    "disk_bytes": "the size of this worker's state on its disk",
}


class State:
    """Other threads may read it while they hold `lock`.

    If it is `stored`, it notes its changes. With `check_fit` off, what was stored is taken whatever the
    config says, to be looked at.
    """

    def __init__(self, config: Config, *, stored: bool = False, check_fit: bool = True) -> None:
        self.lock = ModelLock()
        self.stored = stored
        self.partitions: dict[int, Partition] = {}
        self.stores: dict[int, CasesStore] = {}
        self.partition_count = 1
        self.room = Room()
        self.recent: RecentRisks | None = None  # of a partition that it has or had, for a preview
        self.histories = SharedHistories(config, self.lock)
        self.forwarded = ForwardedRecords()
        self.derivations = derivations_of(config.fields)
        self.model = ModelStore(config, self.lock, check_fit, self._configure)

    @property
    def config(self) -> Config:
        """It changes once the model is known, if that brings `fields` of its own."""
        return self.model.config

    @property
    def learner(self) -> Learner:
        return self.model.learner

    @property
    def open_cases(self) -> int:
        return self.room.entries

    @property
    def sampled_share(self) -> float:
        """Over all events, so a partition counts by its traffic."""
        held = [(len(each.cases) + 1, each.sample.share()) for each in self.partitions.values()]
        offered = sum(count / max(share, 1e-12) for count, share in held)
        return sum(count for count, _ in held) / offered if held else 1.0

    @property
    def now(self) -> float | None:
        """The stream's own time, if it has one."""
        return max(
            (it.watermark.now for it in self.partitions.values() if it.watermark.is_set()), default=None
        )

    def holder(self, case_id: str) -> Partition | None:
        """The partition of this worker that has had the event."""
        return next((each for each in self.partitions.values() if each.knows(case_id)), None)

    def gauges(self) -> dict[str, float]:
        """Safe from any thread."""
        return {
            "open_cases": self.room.entries,
            "open_bytes": self.room.size,
            "held_lessons": self.room.held,
            "sampled_ratio": self.sampled_share,
            "entities": len(self.histories.histories) if self.config.fields.entities else 0,
            "disk_bytes": sum(dict(rows.disk for rows in self._all_rows()).values()),
        }

    def start(self, model: ModelFile) -> None:
        """Begin with this model and its histories."""
        self.model.start(model)
        self.histories.start(model.histories)

    def prepare(self, number: int, partition_count: int) -> CasesStore:
        """An empty partition, not yet in service. It may be filled on another thread."""
        return CasesStore(Partition(number, partition_count, self.config))

    def assign(self, store: CasesStore, partition_count: int) -> bool:
        """Put a partition in service. True if the stores had to be changed to fit the config."""
        partition = store.partition
        store.open()
        store.migrate()
        with self.lock:
            changed = self.model.conform(store)
            self.histories.adopt(partition.number)
        partition.table.room = self.room
        self.room.add(partition.table.own.counts(), 1)
        self.partition_count = partition_count
        self.histories.is_shared = partition_count > 1 or bool(self.config.input.topic)
        self.forwarded.review()
        self._own({**self.stores, partition.number: store})
        return changed

    def revoke(self, number: int) -> None:
        kept = dict(self.stores)
        self.room.add(kept.pop(number).partition.table.own.counts(), -1)
        with self.lock:  # a request may be reading its rows
            self._own(kept)

    def take_changes(self, results: Results, reached: dict[int, float]) -> Iterator[Change]:
        """What the batch with these results did to the stores. `reached` is news for the other workers."""
        if results.lessons:
            yield Change(MODEL, lessons.FORMAT.seal(lessons.Lessons(results.slots.names, results.lessons)))
        if (updates := self.histories.take_change(reached)) is not None:
            yield Change(HISTORIES, updates)
        if (forwarded := self.forwarded.take_change()) is not None:
            yield Change(FORWARDED, forwarded)
        for store in self.stores.values():
            if self.stored and (store.partition.touched or store.rows.pending):
                store.store_head()
            store.partition.touched = False

    def relieve(self) -> None:
        """Where no connector commits the rows, let them go to a disk of their own."""
        if not self.stored:
            for rows in self._all_rows():
                rows.relieve()

    def model_file(self, whole: bool = True) -> ModelFile:
        """All that has been learned. Unless `whole`, the histories are only counted."""
        self.histories.catch_up(math.inf)
        parts = list(islice(self.histories.histories.dump(), None if whole else 1))
        parts = parts if self.config.fields.entities else []
        model = self.model
        return ModelFile(
            self.learner, model.made_with, parts, config=model.scoring_keys, lineage=model.lineage
        )

    def _configure(self, config: Config) -> None:
        self.histories.config = config
        self.derivations = derivations_of(config.fields)

    def _all_rows(self) -> list[Rows]:
        return [self.histories.rows, self.forwarded.rows, *(store.rows for store in self.stores.values())]

    def _own(self, stores: dict[int, CasesStore]) -> None:
        """The dicts are replaced and never changed, since other threads read them."""
        self.stores = dict(sorted(stores.items()))
        self.partitions = {number: store.partition for number, store in self.stores.items()}
        self.recent = next((each.recent for each in self.partitions.values()), self.recent)
        for store in stores.values():
            store.rows.cache_bytes = CACHE_BYTES // len(stores)
        labels, share = self.config.labels, len(stores) / self.partition_count
        self.room.max_entries = max(int(labels.max_open * share), 1) if labels.max_open else NO_CAP
        self.room.max_size = max(int(labels.max_open_bytes * share), 1) if labels.max_open_bytes else NO_CAP
