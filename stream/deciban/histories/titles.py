"""What a derived feature measures, as a heading."""

from deciban.events.derived import Derived
from deciban.histories.scales import DAY
from deciban.histories.sentences import SPANS

_TITLES = {
    "hour": "hour of {field}",
    "weekday": "weekday of {field}",
    "days_ahead": "time from the event to {field}",
    "tokens": "words of {field}",
    "length": "items in {field}",
    "sum": "sum of {field}",
    "max": "highest {field}",
    "count_all": "earlier events on this {field}",
    "since_last": "time since this {field} was last seen",
    "since_first": "time since this {field} was first seen",
    "with": "time since this {field} first met this {other}",
    "distinct": "values of {other} that this {field} has met lately",
    "vs_usual": "{other}, in multiples of this {field}'s usual",
    "off_usual": "{other}, in deviations from this {field}'s usual",
    "yes_run": "yeses in a row on this {field}",
    "days_from_yes": "time to the nearest yes on this {field}",
    "yes_lift": "odds of a yes on this {whose}, in decibans",
    "yes_lift_latest": "latest odds of a yes on this {whose}, in decibans",
    **{f"count_{key}": f"events on this {{field}} in the last {it}" for key, it in SPANS.items()},
    **{f"yes_share_{key}": f"share of yeses in this {{field}}'s latest {it}" for key, it in SPANS.items()},
}
_SECONDS = {"since_last": 1.0, "since_first": 1.0, "with": 1.0, "days_from_yes": DAY, "days_ahead": DAY}


def title(derived: Derived) -> str:
    field, what, other = derived
    return _TITLES[what].format(field=field, other=other, whose=f"{field} and {other}" if other else field)


def seconds_in_unit(derived: Derived | None) -> float:
    """0 unless it is a duration."""
    return _SECONDS.get(derived.what, 0.0) if derived else 0.0
