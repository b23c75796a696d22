"""How a field's times are written, judged from many of them. One value alone seldom shows it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from deciban.config.schema import ORDERS, SPREADSHEET, TIME_UNITS
from deciban.events import words
from deciban.events.labels import BLANK
from deciban.events.rejects import Rejected
from deciban.events.times import DAY, read_as
from deciban.events.values import LARGEST_UNIX_TIME, as_text

_NEARLY_ALL = 0.9
_YEAR = 365.25 * DAY
_EVENTS, _LIVES = (20 * _YEAR, 130 * _YEAR), (-70 * _YEAR, 130 * _YEAR)  # from 1990 and 1900, to 2100
_ISO_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d{8}T\d{4})")
_NUMBER = re.compile(r"-?\d{1,20}(\.\d+)?")
_COMPACT = {  # by width, the likelier first
    6: ("%y%m%d", "%Y%m"),
    8: ("%Y%m%d", "%y%m%d%H"),
    10: ("%Y%m%d%H", "%y%m%d%H%M"),
    12: ("%Y%m%d%H%M", "%y%m%d%H%M%S"),
    14: ("%Y%m%d%H%M%S",),
}
# Of SAS and Oracle, and a compact date beside a clock.
_PATTERNS = ("%d%b%Y", "%d%b%Y:%H:%M:%S", "%d-%b-%y %I.%M.%S.%f %p", "%Y%m%d %H:%M:%S", "%Y%m%d %H:%M")
_UNIX = ("seconds", "milliseconds", "microseconds", "nanoseconds")


def guess_format(name: Collection[str], values: Sequence[Any]) -> str | None:
    """`name` is the field's, in words. Empty if they need no format, and None if they are no times."""
    values = [
        it for it in values if not BLANK.fullmatch(text := as_text(it)[:40].casefold()) and text != "-1"
    ]
    if not values or isinstance(values[0], (bool, list, dict)):
        return None
    if _nearly_all([isinstance(it, str) and _ISO_DATE.match(it) for it in values]):
        return "" if _nearly_all([seconds_of(it, never=0.0) is not None for it in values]) else None
    # A number alone could be a telephone's, and 3.10.12 a version, so these need a time's name as well.
    if not (words.DATE | words.AFTERWARDS).intersection(name):
        return None
    texts = [as_text(it).strip() for it in values]
    if _nearly_all(list(map(_NUMBER.fullmatch, texts))):
        return _of_numbers(
            name, [it for it in filter(_NUMBER.fullmatch, texts) if seconds_of(it) is not None]
        )
    plain, day_first, month_first = (len(_read(texts, form)) for form in ("", *ORDERS))
    if max(day_first, month_first) < _NEARLY_ALL * len(texts):
        return next((it for it in _PATTERNS if _fall_in(_LIVES, texts[:20], it)), None)
    if plain >= max(day_first, month_first):
        return ""
    if day_first == month_first:
        return ORDERS[0] if texts[0].count(".") >= 2 else None  # nobody writes 12.31.2024
    return ORDERS[day_first < month_first]


def seconds_of(value: Any, form: str = "", never: float | None = None) -> float | None:
    """None if it cannot be read."""
    try:
        return never if (seconds := read_as(value, form)) is None else seconds
    except Rejected:
        return None


def _of_numbers(name: Collection[str], texts: list[str]) -> str | None:
    if not texts:
        return None
    is_named, is_date = bool(words.DATE.intersection(name)), bool(words.DAY.intersection(name))
    [(width, _)] = Counter(map(len, texts)).most_common(1)
    for pattern in _COMPACT.get(width, ()) if is_named else ():
        # Many a Unix time is a date by chance, so all must be.
        if _fall_in(_LIVES if is_date else _EVENTS, [it for it in texts if it.strip("9")], pattern, 0.99):
            return pattern
    units = Counter(map(_unit, texts))
    unit = max(units, key=_UNIX.index)
    if _fall_in(_EVENTS, texts, ""):
        return unit if len(units) == 1 or units[unit] >= _NEARLY_ALL * len(texts) else ""
    span = (max(map(float, texts)) - min(map(float, texts))) * TIME_UNITS[unit]
    if is_date and span > 3 * _YEAR and _fall_in(_LIVES, texts, unit):  # such as dates of birth
        return unit
    has_clock = any("." in text for text in texts)
    if (is_date or (is_named and has_clock)) and _fall_in(_EVENTS, texts, SPREADSHEET):
        return SPREADSHEET
    return "days" if is_date and _fall_in(_EVENTS, texts, "days") else None


def _unit(text: str) -> str:
    size = abs(float(text))
    return next((unit for unit in _UNIX if size * TIME_UNITS[unit] < LARGEST_UNIX_TIME), _UNIX[-1])


def _read(texts: list[str], form: str) -> list[float]:
    return [seconds for text in texts if (seconds := seconds_of(text, form)) is not None]


def _fall_in(span: tuple[float, float], texts: list[str], form: str, share: float = _NEARLY_ALL) -> bool:
    return sum(span[0] <= seconds < span[1] for seconds in _read(texts, form)) >= share * len(texts) > 0


def _nearly_all(found: Sequence[object]) -> bool:
    return sum(map(bool, found)) >= _NEARLY_ALL * len(found) > 0
