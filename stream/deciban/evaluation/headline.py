"""What a report opens with: the figures as a few plain sentences."""

from collections.abc import Iterator

from deciban.evaluation.against import Comparison, measure_name, recall_key
from deciban.evaluation.evaluate import Evaluation
from deciban.evaluation.thresholds import Answer
from deciban.events.rejects import brief
from deciban.web.report import Finding


def headline(evaluation: Evaluation) -> Iterator[Finding]:
    figures, comparison = evaluation.figures, None
    metrics = (figures.warm or figures.whole).metrics
    ours, base = metrics.log_loss, metrics.base_rate_log_loss
    if metrics.roc_auc is None:
        when = "" if figures.whole.metrics.roc_auc is None else " after warm-up"
        yield Finding("warn", "Nothing can be judged.", f"The labels{when} are all of one class.")
    elif ours < base:
        words = (
            f"Its log loss is {_percent(1 - ours / base)} lower, and its ROC AUC is {metrics.roc_auc:.2f}."
        )
        yield Finding("good", "It beats the base rate.", words)
    else:
        lead, _, cause = (evaluation.verdict or "").partition(". ")
        yield Finding("bad", f"{lead}.", cause)
    if figures.against:
        column, whole, warm = figures.against
        yield _against(brief(column), comparison := warm or whole)
    for answer in figures.budgets if metrics.positives else ():
        yield _budget(answer, comparison)


def _against(name: str, comparison: Comparison) -> Finding:
    leads = {comparison.lead(key) for key in comparison.figures} - {0}
    tone, said = "warn", "is better in some ways than" if leads else "cannot be told apart from"
    if len(leads) == 1:
        tone, said = ("good", "beats") if 1 in leads else ("bad", "loses to")
    areas = comparison.figures["roc_auc"], comparison.figures["pr_auc"]
    words = (
        "ROC AUC {0.deciban:.2f} against {0.against:.2f}, and PR AUC {1.deciban:.2f} against {1.against:.2f}."
    )
    words = words.format(*areas)
    for lead, how in (1, "better"), (-1, "worse"):  # the areas alone may say otherwise
        if measures := [measure_name(key) for key in comparison.figures if comparison.lead(key) == lead]:
            words += f" Clearly {how}: {', '.join(measures)}."
    return Finding(tone, f"It {said} {name}.", words)


def _budget(answer: Answer, comparison: Comparison | None) -> Finding:
    catch, share = answer.by_probability, f"{100 * answer.target:g}%"
    if (found := catch.threshold) is None:
        why = "There are too few events, or too many tie for the top score."
        return Finding("warn", f"No threshold flags as few as {share}.", why)
    words = f"{_percent(found.precision)} of those flagged are yeses"
    if catch.per_day is not None:
        words = f"That is {catch.daily}, and {words}"
    if catch.share is not None:
        words += f". They hold {_percent(catch.share)} of the yeses' value"
    if comparison and (rival := comparison.figures.get(recall_key(answer.target))):
        words += f". Your current score catches {_percent(rival.against)}"
    return Finding(
        "",
        f"Flagging the riskiest {share} catches {_percent(found.recall or 0.0)} of the yeses.",
        f"{words}.",
    )


def _percent(share: float) -> str:
    """Rounding must not turn a few into none, or most into all."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
