"""An evaluation as a table for people, as JSON, and as the data of the report."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from deciban.detection.proposal import Proposal
from deciban.evaluation.evaluate import Evaluation
from deciban.events.rejects import brief
from deciban.monitor.exact import Threshold
from deciban.scoring.resume import written
from deciban.terminal import printable
from deciban.web.report import Column, Curve, LeftOut, Report

_CURVE_POINTS = 20_000  # about 600 kB of the page
_LISTED_NAMES = 10
_FOUND = {
    "entities": "entities",
    "times": "times",
    "text": "text",
    "categorical": "codes",
    "ignore": "to ignore",
}


class Answer(NamedTuple):
    flag: str  # budget or precision
    target: float
    threshold: Threshold | None  # None: no threshold meets it


def answers(evaluation: Evaluation, budgets: Sequence[float], precisions: Sequence[float]) -> list[Answer]:
    ranking = (evaluation.warm or evaluation.whole).ranking
    return [
        *(Answer("budget", budget, ranking.for_budget(budget)) for budget in budgets),
        *(Answer("precision", precision, ranking.for_precision(precision)) for precision in precisions),
    ]


def figures(evaluation: Evaluation, asked: list[Answer]) -> dict[str, Any]:
    start = evaluation.replay_from
    return {
        "events": evaluation.events,
        **msgspec.structs.asdict(evaluation.whole.metrics),
        "maturing": evaluation.maturing,
        "not_counted": evaluation.not_counted,
        "warnings": evaluation.warnings,
        "after_warm_up": msgspec.structs.asdict(evaluation.warm.metrics) if evaluation.warm else None,
        "verdict": evaluation.verdict,
        "thresholds": [{"for": flag, "target": target, **_fields(found)} for flag, target, found in asked],
        "replay_from": None if start is None else written(start),
    }


def as_table(evaluation: Evaluation, asked: list[Answer]) -> str:
    whole = evaluation.whole.metrics.rows()
    warm = evaluation.warm.metrics.rows() if evaluation.warm else [("", "")] * len(whole)
    rows = [("Events", f"{evaluation.events:,}", "")]
    if evaluation.not_counted:
        rows.append(("NOT COUNTED", f"{sum(evaluation.not_counted.values()):,} (see the warnings)", ""))
    if evaluation.maturing:
        rows.append(("  still maturing", f"{evaluation.maturing:,}", ""))
    if evaluation.warm:
        rows.append(("", "whole file", "after warm-up"))
    rows += [(name, figure, later) for (name, figure), (_, later) in zip(whole, warm, strict=True)]
    first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
    lines = [f"{name:<{first}}  {figure:<{second}}  {later}".rstrip() for name, figure, later in rows]
    notes = list(_notes(evaluation, asked))
    return "\n".join([*lines, *[""] * bool(notes), *notes])


def as_report(evaluation: Evaluation, title: str) -> Report:
    whole, warm, noun = evaluation.whole, evaluation.warm, evaluation.noun
    ranking = (warm or whole).ranking.thinned(_CURVE_POINTS)
    thresholds, flagged, caught = (values.tolist() for values in ranking)
    left_out = [
        LeftOut(f"{it.what}{f' of {it.column!r}' if it.column else ''}: {it.why}", it.count, it.rows)
        for it in evaluation.reading.left_out
    ]
    for it in evaluation.omissions:
        left_out.append(
            LeftOut(f"{noun}s{' of the labels' * it.of_labels_file}: {it.reason}", it.records, it.rows)
        )
    return Report(
        title=title,
        view=evaluation.view,
        metrics=whole.metrics,
        events=evaluation.events,
        notes=evaluation.warnings,
        curve=Curve(thresholds, flagged, caught, flagged[-1], caught[-1]),
        calibration=(warm or whole).calibration(),
        columns=[Column(name, it, evaluation.roles[name]) for name, it in evaluation.reading.columns.items()],
        left_out=left_out,
        warmed_up=warm.metrics if warm else None,
        row_word=noun,
        verdict=evaluation.verdict,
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


def _fields(threshold: Threshold | None) -> dict[str, Any]:
    return msgspec.structs.asdict(threshold) if threshold else dict.fromkeys(Threshold.__struct_fields__)


def _notes(evaluation: Evaluation, asked: list[Answer]) -> Iterator[str]:
    if evaluation.verdict:
        yield evaluation.verdict
    for flag, target, found in asked:
        goal = f"{'A budget' if flag == 'budget' else 'A precision'} of {100 * target:g}%"
        if found is None:
            why = (
                "the highest probability alone flags more" if flag == "budget" else "no threshold reaches it"
            )
            yield f"{goal}: {why}"
        else:
            recall = "" if found.recall is None else f", recall {found.recall:.2%}"
            yield (
                f"{goal}: the threshold {found.threshold!r} flags {found.flagged:,.10g} events "
                f"({found.flagged_share:.2%}) and catches {found.true_positives:,.10g} yeses: "
                f"precision {found.precision:.2%}{recall}"
            )
    if evaluation.replay_from is not None:
        yield f"To go live from the saved model, replay from input.start: {written(evaluation.replay_from)}"
