"""`--budget` and `--precision`: the threshold for each, and with `fields.value` the value that it catches."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from deciban.monitor.exact import Floats, Predictions, Threshold

USUAL_BUDGET = 0.01
USUAL_BUDGETS = (0.005, USUAL_BUDGET, 0.05)  # where there is a value to catch


class Catch(NamedTuple):
    threshold: Threshold | None  # None: none meets the target
    per_day: float | None = None  # events that it flags
    value: float | None = None  # of the yeses that it flags
    share: float | None = None  # of all the yeses' value

    @property
    def daily(self) -> str:
        return f"about {float(f'{self.per_day:.2g}'):,.10g} alerts a day"

    def figures(self) -> dict[str, Any]:
        found = (
            msgspec.structs.asdict(self.threshold)
            if self.threshold
            else dict.fromkeys(Threshold.__struct_fields__)
        ) | {"flagged_per_day": self.per_day}
        return (
            found if self.value is None else found | {"value_caught": self.value, "value_share": self.share}
        )

    def __str__(self) -> str:
        found = self.threshold
        assert found is not None
        daily = "" if self.per_day is None else f", {self.daily}"
        return (
            f"the threshold {found.threshold!r} flags {found.flagged:,.10g} events "
            f"({found.flagged_share:.2%}{daily}) and catches {found.true_positives:,.10g} yeses: "
            f"precision {found.precision:.2%}"
            + ("" if found.recall is None else f", recall {found.recall:.2%}")
            + ("" if self.share is None else f", and {self.share:.2%} of their value ({self.value:,.2f})")
        )


class Answer(NamedTuple):
    flag: str  # budget or precision
    target: float
    by_probability: Catch
    by_expected_value: Catch | None = None

    def figures(self) -> dict[str, Any]:
        other = {"by_expected_value": self.by_expected_value.figures()} if self.by_expected_value else {}
        return {"for": self.flag, "target": self.target, **self.by_probability.figures(), **other}

    def lines(self) -> Iterator[str]:
        why = "the highest alone flags more" if self.flag == "budget" else "no threshold reaches it"
        goal = f"A {self.flag} of {100 * self.target:g}%"
        for how, catch in ("", self.by_probability), (", by probability times value", self.by_expected_value):
            if catch is not None:
                yield f"{goal}{how}: {catch if catch.threshold else why}"


def answers(
    predictions: Predictions,
    values: Floats | None,
    events_a_day: float | None,
    budgets: Sequence[float],
    precisions: Sequence[float],
) -> list[Answer]:
    """A value that is missing or negative puts nothing at stake."""
    stakes = np.fmax(values, 0.0) if values is not None else None

    def catch(ranked: Predictions, found: Threshold | None) -> Catch:
        per_day = found.flagged_share * events_a_day if found and events_a_day else None
        if stakes is None:
            return Catch(found, per_day)
        at_stake = stakes * ranked.weights * ranked.labels
        value = float(at_stake[ranked.scores >= found.threshold].sum()) if found else 0.0
        return Catch(found, per_day, value, value / total if (total := float(at_stake.sum())) else None)

    expected = predictions.rescored(predictions.scores * stakes) if stakes is not None else None
    found = []
    for it in budgets:
        other = catch(expected, expected.ranking.for_budget(it)) if expected else None
        found.append(Answer("budget", it, catch(predictions, predictions.ranking.for_budget(it)), other))
    return found + [
        Answer("precision", it, catch(predictions, predictions.ranking.for_precision(it)))
        for it in precisions
    ]
