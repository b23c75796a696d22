"""From the judged scores of a run to all that is said of them."""

from typing import NamedTuple

import numpy as np

from deciban.errors import DecibanError
from deciban.evaluation.against import Comparison, compare
from deciban.evaluation.ledger import Entries, Ledger
from deciban.evaluation.periods import Period, periods
from deciban.evaluation.plan import Plan
from deciban.evaluation.thresholds import USUAL_BUDGET, USUAL_BUDGETS, Answer, answers
from deciban.monitor.exact import Floats, Predictions
from deciban.monitor.quality import Point


class Figures(NamedTuple):
    whole: Predictions
    warm: Predictions | None  # those given after warm-up
    history: list[Point]  # of the whole
    periods: list[Period]  # after warm-up, like all that follow
    events_a_day: float | None
    answers: list[Answer]
    budgets: list[Answer]  # those among the answers, or else a usual one
    against: tuple[str, Comparison, Comparison | None] | None  # its column, on the whole and after warm-up


def measure(
    whole: Predictions, warm: Predictions | None, ledger: Ledger, plan: Plan, has_value: bool
) -> Figures:
    judged, against = warm or whole, None
    all_entries, entries = ledger.of(whole), ledger.of(judged)
    asked = plan.budgets or (USUAL_BUDGETS if has_value else ())
    budgets, daily = asked or (USUAL_BUDGET,), ledger.events_a_day(judged, entries)
    answered = answers(judged, entries.values if has_value else None, daily, budgets, plan.precisions)
    if plan.against:
        if (overall := compare(whole, all_entries, budgets)) is None:
            raise DecibanError(f"--against needs numbers in {plan.against!r}, for both yeses and noes")
        against = plan.against, overall, compare(warm, entries, budgets) if warm else None
    return Figures(
        whole=whole,
        warm=warm,
        history=Predictions.history(*_in_order(whole, all_entries)),
        periods=periods(*_in_order(judged, entries)),
        events_a_day=daily,
        answers=answered[0 if asked else 1 :],
        budgets=answered[: len(budgets)],
        against=against,
    )


def _in_order(predictions: Predictions, entries: Entries) -> tuple[Predictions, Floats | None]:
    """That of their events, and those events' times."""
    order = np.argsort(entries.places, kind="stable")
    return predictions.part(order), None if entries.times is None else entries.times[order]
