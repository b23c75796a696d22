"""The state in memory, and what a batch of records does to it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from deciban.config.schema import Config
from deciban.daemon import stored_model
from deciban.daemon.idle import IdleShards
from deciban.daemon.weights import WeightsFeed
from deciban.model.learner import Learner
from deciban.scoring import journal
from deciban.scoring.judge import Judge
from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban.scoring.shard import Shard
from deciban.scoring.times import TimeReader
from deciban_connectors.contract import Batch, Commit, Record


class Engine:
    """The connectors' `State`. Other threads may call `preview`, and use `learner` while they hold `lock`.

    With `check_fit` off, stored state is taken whatever the config says, to be looked at.
    """

    def __init__(
        self,
        config: Config,
        source_name: Callable[[bool], str] = lambda _: "input",
        *,
        check_fit: bool = True,
    ) -> None:
        self.lock = threading.RLock()
        self.shards: dict[int, Shard] = {}
        self._config = config
        self._check_fit = check_fit
        self._stored = bool(config.input.topic or config.state.dir)
        self._judge = Judge(Learner(config.model), config.output.reasons, self._stored)
        self._scorer = Scorer(config, self._judge, source_name)
        self._times = TimeReader(config.fields.time)
        self._idle = IdleShards()
        self._weights: WeightsFeed | None = None
        self._just_restored = False

    @property
    def learner(self) -> Learner:
        return self._judge.learner

    @property
    def open_cases(self) -> int:
        """With the labels that wait for their event, and the lessons deferred to their deadline."""
        return sum(shard.book.size() for shard in self.shards.values())

    @property
    def sampled_share(self) -> float:
        """The share of ids whose cases are kept: 1 until `max_open` is passed."""
        shards = self.shards
        return sum(shard.sample.share for shard in shards.values()) / len(shards) if shards else 1.0

    def process(self, batch: Batch, now: float | None = None) -> tuple[Commit, Results]:
        """`now` is monotonic wall time in seconds. Without it, time stands still on idle shards."""
        with self.lock:
            if self._just_restored:
                stored_model.check_restored(self.learner, self.shards.values(), self._config)
                self._just_restored = False
            self._scorer.process(batch.records, self.shards)
            if now is not None:
                self._idle.tick(batch, self.shards, self._scorer, now)
            commit, results = self._take()
            if now is not None and self._weights is not None:
                commit.weights = self._weights.updates(self.learner, now)
        return commit, results

    def finish(self) -> tuple[Commit, Results]:
        """The input has ended. Unless a later run can go on from it, waiting labels have waited in vain."""
        if not self._stored:
            for shard in self.shards.values():
                self._scorer.finish(shard)
        return self._take()

    def preview(self, event: dict[str, Any]) -> dict[str, Any]:
        """The event's score, with nothing learned and no case opened. Raises Rejected."""
        with self.lock:
            answer: dict[str, Any] = msgspec.to_builtins(self._scorer.preview(event))
        return answer

    def reset(self, shards: Sequence[int], shard_count: int) -> None:
        labels = self._config.labels
        self.shards = {number: Shard(number, shard_count, labels, self._stored) for number in shards}
        self._idle = IdleShards()
        self._just_restored = True
        # Every worker has all the weights, so one publishes them.
        publishes = self._config.output.weights_topic and 0 in shards
        self._weights = WeightsFeed(self._config.output.weights_interval) if publishes else None

    def load_model(self, snapshot: bytes | None) -> None:
        if snapshot is not None:
            learner = stored_model.load_model(snapshot, self._config if self._check_fit else None)
        elif self._check_fit:
            learner = stored_model.starting_model(self._config)
        else:
            learner = Learner(self._config.model)
        with self.lock:
            self._judge.learner = learner

    def learn(self, lessons: bytes) -> None:
        unsealed = journal.unseal_lessons(lessons)
        with self.lock:
            learn = self.learner.learn
            for features, label, memo in unsealed:
                learn(features, label, 1.0, memo)

    def load_cases(self, shard: int, entry: bytes) -> None:
        journal.load_shard(self.shards[shard], entry)

    def dump_model(self) -> bytes:
        with self.lock:
            return stored_model.dump_model(self.learner, self._config)

    def dump_cases(self, shard: int) -> Iterator[bytes]:
        return journal.dump_shard(self.shards[shard])

    def event_time(self, record: Record) -> float | None:
        return self._times.read(record)

    def _take(self) -> tuple[Commit, Results]:
        results, self._judge.results = self._judge.results, Results()
        commit = Commit(scores=results.published, rejects=results.rejected)
        if results.lessons:
            commit.lessons.append(journal.seal_lessons(results.lessons, results.labels))
        for number, shard in self.shards.items():
            if (changes := journal.take_changes(shard)) is not None:
                commit.case_changes.append((number, changes))
            shard.touched = False
        return commit, results
