"""Dates as people write them, with the day or the month first."""

import re
import zoneinfo
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

_MAX_LENGTH = 80
_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september"]
_MONTHS += ["october", "november", "december"]
_BY_NAME = {name[:length]: month for month, name in enumerate(_MONTHS, 1) for length in (3, 4, None)}
# Abbreviations of one meaning in exports, as hours from UTC.
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONES |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_LAST_SHORT_YEAR = 68  # as in POSIX: 68 is 2068, and 69 is 1969

ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?|\d{8}T\d{4}(?:\d\d)?Z?",
    re.ASCII,
)
LOCAL_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d[T ]00:00(:00(\.0+)?)?[-+]\d\d:\d\d", re.ASCII)
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?[ \u202f\u00a0]?(?:([ap])\.?m\.?)?"
_SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})"
    rf"(?:(?:[-/., T]+| at ){_CLOCK} ?([a-z]+(?:/[a-z_]+)*)? ?(?:([-+])(\d\d):?(\d\d)?)?)?",
    re.ASCII | re.IGNORECASE,
)
TIME_OF_DAY = re.compile(rf"{_CLOCK} ?(?:[a-z]{{1,4}})?(?:[-+]\d\d:?(?:\d\d)?)?", re.ASCII | re.IGNORECASE)


def read_date(text: str, *, day_first: bool) -> datetime | None:
    """In UTC, with no zone attached. None unless all of the text is a date in this order."""
    if len(text) > _MAX_LENGTH:
        return None
    try:
        moment = datetime.fromisoformat(text) if ISO.fullmatch(text) else _spelled(text, day_first)
        if moment is not None and moment.tzinfo is not None:
            return moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError, KeyError, OSError):  # the last two are for an unknown zone
        return None
    return moment


@lru_cache(4096)
def read_pattern(text: str, pattern: str) -> datetime | None:
    """As `strptime` reads it, but with no year it falls in 1970, and digits must fill the pattern."""
    if text.isdigit() and len(text) != len(_example(pattern)):
        return None
    if not re.search("%[Yy]", pattern):
        text, pattern = "1970 " + text, "%Y " + pattern
    try:
        return datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None


def widened(text: str, pattern: str) -> str:
    """With the leading zeros that it lost as a number."""
    return text.zfill(len(_example(pattern))) if text.isdigit() else text


def is_pattern(text: str) -> bool:
    try:
        return "%" in text and read_pattern(_example(text), text) is not None
    except ValueError:
        return False


@lru_cache
def _example(pattern: str) -> str:
    return datetime(2001, 11, 12, 13, 14, 15, tzinfo=UTC).strftime(pattern)


def as_iso(moment: datetime) -> str:
    return moment.isoformat().rstrip("0") if moment.microsecond else moment.isoformat()


def _spelled(text: str, day_first: bool) -> datetime | None:
    found = _SPELLED.fullmatch(text)
    if found is None:
        return None
    first, second, third, hours, minutes, seconds, fraction, half, *zone = found.groups("")
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif second.isalpha() or (day_first and first.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    hour = int(hours or 0)
    if len(year) not in (2, 4) or (half and not 1 <= hour <= 12):
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
    return datetime(
        century + int(year),
        _BY_NAME.get(month.lower()) or int(month),
        int(day),
        hour % 12 + 12 * (half in "pP") if half else hour,
        int(minutes or 0),
        int(seconds or 0),
        int(fraction[:6].ljust(6, "0")),
        _zone(*zone),
    )


def _zone(name: str, sign: str, hours: str, minutes: str) -> tzinfo | None:
    if sign:
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + (minutes or "0"))))
    if name.upper() in _ZONES:
        return timezone(timedelta(hours=_ZONES[name.upper()]))
    return zoneinfo.ZoneInfo(name) if name else None
