"""Ids, times and categories, from the many ways in which they are written."""

import math
import re
from datetime import UTC, date, datetime
from typing import Any

from deciban.events.limits import MAX_ID_LENGTH, MAX_TIME_LENGTH
from deciban.events.paths import find
from deciban.events.rejects import Rejected, brief
from deciban_connectors.dates import read_date

# Unix seconds pass this in the year 2106; milliseconds passed it in February 1970.
LARGEST_UNIX_TIME = _MAX_SECONDS = 2.0**32
# Programs write "never" as an end of 64 bits, or of the calendar: the start of the year 1, the end of 9999.
END_OF_64_BITS = _END_OF_64_BITS = 9.2e18  # nearly, as PostgreSQL's driver rounds its infinity to a day
_CALENDAR_START, _CALENDAR_END = -62_135_596_800.0, 253_402_300_800.0
_NEAR_AN_END = 2 * 86_400.0  # its last day, in any zone
_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_from_iso = datetime.fromisoformat
_DAY_OR_MONTH_FIRST = re.compile(r"(?i)((mon|tue|wed|thu|fri|sat|sun)\D*)?\d\d?[-/., ]+\d")


def as_text(value: Any) -> str:
    """One spelling for 7, 7.0, "7" and "7.0", and for true and "true"."""
    if type(value) is str and not _ends_in_zero(value):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, str) and value.endswith(".0") and value[:-2].removeprefix("-").isdecimal():
        return value[:-2]  # how pandas writes whole numbers in a column that has gaps
    return str(value)


def _ends_in_zero(text: str) -> bool:
    return len(text) > 2 and text[-2] == "." and text[-1] == "0"


def read_id(value: Any) -> str | None:
    if not isinstance(value, str):
        if value is None:
            return None
        if isinstance(value, (bool, dict, list)):
            cure = ": give fields.id the path of the value within it" if isinstance(value, dict) else ""
            raise Rejected("bad_id", f"the id must be text or a number, not {brief(value)}{cure}")
    text = as_text(value)
    if len(text) > MAX_ID_LENGTH:
        raise Rejected("bad_id", f"the id is longer than {MAX_ID_LENGTH} characters")
    return text or None


def find_id(fields: dict[str, Any], names: tuple[str, ...]) -> str | None:
    if len(names) == 1:
        return read_id(find(fields, names[0]))
    return joined_id([read_id(find(fields, name)) for name in names])


def joined_id(parts: list[str | None]) -> str | None:
    """No two ids of several parts have the same text. With a part missing, there is no id."""
    escaped = [part.replace("\\", "\\\\").replace("|", "\\|") for part in parts if part is not None]
    return read_id("|".join(escaped)) if len(escaped) == len(parts) else None


def read_time(value: Any) -> float | None:
    """Unix seconds, from a date (UTC unless it says otherwise) or a Unix time in s, ms, µs or ns.

    None if it is missing, or stands for never.
    """
    if value is None:
        return None
    try:
        seconds = _seconds(value)
    except (ValueError, TypeError, OverflowError):
        seconds = math.nan
    if isinstance(value, dict):
        raise Rejected(
            "bad_time",
            f"the time {brief(value)} is an object: give fields.time the path of the value within it",
        )
    if seconds != seconds:
        raise Rejected(
            "bad_time",
            f"the time {brief(value)} is neither ISO 8601 nor a Unix time; "
            "give its fields.time_formats or, if it is not the event's time, name another in fields.time",
        )
    return None if _is_an_end(seconds) else seconds


def in_calendar(seconds: float) -> float | None:
    """None if it stands for never. Raises ValueError if it is no date."""
    if _is_an_end(seconds):
        return None
    if not _CALENDAR_START < seconds < _CALENDAR_END:
        raise ValueError(seconds)
    return seconds


def _is_an_end(seconds: float) -> bool:
    to_calendars = min(abs(seconds - _CALENDAR_START), abs(seconds - _CALENDAR_END))
    return to_calendars < _NEAR_AN_END or abs(seconds) >= _END_OF_64_BITS


def _in_seconds(unix_time: float) -> float:
    while abs(unix_time) >= _MAX_SECONDS and not _is_an_end(unix_time):
        unix_time /= 1000
    return unix_time


def _seconds(value: Any) -> float:
    if type(value) is int or type(value) is float:
        return _in_seconds(float(value))
    if type(value) is str:
        return _of_text(value.strip())
    if isinstance(value, (str, date)):
        return _of_text(str(value).strip())
    return math.nan if isinstance(value, bool) else _in_seconds(float(value))


def _of_text(text: str) -> float:
    if len(text) > MAX_TIME_LENGTH:
        return math.nan
    try:
        if text.find("-", 1) < 0 and "T" not in text:
            return _in_seconds(float(text))
        moment = _from_iso(text.upper())
    except ValueError:
        # Only a spelling that leaves no doubt of day and month: 31 Jan 2024, or 2024/01/31 10:00 UTC.
        spelled = read_date(text, day_first=True)
        if spelled is None or _DAY_OR_MONTH_FIRST.match(text):
            raise
        moment = spelled
    return (moment - (_EPOCH if moment.tzinfo is None else _UTC_EPOCH)).total_seconds()
