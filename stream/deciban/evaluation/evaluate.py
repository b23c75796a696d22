"""One evaluation, from the file to its figures."""

import itertools
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from msgspec.structs import replace

from deciban.config.schema import Config, Output
from deciban.detection import roles
from deciban.detection.detect import NO_TIME
from deciban.detection.join import Join
from deciban.detection.labels_file import open_labels
from deciban.detection.proposal import Proposal
from deciban.detection.source import Opener, missing_field, read_sample
from deciban.errors import DecibanError
from deciban.evaluation import advice, columns
from deciban.evaluation.against import Comparison, compare
from deciban.evaluation.ledger import Ledger
from deciban.evaluation.left_out import NOT_COUNTED, LeftOut, Omission, by_cause
from deciban.evaluation.plan import Plan
from deciban.evaluation.progress import in_batches, with_progress
from deciban.evaluation.rows import Rows
from deciban.evaluation.saved_model import SavedModel
from deciban.evaluation.thresholds import USUAL_BUDGETS, Answer, answers
from deciban.evaluation.timeline import Timeline
from deciban.events.gate import Gate
from deciban.events.sample import Sample
from deciban.model_file import ModelFile
from deciban.monitor.exact import Predictions, Recorder
from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban_connectors.disk import scratch
from deciban_connectors.files.source import Reading

log = logging.getLogger(__name__)

_SAMPLE_CELLS = 500_000


class Joined(NamedTuple):
    on: Join
    matched: int
    labels: int


class Evaluation(NamedTuple):
    config: Config  # without its private key
    scorer: Scorer
    counts: dict[str, int]
    whole: Predictions
    warm: Predictions | None  # those given after warm-up
    answers: list[Answer]
    against: tuple[str, Comparison, Comparison | None] | None  # its column, on the whole and after warm-up
    verdict: str | None  # said when the base rate is not beaten
    warnings: list[str]
    notes: list[str]  # what the figures rest on
    at_once: bool  # whether most labels were learned as soon as their event was scored
    joined: Joined | None
    not_counted: dict[str, int]  # by cause
    omissions: list[Omission]
    reading: Reading  # how each column was read, and what the reader left out
    roles: dict[str, str]  # of each column
    parts: list[str]  # its files, if it has several
    noun: str  # a record's name in this file
    proposal: Proposal | None  # of `init`, if there was no config
    saved: ModelFile | None  # if the plan saves

    @property
    def maturing(self) -> int:
        """Cases that were too young at the end to be judged fairly."""
        return self.not_counted.get("unlabelled", 0) + self.not_counted.get("maturing", 0)

    @property
    def replay_from(self) -> float | None:
        return self.saved.replay.start if self.saved and self.saved.replay else None


def evaluate(opener: Opener, plan: Plan, rows: Rows | None = None) -> Evaluation:
    """Each row's score is left in `rows`."""
    try:
        with ExitStack() as stack:
            return _evaluate(opener, plan, rows, stack)
    except sqlite3.OperationalError as error:
        raise DecibanError(
            f"cannot sort the rows in {scratch.folder()} ({error}): make room, or set TMPDIR"
        ) from None


