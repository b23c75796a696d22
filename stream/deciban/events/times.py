"""A time as `fields.time_formats` says that it is written, in one field or in several, and its features."""

import re
from collections.abc import Mapping
from datetime import UTC
from functools import lru_cache
from typing import Any

from deciban.config.schema import DATE, ORDERS, SPREADSHEET, TIME_UNITS, Fields
from deciban.events.limits import MAX_TIME_LENGTH
from deciban.events.paths import both_spellings, find, find_first
from deciban.events.rejects import Rejected, brief
from deciban.events.values import as_text, in_calendar, read_time
from deciban_connectors.dates import ISO, TIME_OF_DAY, read_date, read_pattern, widened

DAY = _DAY = 86_400.0
_DAY_DECIMALS = 5  # about a second
_WEEKDAYS = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")  # from 1 January 1970
_SPREADSHEET_ORIGIN = -25_569 * DAY  # 30 December 1899, which allows for the leap day that 1900 never had
_SPANS = {"Sfs": 0.0, "M": 60.0, "HI": 3600.0, "dj": DAY, "mbB": 31 * DAY, "Yy": 366 * DAY}  # by directive
_CLOCK = re.compile(r":|\dT\d")
_MOMENT, _ZONE_STEP = 1e-3, 900.0  # seconds


class TimeReader:
    """Of several fields, those with patterns are read together, and the others are added to that."""

    def __init__(self, names: tuple[str, ...], formats: Mapping[str, str]) -> None:
        self._names = names
        self._formats = [formats.get(name, "") for name in names]

    def written(self, fields: dict[str, Any]) -> Any:
        if len(self._names) == 1:
            return find(fields, self._names[0])
        parts = [find(fields, name) for name in self._names]
        return " ".join([as_text(part) for part in parts if part is not None]) or None

    def read(self, fields: dict[str, Any]) -> float | None:
        """Unix seconds. Raises Rejected."""
        first = find(fields, self._names[0]) if self._names else None
        if first is None:
            return None
        if len(self._names) > 1:
            return self._read_parts(fields)
        return read_as(first, self._formats[0]) if self._formats[0] else read_time(first)

    def slack(self, fields: dict[str, Any], time: float) -> float:
        """How much later than `time` it may really have been, as a date leaves the hour open."""
        return (
            slack_of(find(fields, self._names[0]), self._formats[0], time) if len(self._names) == 1 else 0.0
        )

    def latest(self, fields: dict[str, Any]) -> float | None:
        """With its slack. None if it cannot be read."""
        try:
            time = self.read(fields)
        except Rejected:
            return None
        return None if time is None else time + self.slack(fields, time)

    def _read_parts(self, fields: dict[str, Any]) -> float | None:
        texts, patterns, seconds = [], [], []
        for name, form in zip(self._names, self._formats, strict=True):
            if (value := find(fields, name)) is None or value == "":
                continue
            text = as_text(value).strip()
            if not form and TIME_OF_DAY.fullmatch(text):
                seconds.append(read_as("1970-01-01 " + text, ORDERS[0]))
            elif "%" in form and not ISO.fullmatch(text):
                texts.append(widened(text, form))
                patterns.append(form)
            elif form or name == self._names[0]:
                seconds.append(read_as(value, form))
            else:
                raise Rejected("bad_time", f"{name!r} holds {brief(value)}: give its fields.time_formats")
        if texts:
            seconds.append(read_as(" ".join(texts), " ".join(patterns)))
        return None if None in seconds or not seconds else sum(filter(None, seconds), 0.0)


