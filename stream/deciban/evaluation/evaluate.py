"""One evaluation, from the file to its figures."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from msgspec.structs import replace

from deciban.config.schema import Config, Output
from deciban.detection import roles
from deciban.detection.labels_file import open_labels
from deciban.detection.proposal import Proposal
from deciban.detection.source import Opener, missing_field, read_sample
from deciban.errors import DecibanError
from deciban.evaluation import advice, columns
from deciban.evaluation.figures import Figures, measure
from deciban.evaluation.ledger import Ledger
from deciban.evaluation.left_out import MATURING, NOT_COUNTED, LateYeses, LeftOut, Omission, by_cause
from deciban.evaluation.periods import fall
from deciban.evaluation.plan import Plan
from deciban.evaluation.progress import with_progress
from deciban.evaluation.rows import Rows
from deciban.evaluation.saved_model import SavedModel
from deciban.evaluation.timeline import Timeline
from deciban.events.gate import Gate
from deciban.events.sample import Sample
from deciban.garbage import rare_collections
from deciban.model_file import ModelFile
from deciban.monitor.decisions import DecisionTally
from deciban.monitor.exact import Recorder
from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban_connectors.disk import scratch
from deciban_connectors.files.source import Reading

log = logging.getLogger(__name__)

_SAMPLE_CELLS = 500_000


class Evaluation(NamedTuple):
    config: Config  # without its private key
    scorer: Scorer
    counts: dict[str, int]
    figures: Figures
    decisions: DecisionTally
    verdict: str | None  # said when the base rate is not beaten
    warnings: list[str]
    notes: list[str]  # what the figures rest on
    at_once: bool  # whether most labels were learned as soon as their event was scored
    join: dict[str, Any] | None  # with a file of labels: the columns, and how many matched
    not_counted: dict[str, int]  # by cause
    omissions: list[Omission]
    late_yeses: LateYeses | None
    reading: Reading  # how each column was read, and what the reader left out
    roles: dict[str, str]  # of each column
    parts: list[str]  # its files, if it has several
    noun: str  # a record's name in this file
    proposal: Proposal | None  # of `init`, if there was no config
    saved: ModelFile | None  # if the plan saves

    @property
    def maturing(self) -> int:
        """Cases that were too young at the end to be judged fairly."""
        return sum(self.not_counted.get(cause, 0) for cause in MATURING)

    @property
    def replay_from(self) -> float | None:
        return self.saved.replay.start if self.saved and self.saved.replay else None


def evaluate(opener: Opener, plan: Plan, rows: Rows | None = None) -> Evaluation:
    """Each row's score is left in `rows`."""
    try:
        with rare_collections(), ExitStack() as stack:
            return _evaluate(opener, plan, rows, stack)
    except sqlite3.OperationalError as error:
        raise DecibanError(
            f"cannot sort the rows in {scratch.folder()} ({error}): make room, or set TMPDIR"
        ) from None


