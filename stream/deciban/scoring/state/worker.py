"""All that one worker keeps: the model, the histories, and the cases of its partitions."""

import math
from collections.abc import Iterator

from deciban.config.schema import Config
from deciban.events.features import derivations_of
from deciban.model.learner import Learner
from deciban.model_file import ModelFile
from deciban.names import CASES, HISTORIES, MODEL
from deciban.scoring.lessons import seal_lessons
from deciban.scoring.lock import ModelLock
from deciban.scoring.model_store import ModelStore
from deciban.scoring.results import Results
from deciban.scoring.shared_histories import SharedHistories
from deciban.scoring.state.changelog import CasesStore
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.room import Room
from deciban_connectors.contract import Change

GAUGES = {
    "open_cases": "cases that are still maturing, and labels that wait for their event",
    "open_bytes": "the packed size of those, which labels.max_open_bytes bounds",
    "held_lessons": "labels that wait for the other class's to catch up, or for their due time",
    "sampled_ratio": "the share of events whose cases are kept: 1 until max_open is passed",
    "entities": "entity values that have a history",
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
        self.room = Room()
        self.histories = SharedHistories(config, stored)
        self.derivations = derivations_of(config.fields)
        self.model = ModelStore(config, self.lock, check_fit, self._configure)
        self._partition_count = 1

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
        held = [(len(each.cases.packed) + 1, each.sample.share()) for each in self.partitions.values()]
        offered = sum(count / max(share, 1e-12) for count, share in held)
        return sum(count for count, _ in held) / offered if held else 1.0

    def gauges(self) -> dict[str, float]:
        """Safe from any thread."""
        return {
            "open_cases": self.room.entries,
            "open_bytes": self.room.size,
            "held_lessons": sum(len(partition.turns.held) for partition in self.partitions.values()),
            "sampled_ratio": self.sampled_share,
            "entities": len(self.histories.histories) if self.config.fields.entities else 0,
        }

    def start(self, model: ModelFile) -> None:
        """Begin with this model and its histories."""
        self.model.start(model)
        self.histories.start(model.histories)

    def new_partition(self, number: int, partition_count: int) -> Partition:
        """An empty one, not yet in service. It may be filled on another thread."""
        return Partition(number, partition_count, self.config, self.room, self.stored)

    def assign(self, partition: Partition, partition_count: int) -> bool:
        """Put a partition in service. True if the stores had to be changed to fit the config."""
        partition.index(lambda: None)
        partition.take_room(1)
        with self.lock:
            changed = self.model.conform([partition])
            self.histories.adopt(partition.number)
        self._partition_count = partition_count
        self._own({**self.partitions, partition.number: partition})
        return changed

    def revoke(self, number: int) -> None:
        kept = dict(self.partitions)
        kept.pop(number).take_room(-1)
        self._own(kept)

    def take_changes(self, results: Results, reached: dict[int, float]) -> Iterator[Change]:
        """What the batch with these results did to the stores. `reached` is news for the other workers."""
        if results.lessons:
            yield Change(MODEL, None, seal_lessons(results.lessons, results.lesson_count))
        if (updates := self.histories.take_change(reached)) is not None:
            yield Change(HISTORIES, None, updates)
        for number, partition in self.partitions.items():
            if (change := CasesStore(partition).take_change()) is not None:
                yield Change(CASES, number, change)

    def model_file(self) -> ModelFile:
        """All that has been learned, to start another daemon from."""
        self.histories.catch_up(math.inf)
        parts = list(self.histories.histories.dump()) if self.config.fields.entities else []
        return ModelFile(self.learner, self.model.made_with, parts, config=self.model.keys)

    def _configure(self, config: Config) -> None:
        self.histories.config = config
        self.derivations = derivations_of(config.fields)

    def _own(self, partitions: dict[int, Partition]) -> None:
        """The dict is replaced and never changed, since other threads read it."""
        self.partitions = dict(sorted(partitions.items()))
        labels, share = self.config.labels, len(partitions) / self._partition_count
        self.room.max_entries = max(int(labels.max_open * share), 1)
        self.room.max_size = max(int(labels.max_open_bytes * share), 1)
