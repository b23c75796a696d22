"""A batch of records, one after another: each goes to its case, and then its time passes."""

import math
from collections.abc import Callable

from deciban.config.schema import Config
from deciban.events.event import NEVER, Event, EventReader
from deciban.events.rejects import Rejected, Rejecter
from deciban.scoring import fates
from deciban.scoring.cases import Cases
from deciban.scoring.fates import Fate
from deciban.scoring.policy import LabelPolicy
from deciban.scoring.publisher import Publisher
from deciban.scoring.records import Score
from deciban.scoring.rescoring import rescore
from deciban.scoring.results import Results
from deciban.scoring.resume import Resume
from deciban.scoring.runner import ModelRunner
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.room import Room
from deciban.scoring.state.watermark import Watermark
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Record


class Rules:
    """What the config says of scoring, made once."""

    def __init__(
        self,
        config: Config,
        source_name: Callable[[str], str],
        resume: Resume | None,
    ) -> None:
        self.config = config
        self.reader = EventReader(config)
        self.rejecter = Rejecter(self.reader.privacy is not None, source_name)
        self.policy = LabelPolicy(config.labels)
        self.publisher = Publisher(config)
        self.resume = resume


class BatchScorer:
    """Made for one batch, by one who holds the state's lock."""

    def __init__(self, rules: Rules, state: State, results: Results, stops: bool) -> None:
        self.results = results
        self._rules, self._stops = rules, stops
        self._resume = rules.resume
        self._give_way = state.lock.give_way
        self._histories = histories = state.histories if rules.config.fields.entities else None
        self._partitions = state.partitions
        self._runner = runner = ModelRunner(state.learner, results, state.stored)
        self._cases = Cases(
            rules.reader, rules.rejecter, rules.policy, rules.publisher, runner, histories, results, stops
        )

    def process(self, records: list[Record]) -> None:
        """Between records the model is whole, and other threads may read it."""
        results = self.results
        results.events += len(records)
        for record in records:
            partition, event, turn = self._partitions[record.partition], record.decoded, len(results.fates)
            partition.touched, reject = True, None
            try:
                what = self._take(partition, record, event)
            except Rejected as error:
                rejecter = self._rules.rejecter
                what, reject = fates.REJECTED, rejecter.reject(record, event.fields, error)
                results.reject(record.partition, rejecter.key(record), reject, event.headers)
            else:
                partition.count_record()
                if partition.room.load() > 1.0:
                    self._evict(partition.room)
                self._cases.teacher.end_due(partition)
                if self._histories is not None:
                    self._rescore()
            if results.traces:
                results.fates.insert(turn, Fate(what, event.id, reject, record, *results.scored or ()))
                results.scored = None
            else:
                record.decoded = None  # freed now, its memory is used again while still in the cache
            self._give_way()

    def catch_up(self) -> None:
        """No record is left to read, so nothing that other workers know is this one's future."""
        if self._histories is not None:
            self._histories.catch_up(math.inf)
            self._rescore()

    def wait(self, partition: Partition, seconds: float, until: float) -> None:
        """Let time pass on a partition that has no records, and at least up to the time `until`."""
        # The first step sets a watermark for which too few records came.
        for step, least in (0.0, NEVER), (seconds, until):
            before = partition.watermark.now
            partition.watermark.wait(step, least)
            partition.follow_watermark(before)
        partition.endings = 0
        self._end_batch_of_labels(partition)
        self._cases.teacher.end_due(partition)

    def finish(self) -> None:
        """No record will ever follow: end all that is due, and the cases that need wait no longer."""
        for partition in self._partitions.values():
            self._end_batch_of_labels(partition)
            self._cases.teacher.end_due(partition)
            while partition.endings:
                partition.endings = 0
                self._cases.teacher.end_due(partition)
            self._cases.teacher.end_all(partition)

    def preview(self, event: Event) -> Score:
        """An event's score, with nothing changed. Its time is taken as the furthest partition would."""
        if event.error is not None:
            raise event.error
        features = self._rules.reader.features(event, True) or {}
        if self._histories is not None:
            marks = [partition.watermark for partition in self._partitions.values()]
            now = max(marks, key=_now).corrected(event.start) if marks else event.start
            features = self._histories.read(features, now).inputs
        prediction = self._runner.predict(features)
        return self._rules.publisher.new_score(event.id, event.written_time, prediction, event.copied)

    def _take(self, partition: Partition, record: Record, event: Event) -> str:
        if event.error is not None:
            raise event.error
        results, watermark, resume = self.results, partition.watermark, self._resume
        if resume is None:
            fate = self._cases.take(partition, record, event, None)
        elif resume.passes_over(event, None if watermark.is_wild(event.start) else record.time):
            results.passed_over += 1
            fate = fates.PASSED_OVER
            if event.start < resume.start:
                return fate
        else:
            resume.prepare(partition)
            fate = self._cases.take(partition, record, event, resume.counted(event, watermark.now))
        time = self._cases.witnessed(event, fate)
        before, claimed = watermark.now, event.time if time == NEVER else time
        wild = claimed != NEVER and watermark.is_wild(claimed)
        if wild:
            results.wild_times += 1
            results.wild_time = claimed, before
        if time != NEVER:
            watermark.observe(time, record.arrival)
            partition.follow_watermark(before)
            if wild and watermark.now != before:
                results.time_jumps += 1
                results.jumps.append((partition.number, before, watermark.now))
        return fate

    def _end_batch_of_labels(self, partition: Partition) -> None:
        deliveries = partition.turns.deliveries
        partition.touched = partition.touched or deliveries.crowd > 0.0 or deliveries.has_news
        deliveries.note_event(NEVER, partition.turns.clock(NEVER))

    def _rescore(self) -> None:
        histories = self._histories
        if histories is not None and histories.has_flagged():
            rescore(
                list(self._partitions.values()),
                histories,
                self._runner,
                self._rules.publisher,
                self.results,
                self._stops,
            )

    def _evict(self, room: Room) -> None:
        partitions = list(self._partitions.values())
        while room.load() > 1.0:
            highest = max([partition.sample.threshold for partition in partitions])
            for partition in partitions:
                if partition.sample.shrink_below(highest):
                    evicted = partition.evict_unsampled()
                    partition.touched = True
                    self.results.evicted_cases += len(evicted)
                    for case_id, entry in evicted.items():
                        self.results.unsampled_yeses += entry.label is True
                        self.results.note_ending(fates.UNSAMPLED, case_id)


def _now(watermark: Watermark) -> float:
    return watermark.now