class TimeField:
    """What a time says as a feature: its hour, its weekday, and how far it is from the event.

    It is looked for at `paths`, the first of which is the event's own time if it `is_the_time`.
    """

    def __init__(self, name: str, paths: tuple[str, ...], form: str, strict: bool, is_the_time: bool) -> None:
        self.is_the_time = is_the_time
        self._name, self._paths, self._form, self._strict = name, paths, form, strict
        self._hour, self._weekday, self._ahead = name + ":hour", name + ":weekday", name + ":days_ahead"

    def read(self, fields: dict[str, Any]) -> float | None:
        """Unix seconds. None: it is missing or never or, unless it is `strict`, it is no time."""
        value = find_first(fields, self._paths)
        if value == "" or value != value:
            return None
        try:
            return read_as(value, self._form)
        except Rejected:
            if not self._strict:
                return None
            expected = f"not {self._form}" if self._form else "neither ISO 8601 nor a Unix time"
            raise Rejected(
                "bad_feature",
                f"{brief(self._name)} holds {brief(value)}, which is {expected}: "
                "mend it, see fields.time_formats, or take the field out of fields.times",
            ) from None

    def add(self, moment: float, event_time: float | None, into: dict[str, Any]) -> None:
        """In UTC, so that every spelling of one moment gives the same features."""
        second = int(moment // 1 % (7 * _DAY))  # of its week
        into[self._hour] = second // 3600 % 24
        into[self._weekday] = _WEEKDAYS[second // 86_400]
        if event_time is not None:
            into[self._ahead] = round((moment - event_time) / _DAY, _DAY_DECIMALS)


def formats_of(fields: Fields) -> dict[str, str]:
    """Under both spellings of each name."""
    return {it: form for name, form in fields.time_formats.items() for it in both_spellings([name], fields)}


def read_as(value: Any, form: str) -> float | None:
    """As `read_time`. ISO 8601 is always taken, so that a table's config serves its stream too."""
    if not form or form == DATE or value is None or isinstance(value, (dict, list, bool)):
        return read_time(value)
    if isinstance(value, str) and ISO.fullmatch(value.strip()):
        return read_time(value)
    try:
        if form in TIME_UNITS:
            return None if read_time(value) is None else _counted(float(value), form)
        return _spelled(as_text(value).strip(), form)
    except (ValueError, TypeError, OverflowError, Rejected):
        raise Rejected(
            "bad_time", f"the time {brief(value)} is not written as fields.time_formats says: {form}"
        ) from None


def slack_of(value: Any, form: str, time: float) -> float:
    if "%" in form and not ISO.fullmatch(as_text(value)):
        return _slack_of_pattern(form)
    if form == DATE and time % _ZONE_STEP == 0:  # midnight somewhere
        return DAY - _MOMENT
    if time % _DAY:
        return 0.0
    is_spelled_so = isinstance(value, str) and not (
        _CLOCK.search(value) or value.replace(".", "", 1).isdigit()
    )
    counts_days = form in ORDERS or TIME_UNITS.get(form) == DAY
    return DAY - _MOMENT if is_spelled_so or counts_days else 0.0


@lru_cache
def _slack_of_pattern(pattern: str) -> float:
    spans = [span for letters, span in _SPANS.items() if re.search(f"%[{letters}]", pattern)]
    return max(min(spans, default=0.0) - _MOMENT, 0.0)


def _counted(number: float, unit: str) -> float | None:
    if unit == "seconds":
        return in_calendar(number)
    # A fraction of a day is seldom exact, and a moment must equal itself in another spelling.
    seconds = number * TIME_UNITS[unit]
    return in_calendar(round(_SPREADSHEET_ORIGIN + seconds, 3) if unit == SPREADSHEET else round(seconds, 6))


def _spelled(text: str, form: str) -> float | None:
    if len(text) > MAX_TIME_LENGTH:
        raise ValueError(text)
    if not text.strip("0"):  # how programs write a date that is not set, though a clock may say it too
        return None if form in ORDERS or re.search("%[Yy]", form) else 0.0
    moment = (
        read_date(text, day_first=form == ORDERS[0])
        if form in ORDERS
        else read_pattern(widened(text, form), form)
    )
    if moment is not None:
        return in_calendar((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    if "-" not in text[1:]:
        raise ValueError(text)
    return read_time(text)
