"""A derived feature and its value, as a person would say them."""

from typing import Any

from deciban.events.derived import Derived, Parse, by_spelling
from deciban.histories.scales import AGES, DAY, HOUR, KNOWN_AFTER, LONG, MINUTE, MOST_DECIBANS, OUTCOMES_KEPT

SPANS = {"10m": "10 minutes", "6h": "6 hours", "4d": "4 days", "30d": "30 days"}
_WEEKDAYS = {
    day[:3]: day for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
}


def sentence(feature: Any, value: Any, parse: Parse = by_spelling) -> str | None:
    """None if no part of the reason is derived. For a pair or a leaf, the feature and value are lists."""
    if not isinstance(feature, (list, tuple)):
        derived = parse(feature)
        return None if derived is None or isinstance(value, (list, dict)) else _say(derived, value)
    said = [sentence(name, part, parse) for name, part in zip(feature, value, strict=True)]
    if not any(said):
        return None
    return ", and ".join(
        text or f"{name} is {_shown(part)}" for text, name, part in zip(said, feature, value, strict=True)
    )


def _say(derived: Derived, value: Any) -> str | None:
    field, what, other = derived
    other = other or ""
    if value is None:
        return _absent(field, what, other)
    if what == "weekday":
        return f"{field} is on a {_WEEKDAYS.get(value, value)}"
    if what == "tokens":
        return f"{field} has {value}"
    if what == "with" and isinstance(value, bool):
        return f"this {field} has been seen with this {other}" if value else _say(derived, 0)
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None  # a field of the user's own that has such a name
    number = _shown(value)
    match what:
        case "hour":
            return f"{field} is in the hour from {int(value):02}:00 UTC"
        case "days_ahead":
            return f"{field} is {duration(abs(value) * DAY)} {'before' if value < 0 else 'after'} the event"
        case "length":
            return f"{field} has {_counted(value, 'item', 'items')}"
        case "sum" | "max":
            return f"{'the sum of' if what == 'sum' else 'the highest'} {field} is {number}"
        case "count_all":
            return f"{_about(value, 'earlier event', 'earlier events')} on this {field}"
        case "since_last":
            return f"this {field} was last seen {_age(value, AGES[-1])} ago"
        case "since_first":
            return (
                f"this {field} was first seen {_age(value)} ago" if value else f"first time on this {field}"
            )
        case "vs_usual":
            return f"{other} is {number} times this {field}'s usual"
        case "off_usual":
            side = "below" if value < 0 else "above"
            return f"{other} is {_counted(abs(value), 'deviation', 'deviations')} {side} this {field}'s usual"
        case "with" if value:
            return f"this {field} was first seen with this {other} {_age(value)} ago"
        case "with":
            return f"first time with this {other} for this {field}"
        case "distinct":
            return f"this {field} has met {_about(value, 'value', 'different values')} of {other} lately"
        case "yes_run" if value:
            more = " or more" if value >= OUTCOMES_KEPT else ""
            if value == 1:
                return f"the latest known outcome on this {field} is a yes"
            return f"{number}{more} confirmed yeses on this {field} in a row"
        case "yes_run":
            return f"no confirmed yes on this {field} since its last no"
        case "yes_lift" | "yes_lift_latest":
            return _lift(field, what, other, value)
        case "days_from_yes":
            gap = "30 days or more" if value * DAY >= LONG else duration(value * DAY)
            return f"a confirmed yes on this {field}, {gap} from this event"
    span = SPANS[what.rpartition("_")[2]]
    if what.startswith("yes_share"):
        return f"{100 * value:.3g}% of this {field}'s latest {span} of outcomes are yeses"
    return f"{_about(value, 'event', 'events')} on this {field} in the last {span}"


def _absent(field: str, what: str, other: str) -> str:
    if what.startswith("yes_lift"):
        return _lift(field, what, other, 0)
    if other:
        return f"no history of {other} on this {field}"
    if "yes" in what:
        return f"no confirmed yes on this {field}"
    return f"no history of this {field}" if what.startswith(("count_", "since_")) else f"{field} is missing"


def _lift(field: str, what: str, other: str, decibans: float) -> str:
    ratio = float(f"{10 ** (max(-MOST_DECIBANS, min(decibans, MOST_DECIBANS)) / 10):.2g}")
    whose = f"this {field} with this {other}" if other else f"this {field}"
    record = f"the {'whole record' if what == 'yes_lift' else 'latest outcomes'} of {whose}"
    if ratio == 1:
        return f"nothing unusual in {record}"
    return f"{_shown(ratio)} times the usual odds of a yes in {record}"


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.10g}"
    return "missing" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _counted(count: float, one: str, many: str) -> str:
    return f"{_shown(count)} {one if count == 1 else many}"


def _about(count: float, one: str, many: str) -> str:
    return f"about {_counted(count, one, many)}" if count else f"no {many}"


def _age(seconds: float, oldest: float = KNOWN_AFTER) -> str:
    """An event's age stands for all up to the next of `AGES`. The model's curves have others too."""
    if seconds not in AGES:
        return duration(seconds)
    if seconds >= oldest:
        return f"{duration(seconds)} or more"
    above = duration(AGES[AGES.index(seconds) + 1])
    return f"under {above}" if seconds == AGES[0] else f"{duration(seconds)} to {above}"


def duration(seconds: float) -> str:
    for unit, name in (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"):
        if seconds >= 2 * unit or seconds == unit:
            return _counted(round(seconds / unit), name, name + "s")
    return _counted(round(seconds), "second", "seconds")
