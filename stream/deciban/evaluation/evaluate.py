"""One evaluation, from the file to its figures."""

import contextlib
import logging
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tqdm import tqdm

from deciban.config.schema import Config, Labels
from deciban.errors import DecibanError
from deciban.evaluation import omissions
from deciban.evaluation.impressions import first_impressions
from deciban.evaluation.late import LateLabels
from deciban.evaluation.opening import field_names, has_field, missing_column, read_opening
from deciban.evaluation.plan import Plan
from deciban.evaluation.replay import Replay
from deciban.model.learner import Learner
from deciban.monitor.exact import ExactMonitor, Metrics
from deciban_connectors.contract import Record
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.source import Source

log = logging.getLogger(__name__)


class Evaluation(NamedTuple):
    events: int  # scored
    metrics: Metrics
    not_counted: dict[str, int]  # by cause
    warnings: list[str]
    monitor: ExactMonitor
    learner: Learner


def evaluate(path: str, plan: Plan) -> Evaluation:
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(contextlib.closing(open_source(path, plan.layout())))
        plan.check_columns(source)
        source.prepare(lambda: False)
        rows, batches = read_opening(source)
        config = plan.complete(source, rows)
        warnings = _warn(source.warnings) + _warn(
            first_impressions(source, rows, config.fields, plan.label_time)
        )
        replay, late = Replay(config), None
        if plan.label_time is not None:
            late = stack.enter_context(contextlib.closing(LateLabels(config.fields, plan.label_time)))
        for records in _with_progress(batches, source):
            replay.feed(late.split(records) if late else records)
        replay.feed(late.release() if late else ())
        replay.finish()
    not_counted = replay.not_counted()
    if late:
        not_counted = late.not_counted(not_counted, config.labels.on_expiry == "negative")
    counts = replay.monitor.view().counts
    noun = "line" if source.columns is None else "row"
    omitted = list(omissions.explain(not_counted, replay.first_rejects, noun))
    if not counts.get("labels"):
        raise _nothing_learned(source, rows, config, omitted)
    metrics = replay.monitor.metrics()
    warnings += _warn(omitted) + _warn(_doubts(metrics, counts, late, plan))
    return Evaluation(counts["scores"], metrics, not_counted, warnings, replay.monitor, replay.engine.learner)


def _with_progress(batches: Iterator[list[Record]], source: Source) -> Iterator[list[Record]]:
    read, seen = source.position.lines, 0
    with tqdm(unit=" records", unit_scale=True, leave=False, disable=None) as bar:
        for records in batches:
            yield records
            seen += len(records)
            if share := source.progress():
                bar.total = math.ceil(max(read, seen) / share)
            bar.update(len(records))


def _doubts(metrics: Metrics, counts: dict[str, int], late: LateLabels | None, plan: Plan) -> Iterator[str]:
    if metrics.positives in (0, metrics.labels):
        yield f"every label is a {'yes' if metrics.positives else 'no'}: check --label and --positive"
    if late is None:
        return
    if merged := counts["revisions"]:
        yield f"{merged:,} records were merged into an open case with the same id: {omissions.NEW_ID}"
    if unsorted := late.counts["out_of_order"]:
        yield f"{unsorted:,} records are earlier than the one before: --label-time needs them sorted by time"
    if early := late.counts["label_before_event"]:
        yield f"{early:,} labels are dated before their event, and were learned right after it"
    if not plan.keep_window and late.longest_delay > Labels().window:
        days = math.ceil(late.longest_delay / 86400)
        yield f"labels came up to {days:,} days late: give the daemon a labels.window of {days}d or more"


def _nothing_learned(
    source: Source, rows: list[dict[str, Any]], config: Config, omitted: list[str]
) -> DecibanError:
    if rows and source.columns is None and not has_field(rows, config.fields.label):
        return missing_column(source, config.fields.label, "--label", field_names(rows))
    cause = omitted[0].removeprefix(omissions.NOT_COUNTED) if omitted else "it has no records"
    return DecibanError(f"{source.name} has no labelled event to evaluate: {cause}")


def _warn(warnings: Iterable[str]) -> list[str]:
    listed = list(warnings)
    for warning in listed:
        log.warning("%s", warning)
    return listed