def _evaluate(opener: Opener, plan: Plan, rows: Rows | None, stack: ExitStack) -> Evaluation:
    source = stack.enter_context(closing(opener(plan.layout())))
    written, records = read_sample(source, _SAMPLE_CELLS)
    plan = plan.for_sample(written)
    file = (
        open_labels(plan.labels_file, plan.config, plan.label, plan.label_time, stack)
        if plan.labels_file
        else None
    )
    outcomes, proposal, in_rows, no_is_silent, assumed = plan.settle(written, file)
    keys, config = outcomes.keys, outcomes.keys.config
    fields, noun = config.fields, "row" if written.header else "line"
    # The log and the report describe this sample.
    sample = written.past(Gate(config)) if fields.private or fields.missing else written
    reading = Reading(columns.readings(sample, source.reading.columns, fields), source.reading.left_out)
    columns.log_keys(sample, fields)
    # The table's reader did not know how these would be read.
    settled = tuple(f"column {name!r} " for name in (*fields.numbers, *fields.time_formats))
    doubts = [warning for warning in source.warnings if not warning.startswith(settled)]
    warnings = _warn([*doubts, *assumed, *advice.about_sample(written, sample, outcomes)])

    left_out = LeftOut(config, [source.parts, file.parts] if file else [source.parts])
    database = stack.enter_context(closing(scratch.database()[0]))
    timeline = Timeline(keys, database, left_out.add, in_rows=in_rows, no_is_silent=no_is_silent)
    if file:
        timeline.add_labels(file.records)
    records = with_progress(
        records, "reading", lambda seen: (it := source.progress()) and max(written.taken, seen) / it
    )
    timeline.add_events(rows.counting(records) if rows else records)
    joined = Joined(keys.join, timeline.counts["matched"], timeline.counts["listed"]) if file else None
    if joined and joined.labels and not joined.matched:
        raise DecibanError(
            f"no label matches an event, joining {joined.on}: see fields.id and input.labels_id"
        )

    # Reasons and revisions change no figure.
    scorer = Scorer(config if rows else replace(config, output=Output(reasons=0, copy=config.output.copy)))
    recorder, ledger, saved = Recorder(), Ledger(config, plan.against), SavedModel(scorer, config)
    counts = Counter[str]()
    for batch in itertools.chain(
        in_batches(with_progress(timeline, "scoring", lambda _: timeline.counts["placed"])), [None]
    ):
        if batch is None and plan.saves:
            saved.note_before_the_end()
        with scorer.batch(results := Results(traces=True), stops=False) as scoring:
            scoring.finish() if batch is None else scoring.process(batch)
        counts.update(results.counts())
        recorder.add(results.taught, results.judged)
        left_out.note(results.fates)
        ledger.note(results.fates)
        if rows:
            rows.note(results.fates)

    ids = sample.columns.get(str(fields.id))
    rounded = ids is not None and ids.looks_like(roles.ROUNDED_ID)
    omissions = list(left_out.omissions(rounded_ids=rounded, has_updates=sample.has_updates))
    omitted = [omission.warning(noun) for omission in omissions]
    whole, warm = recorder.predictions(), recorder.predictions(after_warm_up=True)
    if whole is None:
        raise _nothing_learned(sample, config, omitted, has_labels_file=file is not None)
    at_once = 2 * timeline.counts["at_once"] > timeline.counts["labels"]
    if file and not file.time:
        warnings += _warn(["without times, each label counts as known as soon as its event is scored"])
    warnings += _warn([*omitted, *advice.about_figures(whole.metrics)])
    warnings += _warn(advice.about_delays(timeline, counts["revisions"] * in_rows, plan.has_config))
    warnings += _warn([NO_TIME] if keys.time is None and fields.entities else [])
    notes = [advice.AT_ONCE] * at_once + [f"{NO_TIME[0].upper()}{NO_TIME[1:]}."] * (
        keys.time is None and not fields.entities
    )
    if moved := timeline.counts["out_of_order"]:
        notes.append(f"The records were sorted by time: {moved:,} were earlier than the one before.")
    if joined:
        notes.append(f"Joined {joined.on}: {joined.matched:,} of {joined.labels:,} labels matched an event.")

    judged, against = warm or whole, None
    budgets = plan.budgets or (USUAL_BUDGETS if fields.value else ())
    if plan.against:
        if (overall := compare(whole, ledger.of(whole), budgets)) is None:
            raise DecibanError(f"--against needs numbers in {plan.against!r}, for both yeses and noes")
        against = plan.against, overall, compare(warm, ledger.of(warm), budgets) if warm else None
    return Evaluation(
        config=replace(config, fields=replace(fields, private_key=None)),
        scorer=scorer,
        counts=dict(counts),
        whole=whole,
        warm=warm,
        answers=answers(judged, ledger.of(judged).values if fields.value else None, budgets, plan.precisions),
        against=against,
        verdict=advice.verdict(
            whole,
            warm,
            unused_entities=bool(proposal and proposal.listed("fields.entities")),
            has_start=config.labels.expected_rate is not None,
        ),
        warnings=warnings,
        notes=notes,
        at_once=at_once,
        joined=joined,
        not_counted=by_cause(omissions),
        omissions=omissions,
        reading=reading,
        roles={name: columns.role(name, sample, fields, keys.label_time) for name in reading.columns},
        parts=source.parts,
        noun=noun,
        proposal=proposal,
        saved=saved.at_the_end() if plan.saves else None,
    )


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
