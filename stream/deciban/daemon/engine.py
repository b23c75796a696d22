"""A scorer as the connectors' application: its stores, its commits, and the wall clock's part."""

import math
import time
from collections.abc import Callable, Iterable, Sequence

import msgspec

from deciban.config.schema import Config
from deciban.daemon import initial_model
from deciban.daemon.idle import IdlePartitions
from deciban.daemon.inbox import Outcome, Post
from deciban.daemon.lockstep import Lockstep
from deciban.daemon.patience import Patience
from deciban.daemon.weights import WeightsFeed
from deciban.events.decode import Decoder
from deciban.model import snapshot
from deciban.names import FORWARDED, HISTORIES, MODEL, POSTED, REJECTS, SCORES, WEIGHTS
from deciban.scoring.forwarding import Owner
from deciban.scoring.posts import Posts
from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban.scoring.state.store import CasesStore
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Batch, Commit, Record, SharedStore


class Engine:
    """With `check_fit` off, stored state is taken whatever the config says, to be looked at."""

    def __init__(
        self, config: Config, source_name: Callable[[str], str] = lambda _: "input", *, check_fit: bool = True
    ) -> None:
        state = State(config, stored=bool(config.input.topic or config.state.dir), check_fit=check_fit)
        self.scorer = Scorer.around(
            state,
            lambda name: name if name == POSTED else source_name(name),
            initial_model.resume(config) if check_fit else None,
        )
        self.shared: dict[str, SharedStore] = {
            MODEL: state.model,
            HISTORIES: state.histories,
            FORWARDED: state.forwarded,
        }
        self.address: tuple[str, bytes] | None = None  # where other workers reach this one, and its secret
        self._state = state
        self._config = config
        self._initial_model = config.state.initial_model if check_fit else None
        self._decoder = Decoder(config.input.schema_registry, config.fields, config.input)
        self._prepared: dict[int, CasesStore] = {}
        self._snapshot_due = False
        self._idle = IdlePartitions()
        self._lockstep = Lockstep()
        self._weights: WeightsFeed | None = None
        self._patience = Patience(state)

    def process(
        self,
        batch: Batch,
        now: float | None = None,
        posts: Iterable[Post] = (),
        is_wanted: Callable[[], bool] | None = None,
    ) -> tuple[Commit, Results]:
        """`now` is monotonic wall time in seconds. Without it, time stands still on idle partitions.

        The `posts` follow the batch, which ends early once the model `is_wanted` for them.
        """
        state, results = self._state, Results(publishes=True)
        deadline = time.monotonic() + batch.seconds

        def is_overdue() -> bool:
            return time.monotonic() > deadline or (is_wanted is not None and is_wanted())

        with self.scorer.batch(results) as scoring:
            scoring.claim_forwarded(is_overdue)
            if now is not None:
                scoring.expire_until(self._patience.heard_until(now))
            left = scoring.process(batch.records, is_overdue if deadline < math.inf or is_wanted else None)
            if left:
                batch = Batch(batch.records[:-left], alone=batch.alone)
            if all(number in batch.caught_up for number in state.partitions):
                scoring.catch_up(is_overdue)
            for post in posts:
                post.outcome = _outcome(post, self.scorer.posts(scoring), batch.caught_up)
            if now is not None:
                self._idle.tick(batch, state.partitions, scoring, now)
                self._patience.note(batch, now)
        results.evicted_entities, results.evicted_details = state.histories.histories.take_evictions()
        reached = self._lockstep.report(batch, state.partitions) if state.config.fields.entities else {}
        commit = self._commit(results, reached)
        commit.left = left
        if now is not None and self._weights is not None:
            updates = self._weights.updates(state.learner, now)
            commit.outputs[WEIGHTS] = [(0, key, value, None) for key, value in updates]
        return commit, results

    def until(self, now: float) -> float:
        """The latest event time to read next, so as not to run ahead of the other workers' histories."""
        if not self._state.config.fields.entities:
            return math.inf
        self._lockstep.hear(self._state.histories.take_reports(), now)
        return self._lockstep.until(self._state.partitions, now)

    def finish(self) -> tuple[Commit, Results]:
        """The input has ended. Unless a later run can go on from it, nothing is left to wait for."""
        results = Results(publishes=True)
        if not self._state.stored:
            with self.scorer.batch(results) as scoring:
                scoring.finish()
        return self._commit(results, {}), results

    def start(self) -> None:
        state, kafka = self._state, self._config.kafka
        state.start(initial_model.read(self._initial_model, self._config))
        if self._initial_model:  # not at random, since a file's runs repeat exactly
            state.model.branch(snapshot.dump(state.learner) + (kafka.group if kafka else "").encode())

    def prepare(self, partition: int, partition_count: int) -> CasesStore:
        self._prepared[partition] = prepared = self._state.prepare(partition, partition_count)
        return prepared

    def warm_up(self, partition: int, pace: Callable[[], None]) -> None:
        pace()
        self._prepared[partition].open()

    def assign(self, partition: int, partition_count: int) -> None:
        if partition not in self._prepared:
            self.prepare(partition, partition_count)
        self._snapshot_due |= self._state.assign(self._prepared.pop(partition), partition_count)
        source = self._config.input
        if source.topic and (source.labels_topic or partition_count > 1):  # else there is only one order
            self._patience.assign(partition)
        if self.address:
            self._state.forwarded.announce(partition, Owner(*self.address, partition_count))
        self._note_rebalance()
        output = self._config.output
        if partition == 0 and output.weights_topic:  # all have the weights, so one publishes
            self._weights = WeightsFeed(output.weights_interval)

    def revoke(self, partition: int) -> None:
        self._state.revoke(partition)
        self._patience.revoke(partition)
        self._note_rebalance()
        if partition == 0:
            self._weights = None

    def decode(self, records: list[Record]) -> None:
        self.scorer.read(records, self._decoder)
        self._patience.hear(records)

    def _note_rebalance(self) -> None:
        self._idle = IdlePartitions()
        self._lockstep.expect(self._state.partition_count, time.monotonic())

    def _commit(self, results: Results, reached: dict[int, float]) -> Commit:
        commit = Commit(changes=list(self._state.take_changes(results, reached)))
        commit.snapshot, self._snapshot_due = self._snapshot_due, False
        commit.erases = commit.snapshot and bool(self._state.config.fields.ignore)
        commit.outputs[SCORES] = results.outputs
        commit.outputs[REJECTS] = [
            (partition, key, msgspec.json.encode(reject), headers)
            for partition, key, reject, headers in results.rejected
        ]
        return commit


def _outcome(post: Post, posts: Posts, caught_up: Sequence[int]) -> Outcome:
    if not posts.are_at_home(post.records):
        return None
    if post.checks and (refusal := posts.refusal(post.records)) is not None:
        return refusal
    return [posts.take(record, record.partition in caught_up) for record in post.records if post.takes]
