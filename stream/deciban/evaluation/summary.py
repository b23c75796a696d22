"""An evaluation as a table for people, as JSON, and as the data of the report."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from deciban.detection.proposal import Proposal
from deciban.evaluation.advice import AT_ONCE
from deciban.evaluation.evaluate import Evaluation
from deciban.evaluation.headline import headline
from deciban.evaluation.left_out import MATURING
from deciban.events.rejects import brief
from deciban.scoring.resume import written
from deciban.terminal import printable
from deciban.web.report import Column, Curve, LeftOut, Report
from deciban_connectors.files.source import place

_CURVE_POINTS = 20_000  # about 600 kB of the page
_LISTED_NAMES = 10
_FEW_MATURING = 0.25  # for each label
_FOUND = {
    "entities": "entities",
    "times": "times",
    "text": "text",
    "categorical": "codes",
    "ignore": "to ignore",
}


def figures(evaluation: Evaluation) -> dict[str, Any]:
    start, against = evaluation.replay_from, None
    if evaluation.figures.against:
        column, whole, warm = evaluation.figures.against
        against = {"column": column, **msgspec.structs.asdict(whole), "after_warm_up": warm}
    found = {
        "events": evaluation.counts["scores"],
        **msgspec.structs.asdict(evaluation.figures.whole.metrics),
        "maturing": evaluation.maturing,
        "not_counted": evaluation.not_counted,
        "late_yeses": evaluation.late_yeses,
        "warnings": evaluation.warnings,
        "notes": evaluation.notes,
        "labels_at_once": evaluation.at_once,
        "join": evaluation.join,
        "after_warm_up": evaluation.figures.warm.metrics if evaluation.figures.warm else None,
        "verdict": evaluation.verdict,
        "thresholds": [answer.figures() for answer in evaluation.figures.answers],
        "decisions": evaluation.decisions.figures(),
        "against": against,
        "replay_from": None if start is None else written(start),
    }
    plain: dict[str, Any] = json.loads(json.dumps(found, default=msgspec.to_builtins))
    return plain


def as_table(evaluation: Evaluation) -> str:
    whole = evaluation.figures.whole.metrics.rows()
    warm = evaluation.figures.warm.metrics.rows() if evaluation.figures.warm else [("", "")] * len(whole)
    rows = [("Events", f"{evaluation.counts['scores']:,}", "")]
    if evaluation.not_counted:
        rows.append(("NOT COUNTED", f"{sum(evaluation.not_counted.values()):,} (see the warnings)", ""))
    if evaluation.maturing:
        rows.append(("  still maturing", f"{evaluation.maturing:,}", ""))
    if evaluation.figures.warm:
        rows.append(("", "whole file", "after warm-up"))
    rows += [(name, figure, later) for (name, figure), (_, later) in zip(whole, warm, strict=True)]
    first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
    lines = [f"{name:<{first}}  {figure:<{second}}  {later}".rstrip() for name, figure, later in rows]
    notes = [*filter(None, [evaluation.verdict]), *_findings(evaluation)]
    if evaluation.replay_from is not None:
        notes.append(
            f"To go live from the saved model, replay from input.start: {written(evaluation.replay_from)}"
        )
    return "\n".join([*lines, *[""] * bool(notes), *notes])


def as_report(evaluation: Evaluation, title: str) -> Report:
    whole, warm, noun = evaluation.figures.whole, evaluation.figures.warm, evaluation.noun
    ranking = (warm or whole).ranking.thinned(_CURVE_POINTS)
    thresholds, flagged, caught = (values.tolist() for values in ranking)
    left_out = [
        LeftOut(
            f"{it.what}{f' of {it.column!r}' if it.column else ''}: {it.why}",
            it.count,
            [place(row, evaluation.parts) for row in it.rows],
        )
        for it in evaluation.reading.left_out
    ]
    for it in evaluation.omissions:
        left_out.append(
            LeftOut(f"{noun}s{' of the labels' * it.of_labels_file}: {it.reason}", it.records, it.rows)
        )
    opening = list(headline(evaluation))
    doubts = [evaluation.verdict] if evaluation.verdict and opening[0].tone != "bad" else []
    doubts += [AT_ONCE] * evaluation.at_once
    # A few cases are too young to judge at the end of any file with late labels. "Left out" has them.
    is_few = evaluation.maturing < whole.metrics.labels * _FEW_MATURING
    young = {it.warning(noun) for it in evaluation.omissions if it.cause in MATURING and is_few}
    doubts += [warning for warning in evaluation.warnings if warning not in young]
    return Report(
        title=title,
        counts=evaluation.counts | {"events": evaluation.counts["scores"]},
        history=evaluation.figures.history,
        periods=evaluation.figures.periods,
        events_a_day=evaluation.figures.events_a_day,
        decisions=evaluation.decisions.figures(),
        decision_history=evaluation.decisions.history(),
        metrics=whole.metrics,
        headline=opening,
        doubts=doubts,
        findings=[it for it in _findings(evaluation) if it not in doubts],
        curve=Curve(thresholds, flagged, caught, flagged[-1], caught[-1]),
        calibration=(warm or whole).calibration(),
        columns=[Column(name, it, evaluation.roles[name]) for name, it in evaluation.reading.columns.items()],
        left_out=left_out,
        warmed_up=warm.metrics if warm else None,
        row_word=noun,
        warm_up=whole.metrics.labels - warm.metrics.labels if warm else 0,
    )


def what_init_found(proposal: Proposal, command: str) -> str:
    """`command` writes the config."""
    found = []
    for key, said in _FOUND.items():
        if names := proposal.listed(f"fields.{key}"):
            more = ", ..." if len(names) > _LISTED_NAMES else ""
            found.append(f"{said}: {', '.join(map(brief, names[:_LISTED_NAMES]))}{more}")
    if not found:
        return printable(f"`deciban init` finds no entities, times or text here. For a config: {command}")
    return printable(
        f"`deciban init` finds what this run did not use ({'; '.join(found)}). "
        f"To use it: {command}, then evaluate with --config config.yaml"
    )


def _findings(evaluation: Evaluation) -> Iterator[str]:
    yield from evaluation.notes
    for answer in evaluation.figures.answers:
        yield from answer.lines()
    yield from (
        f"The decision {brief(name)} {decided}" for name, decided in evaluation.decisions.figures().items()
    )
    if evaluation.figures.against:
        column, whole, warm = evaluation.figures.against
        shown = warm or whole
        how = "" if shown.is_probability else " It is no probability, so only the ranking is compared."
        how += " Its low scores are taken as the risky ones." * shown.is_reversed
        rows = f"the {shown.labels:,} labelled events that have it" + " after warm-up" * bool(warm)
        yield f"Against {brief(column)}, on {rows}.{how}"
        yield from (f"  {line}" for line in shown.lines())
