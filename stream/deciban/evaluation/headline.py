"""What a report opens with: the figures as a few plain sentences."""

from collections.abc import Iterator

from deciban.evaluation.against import Comparison, recall_key
from deciban.evaluation.evaluate import Evaluation
from deciban.evaluation.thresholds import Answer
from deciban.events.rejects import brief
from deciban.web.report import Finding


def headline(evaluation: Evaluation) -> Iterator[Finding]:
    figures, comparison = evaluation.figures, None
    metrics = (figures.warm or figures.whole).metrics
    ours, base = metrics.log_loss, metrics.base_rate_log_loss
    if metrics.roc_auc is None:
        yield Finding("warn", "Nothing can be judged.", "The labels are all of one class.")
    elif ours < base:
        words = f"Its log loss is {1 - ours / base:.0%} lower, and its ROC AUC is {metrics.roc_auc:.2f}."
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
    return Finding(tone, f"It {said} {name}.", words.format(*areas))


def _budget(answer: Answer, comparison: Comparison | None) -> Finding:
    catch, share = answer.by_probability, f"{100 * answer.target:g}%"
    if (found := catch.threshold) is None:
        return Finding(
            "warn", f"No threshold flags as few as {share}.", "Too many events tie for the top score."
        )
    words = f"{found.precision:.0%} of those flagged are yeses"
    if catch.per_day is not None:
        words = f"That is {catch.daily}, and {words}"
    if catch.share is not None:
        words += f". They hold {catch.share:.0%} of the yeses' value"
    if comparison and (rival := comparison.figures.get(recall_key(answer.target))):
        words += f". Your current score catches {rival.against:.0%}"
    return Finding("", f"Flagging the riskiest {share} catches {found.recall:.0%} of the yeses.", f"{words}.")
