"""A batch of records, one after another: each goes to its case, and then its time passes."""

import math
from collections.abc import Callable

from deciban.config.schema import Config
from deciban.events.decode import Decoder
from deciban.events.event import NEVER, Event, EventReader
from deciban.events.rejects import Rejected, Rejecter
from deciban.scoring import fates, receipts
from deciban.scoring.cases import Cases
from deciban.scoring.fates import Fate
from deciban.scoring.forwarder import Forwarder
from deciban.scoring.known_fields import KnownFields
from deciban.scoring.policy import LabelPolicy
from deciban.scoring.publisher import Publisher
from deciban.scoring.records import Notice, Score
from deciban.scoring.rescoring import rescore
from deciban.scoring.results import Results
from deciban.scoring.resume import Counted, Resume
from deciban.scoring.runner import ModelRunner
from deciban.scoring.state.case import Case
from deciban.scoring.state.partition import ENDINGS_AT_ONCE, Partition
from deciban.scoring.state.watermark import Watermark
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Headers, Record

_CLOCK_SKEW = 300.0  # seconds by which a caller's clock may be ahead
_ANSWERED = fates.SCORED, fates.REVISED  # a topic's record with these fates may be posted too


class Rules:
    """What the config says of scoring, made once."""

    def __init__(
        self,
        config: Config,
        model_id: str,
        source_name: Callable[[str], str],
        resume: Resume | None,
    ) -> None:
        self.config = config
        self.reader = EventReader(config)
        self.rejecter = Rejecter(bool(config.fields.private), source_name)
        self.policy = LabelPolicy(config.labels)
        self.publisher = Publisher(config, model_id)
        self.known = KnownFields(config)
        self.resume = resume


