"""Revising the past: open cases that share an entity with a new yes are scored again."""

import math
from collections.abc import Callable, Iterable
from functools import partial

from deciban.config.rules import MAX_ENTITY_FIELDS
from deciban.model.bounds import probability
from deciban.model.row import Row
from deciban.scoring.kept_scores import as_case, mark_revision, others_with
from deciban.scoring.publisher import Publisher, copied_fields
from deciban.scoring.results import Results
from deciban.scoring.runner import ModelRunner
from deciban.scoring.shared_histories import SharedHistories
from deciban.scoring.state.partition import Partition

# For a yes and one of its entities, on each worker: the newest, which can still be stopped.
MOST_RESCORED = 250
# A move matters if it changes the decision, or if it is large both as a ratio and as a difference.
LEAST_ODDS_RATIO = 2.0
LEAST_DIFFERENCE = 0.01


def rescore(
    partitions: list[Partition],
    histories: SharedHistories,
    runner: ModelRunner,
    publisher: Publisher,
    results: Results,
    stops: bool,
) -> None:
    """Act on the next yeses that the histories have taken: on as many entities as one event can have."""
    entities = histories.take_flagged(MAX_ENTITY_FIELDS)
    for partition in partitions:
        for case_id in _sharing(partition, entities, len(partitions)):
            case = partition.cases.case(case_id)
            prediction = runner.predict(inputs := Row(histories.refreshed(case)))
            before = (case.details.rescored or (0, case.log_odds))[1]
            decide = partial(
                publisher.decisions.of, value=case.details.value, case_id=case_id, recent=partition.recent
            )
            if _matters(before, prediction.log_odds, decide):
                time, copied = case.details.written_time, copied_fields(case.details)
                score = publisher.new_score(
                    case_id, time, prediction, copied, case.details.value, partition.recent
                )
                mark_revision(score, case)
                case.details.others = others_with(case, as_case(score, b"", inputs, case.start, None))
                case.details.rescored = score.revision, score.log_odds
                if stops:
                    publisher.decisions.note(case, score)
                partition.cases.update(case_id, case)
                results.rescores += 1
                publisher.publish(results, partition.number, case_id.encode(), score, case.details.headers)


def _sharing(partition: Partition, entities: Iterable[int], partition_count: int) -> list[str]:
    """The newest open cases of each of these entities, in the order of their deadlines."""
    ids: set[str] = set()
    for key in entities:
        if partition.table.by_entity is not None:
            ids.update(partition.table.by_entity.newest(key, math.ceil(MOST_RESCORED / partition_count)))
    return sorted(ids, key=partition.cases.timer)


def _matters(before: float, after: float, decide: Callable[[float], object]) -> bool:
    was, now = probability(before), probability(after)
    large = abs(after - before) >= math.log(LEAST_ODDS_RATIO) and abs(now - was) >= LEAST_DIFFERENCE
    return large or decide(was) != decide(now)
