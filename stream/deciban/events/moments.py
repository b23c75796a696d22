"""What a time says as a feature: its hour, its weekday, and how far it is from the event."""

from typing import Any

from deciban.events.rejects import Rejected, brief
from deciban.events.times import read_as

_WEEKDAYS = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")  # from 1 January 1970
_HOUR, _DAY = 3600.0, 86400.0
_DAY_DECIMALS = 5  # about a second


def read_moment(name: str, value: Any, form: str, strict: bool) -> float | None:
    """Unix seconds. None: it is missing or never or, unless `strict`, it is no time."""
    if value == "" or value != value:
        return None
    try:
        return read_as(value, form)
    except Rejected:
        if not strict:
            return None
        expected = f"not {form}" if form else "neither ISO 8601 nor a Unix time"
        raise Rejected(
            "bad_feature",
            f"{brief(name)} holds {brief(value)}, which is {expected}: "
            "mend it, see fields.time_formats, or take the field out of fields.times",
        ) from None


def add_moment(name: str, moment: float, event_time: float | None, into: dict[str, Any]) -> None:
    """In UTC, so that every spelling of one moment gives the same features."""
    into[name + ":hour"] = int(moment % _DAY // _HOUR)
    into[name + ":weekday"] = _WEEKDAYS[int(moment // _DAY % 7)]
    if event_time is not None:
        into[name + ":days_ahead"] = round((moment - event_time) / _DAY, _DAY_DECIMALS)