class BatchScorer:
    """Made for one batch, by one who holds the state's lock."""

    def __init__(self, rules: Rules, state: State, results: Results, stops: bool) -> None:
        self.results = results
        self._rules, self._stops = rules, stops
        self._resume = rules.resume
        self._give_way = state.lock.give_way
        self._histories = histories = state.histories if rules.config.fields.entities else None
        self._rescores = histories is not None and bool(rules.config.output.rescore)
        self._state, self._partitions = state, state.partitions
        self._takes_posts = rules.config.input.http
        self.runner = runner = ModelRunner(state.learner, results, state.stored)
        self.cases = Cases(
            rules.reader,
            rules.known,
            rules.rejecter,
            rules.policy,
            rules.publisher,
            runner,
            histories,
            state,
            results,
            stops,
        )
        has_one = state.partition_count == len(state.partitions) == 1
        self._forwarder = None if has_one else Forwarder(state, rules.rejecter, results)

    def expire_until(self, time: float) -> None:
        """All labels up to this time have come, so cases need not wait for their partition to settle."""
        self.cases.teacher.heard_until = time

    def process(self, records: list[Record], is_overdue: Callable[[], bool] | None = None) -> int:
        """Returns how many were not reached in time. Between records other threads may read the model."""
        left = len(records)
        for record in records:
            left -= 1
            self.results.events += 1
            partition, event = self._partitions[record.partition], record.decoded
            if self._takes_posts and self._must_go_home(partition, event):
                assert self._forwarder is not None
                if (home := self._forwarder.bring_home(record, event)) is None:
                    continue
                partition = home
            self._step(partition, record, event, True)
            if is_overdue is not None and is_overdue():
                break
        return left

    def post(self, partition: Partition, record: Record, moves_time: bool) -> None:
        """Its answer is left in the results. Beside a backlog, its time must not end that backlog's cases."""
        watermark, start = partition.watermark, record.decoded.start
        if not moves_time and start <= (record.arrival or NEVER) + _CLOCK_SKEW:
            watermark.posted = max(watermark.posted, start)
        self._step(partition, record, record.decoded, moves_time)

    def claim_forwarded(self, is_overdue: Callable[[], bool]) -> None:
        """Take the records that other workers have forwarded, where their case is here."""
        forwarder = self._forwarder
        while forwarder is not None and not is_overdue() and forwarder.take_news(self._claim, self._arrive):
            self._give_way()

    def catch_up(self, is_overdue: Callable[[], bool]) -> None:
        """No record is left to read, so nothing that other workers know is this one's future."""
        if self._histories is not None:
            self._histories.catch_up(math.inf)
            self._rescore()
            while self._histories.has_flagged() and not is_overdue():
                self._rescore()
                self._give_way()

    def wait(self, partition: Partition, seconds: float, until: float) -> None:
        """Let time pass on a partition that has no records, and at least up to the time `until`."""
        # The first step sets a watermark for which too few records came.
        for step, least in (0.0, NEVER), (seconds, until):
            before = partition.watermark.now
            partition.watermark.wait(step, least)
            partition.follow_watermark(before)
        partition.endings = 0
        self._end_batch_of_labels(partition)
        self.cases.teacher.end_due(partition)
        if partition.watermark.is_set():
            partition.closed.expire(partition.watermark, partition.settled_time(), partition.burst)

    def finish(self) -> None:
        """No record will ever follow: end all that is due, and the cases that need wait no longer."""
        for partition in self._partitions.values():
            self._end_batch_of_labels(partition)
            self.cases.teacher.end_due(partition)
            while partition.endings:
                partition.endings = 0
                self.cases.teacher.end_due(partition)
                partition.table.rows.relieve()
            self.cases.teacher.end_all(partition)

    def preview(self, event: Event) -> Score:
        """An event's score, with nothing changed. Its time is taken as the furthest partition would."""
        if event.error is not None:
            raise event.error
        features = self.cases.features(event, True) or {}
        self._rules.known.check(features, self.runner.learner, True)
        holder = None if event.id is None else self._state.holder(event.id)
        if self._histories is not None:
            marks = [partition.watermark for partition in self._partitions.values()]
            now = max(marks, key=_now).corrected(event.start) if marks else event.start
            case = holder and holder.entry(event.id or "")
            features = self._histories.preview(features, now, case if isinstance(case, Case) else None)
        prediction, recent = self.runner.predict(features), holder.recent if holder else self._state.recent
        return self._rules.publisher.new_score(
            event.id, event.written_time, prediction, event.copied, event.value, recent
        )

    def _must_go_home(self, partition: Partition, event: Event) -> bool:
        """A label alone finds its case by being forwarded, and an unusable record is rejected where it is."""
        if self._forwarder is None or event.id is None or event.error is not None:
            return False
        try:
            return not self.cases.is_label(partition, event)
        except Rejected:
            return False

    def _is_retry(self, partition: Partition, event: Event) -> bool:
        """Of a record that was read: a post's retry is answered before it comes here."""
        if event.label is not None:  # an event has come to its own partition already
            partition = self._state.holder(event.id or "") or partition
        return receipts.find(partition, event) is not None

    def _arrive(self, case_id: str, record: Record, headers: Headers | None) -> None:
        """An event that another worker has read."""
        self._rules.reader.read_all([record], Decoder(None, self._rules.config.fields).decode([record]))
        record.decoded.id, record.decoded.headers, record.decoded.was_event = case_id, headers, True
        if self._rules.config.fields.private:  # its reject could not be checked for their plain values
            record.value = None
        self._step(self._partitions[record.partition], record, record.decoded, True)

    def _step(self, partition: Partition, record: Record, event: Event, moves_time: bool) -> None:
        """Every record comes here, whether it was read, posted or forwarded."""
        results, turn = self.results, len(self.results.fates)
        partition.touched, reject, results.answer = True, None, None
        if event.id is not None and _is_misplaced(event, partition.watermark):
            results.misplaced.append(event.id)
        try:
            what = self._take(partition, record, event, moves_time)
        except Rejected as error:
            if error.cause == "late_label" and event.id is not None:
                results.missed.append(event.id)
            rejecter = self._rules.rejecter
            what, reject = fates.REJECTED, rejecter.reject(record, event.fields, event.secrets, error)
            results.reject(record.partition, rejecter.key(record), reject, event.headers)
            results.answer = Notice("rejected", event.id or "", reject.cause, reject.message)
        else:
            partition.count_record()
            if partition.table.room.load() > 1.0:
                self._evict(partition)
            self.cases.teacher.end_due(partition)
            if self._rescores:
                self._rescore()
        if results.traces:
            results.fates.insert(turn, Fate(what, event.id, reject, record, *results.scored or ()))
            results.scored = None
        else:
            record.decoded = None  # freed now, its memory is used again while still in the cache
        self._give_way()

    def _take(self, partition: Partition, record: Record, event: Event, moves_time: bool) -> str:
        if event.error is not None:
            raise event.error
        results, watermark, resume = self.results, partition.watermark, self._resume
        if event.digest is not None and not event.is_posted and self._is_retry(partition, event):
            results.retries += 1
            return fates.RESENT
        if resume is None:
            fate = self._join(partition, record, event, None)
        elif resume.passes_over(event, watermark):
            results.passed_over += 1
            fate = fates.PASSED_OVER
            if event.start < resume.start:
                return fate
        else:
            resume.prepare(partition)
            fate = self._join(partition, record, event, resume.counted(event, watermark.now))
        if event.digest is not None and results.answer is not None and (event.is_posted or fate in _ANSWERED):
            receipts.keep(partition, event, results.answer)
        time = self.cases.witnessed(event, fate) if moves_time else NEVER
        before, claimed = watermark.now, event.time if time == NEVER else time
        wild = claimed != NEVER and watermark.is_wild(claimed)
        if wild:
            results.wild_times += 1
            results.wild_time = claimed, before
        # A label that is delivered late says nothing of the present.
        if time != NEVER and (event.label is None or fate == fates.SCORED or not (wild and time < before)):
            watermark.observe(time, record.arrival)
            partition.follow_watermark(before)
            if wild and watermark.now != before:
                results.time_jumps += 1
                results.jumps.append((partition.number, before, watermark.now))
        return fate

    def _join(self, partition: Partition, record: Record, event: Event, counted: Counted | None) -> str:
        """Bring a record to its case, on whichever partition that is."""
        forwarder, case_id = self._forwarder, event.id
        if forwarder is None or case_id is None:
            return self.cases.take(partition, record, event, counted)
        if event.label is not None and not partition.knows(case_id) and self.cases.is_label(partition, event):
            partition = self._state.holder(case_id) or partition
            partition.touched = True
        fate = self.cases.take(partition, record, event, counted)
        if fate in (fates.EARLY, fates.REPEATED_EARLY):
            forwarder.forward(partition, record, event)
        elif fate == fates.SCORED:
            forwarder.claim(partition, case_id, self._claim, is_new=True)
        return fate

    def _claim(self, partition: Partition, record: Record, event: Event) -> None:
        resume = self._resume
        counted = None if resume is None else resume.counted(event, partition.watermark.now)
        self.cases.take(partition, record, event, counted)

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
                self.runner,
                self._rules.publisher,
                self.results,
                self._stops,
            )

    def _evict(self, current: Partition) -> None:
        """Under a cap that was lowered, that takes many records."""
        partitions, room = list(self._partitions.values()), current.table.room
        while room.load() > 1.0 and current.endings < ENDINGS_AT_ONCE:
            highest = max([partition.sample.threshold for partition in partitions])
            for partition in partitions:
                if partition.sample.shrink_below(highest, room.entries):
                    partition.touched = True
                    for case_id, entry in partition.evict_unsampled():
                        if self._forwarder is not None:
                            self._forwarder.withdraw(partition, case_id)
                        current.endings += 1
                        self.results.evicted_cases += 1
                        self.results.unsampled_yeses += entry.label is True
                        self.results.note_ending(fates.UNSAMPLED, case_id)


def _is_misplaced(event: Event, watermark: Watermark) -> bool:
    return event.from_labels if event.start == NEVER else event.start < watermark.now - watermark.window


def _now(watermark: Watermark) -> float:
    return watermark.now
