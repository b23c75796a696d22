"""Dates as people write them, rewritten as ISO 8601."""

import functools
import re
from datetime import datetime

_DATE_AND_CLOCK = re.compile(
    r"(?P<date>.{6,30}?)(?:[T,\s]{1,3}(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?"
    r"\s?(?P<half>[AP]M)?\s?(?:Z|UTC|GMT)?(?P<offset>[-+]\d\d:?(?:\d\d)?)?)?",
    re.IGNORECASE,
)
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y")
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")


def read_date(cell: str, day_first: bool) -> str | None:
    """The cell as ISO 8601, or None if it is no date with the day and the month in that order.

    >>> read_date("1/2/2024 3:04 PM", day_first=False)
    '2024-01-02T15:04:00'
    """
    if cell[4:5] == "-" and _is_iso(cell):
        return cell
    match = _DATE_AND_CLOCK.fullmatch(cell)
    day = match and _day(match["date"], day_first)
    if not match or not day or not match["hour"]:
        return day or None
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].upper() == "PM" else 0)
    iso = f"{day}T{hour:02}:{match['minute']}{match['second'] or ':00'}{match['offset'] or ''}"
    return iso if _is_iso(iso) else None


@functools.lru_cache(maxsize=4096)
def _day(text: str, day_first: bool) -> str | None:
    words = re.sub(r"[-/.,\s]+", " ", text)
    ordered = _DAY_FIRST if day_first or "." in text else _MONTH_FIRST  # nobody writes 12.31.2024
    for spelling in _PLAIN_FORMATS + ordered:
        try:
            return datetime.strptime(words, spelling).date().isoformat()
        except ValueError:
            continue
    return None


def _is_iso(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True