def _evaluate(opener: Opener, plan: Plan, rows: Rows | None, stack: ExitStack) -> Evaluation:
    # 1. From the start of the file, how to read it.
    source = stack.enter_context(closing(opener(plan.layout())))
    written, records = read_sample(source, _SAMPLE_CELLS)
    plan, file = plan.for_sample(written), None
    if plan.labels_file:
        file = open_labels(plan.labels_file, plan.config, plan.label, plan.label_time, stack)
    outcomes, proposal, in_rows, no_is_silent, assumed = plan.settle(written, file)
    keys, config = outcomes.keys, outcomes.keys.config
    fields, noun = config.fields, "row" if written.header else "line"
    sample = written.past(Gate(config)) if fields.private or fields.missing else written  # fit to be shown
    reading = Reading(columns.readings(sample, source.reading.columns, fields), source.reading.left_out)
    columns.log_keys(sample, fields)
    # The table's reader did not know how these would be read.
    settled = tuple(f"column {name!r} " for name in (*fields.numbers, *fields.time_formats))
    doubts = [warning for warning in source.warnings if not warning.startswith(settled)]
    warnings = _warn([*doubts, *assumed, *advice.about_sample(written, sample, outcomes)])

    # 2. All of it, in order of time.
    left_out = LeftOut(config, [source.parts, file.parts] if file else [source.parts])
    database = stack.enter_context(closing(scratch.database()[0]))
    timeline = Timeline(keys, database, left_out.add, in_rows=in_rows, no_is_silent=no_is_silent)
    if file:
        timeline.add_labels(file.records)
    batches = with_progress(records, "reading", lambda seen: (it := source.progress()) and seen / it)
    timeline.add_events(map(rows.count, batches) if rows else batches)

    # 3. Through a scorer. Reasons and revisions change no figure.
    quiet = Output(reasons=0, copy=config.output.copy, decisions=config.output.decisions)
    used = config if rows else replace(config, output=quiet)
    # Where each row brings its label there is no silence, so no window to wait out before it is judged.
    labels = replace(config.labels, on_expiry="drop") if timeline.has_every_label else config.labels
    scorer = Scorer(replace(used, labels=labels))
    recorder, ledger, saved = Recorder(), Ledger(config, plan.against), SavedModel(scorer, config)
    counts, decisions = Counter[str](), DecisionTally(config.output.decisions)
    for results in _replay(scorer, timeline, saved if plan.saves else None):
        counts.update(results.counts())
        decisions.note(results, scorer.state.now)
        recorder.add(results.taught, results.judged)
        left_out.note(results.fates)
        ledger.note(results.fates)
        if rows:
            rows.note(results.fates)
    if rows:
        rows.finish()
    if rows and labels != config.labels:  # it is handed on
        scorer = scorer.copy_under(used)

    # 4. The figures.
    ids = sample.columns.get(str(fields.id))
    rounded = ids is not None and ids.looks_like(roles.ROUNDED_ID)
    late_yeses = left_out.late_yeses(noun)
    omissions = list(left_out.omissions(rounded_ids=rounded, has_updates=sample.has_updates))
    omitted = [omission.warning(noun) for omission in omissions]
    whole, warm = recorder.predictions(), recorder.predictions(after_warm_up=True)
    if whole is None:
        raise _nothing_learned(sample, config, omitted, has_labels_file=file is not None)
    late = advice.about_timeline(timeline, keys, counts["revisions"] * in_rows, plan.has_config)
    figures = measure(whole, warm, ledger, plan, bool(fields.value))
    found = [str(it) for it in (late_yeses, fall(figures.periods)) if it]
    warnings += _warn([*omitted, *found, *advice.about_figures(whole, warm, keys.time is not None), *late])
    matches = {key: timeline.counts[key] for key in ("matched", "listed")}
    return Evaluation(
        config=replace(config, fields=replace(fields, private_key=None)),
        scorer=scorer,
        counts=dict(counts),
        figures=figures,
        decisions=decisions,
        verdict=advice.verdict(
            whole,
            warm,
            unused_entities=bool(proposal and proposal.listed("fields.entities")),
            has_start=config.labels.expected_rate is not None,
        ),
        warnings=warnings,
        notes=list(advice.notes(timeline, keys)),
        at_once=timeline.is_at_once,
        join=keys.join._asdict() | matches if file else None,
        not_counted=by_cause(omissions),
        omissions=omissions,
        late_yeses=late_yeses,
        reading=reading,
        roles={name: columns.role(name, sample, fields, keys.label_time) for name in reading.columns},
        parts=source.parts,
        noun=noun,
        proposal=proposal,
        saved=saved.at_the_end() if plan.saves else None,
    )


def _replay(scorer: Scorer, timeline: Timeline, saved: SavedModel | None) -> Iterator[Results]:
    """What came of each batch, and last of the end."""
    for batch in with_progress(timeline, "scoring", lambda _: timeline.counts["placed"]):
        with scorer.batch(results := Results(traces=True), stops=False) as scoring:
            scoring.process(batch)
        yield results
    if saved:
        saved.note_before_the_end(knows_delays=not timeline.is_at_once)
    with scorer.batch(results := Results(traces=True), stops=False) as scoring:
        scoring.finish()
    yield results


def _nothing_learned(
    sample: Sample, config: Config, omitted: list[str], *, has_labels_file: bool
) -> DecibanError:
    label = config.fields.label
    if len(sample.records) == 1 and (path := _list_of_records(sample.records[0], label)):
        return DecibanError(
            f"{sample.name} is one JSON object, with its records in {path!r}: "
            f"take them out, as with jq -c '.{path}[]'"
        )
    if sample.columns and not (has_labels_file or sample.has(label) or config.labels.on_expiry == "negative"):
        return missing_field(sample, label, "--label")
    cause = omitted[0].removeprefix(NOT_COUNTED) if omitted else "it has no records"
    if config.labels.on_expiry == "negative" and sample.columns:
        cause += "; under labels.on_expiry: negative, a file's times must span more than labels.window"
    return DecibanError(f"{sample.name} has no labelled event to evaluate: {cause}")


def _list_of_records(record: dict[str, Any], label: str) -> str | None:
    """The key under which an API's answer has them."""
    for key, value in record.items():
        if isinstance(value, list) and any(isinstance(item, dict) and label in item for item in value):
            return key
    return None


def _warn(warnings: Iterable[str]) -> list[str]:
    listed = list(warnings)
    for warning in listed:
        log.warning("%s", warning)
    return listed
