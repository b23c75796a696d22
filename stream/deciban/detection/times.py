"""Which fields are the event's time and the label's, and how each is read."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from statistics import median
from typing import NamedTuple

from deciban.config.schema import DATE, ORDERS, TIME_UNITS
from deciban.events import words
from deciban.events.gate import placeholder
from deciban.events.rejects import Rejected
from deciban.events.sample import MOST, Column, Row, Sample
from deciban.events.time_guess import guess_format, seconds_of
from deciban.events.times import DAY, TimeReader
from deciban.events.values import as_text
from deciban_connectors.dates import LOCAL_MIDNIGHT, TIME_OF_DAY

_CALENDAR = {"year": ("%Y",), "month": ("%m", "%b", "%B"), "day": ("%d",)}
_CLOCK = {"hour": 24, "minute": 60, "second": 60}
_UNITS = {"ms": "milliseconds", "millis": "milliseconds", "day": "days", "hour": "hours"}
_UNITS |= {unit: unit for unit in TIME_UNITS}
_MANY_VALUES = 50  # more than the days of a month


class Time(NamedTuple):
    formats: dict[str, str]  # of each of its fields, the day first
    seconds: dict[int, float]  # by row
    is_counted: bool = False  # from an origin that is not known

    @property
    def order(self) -> float:
        """The share of the rows that are in order, whichever way they are sorted."""
        steps = [later - earlier for earlier, later in itertools.pairwise(self.seconds.values())]
        return 1 - min(sum(it < 0 for it in steps), sum(it > 0 for it in steps)) / max(len(steps), 1)

    @property
    def is_sorted(self) -> bool:
        """Oldest first, but for jitter. Most rows of a file in order of card follow the one above too."""
        times = list(self.seconds.values())
        steps = [
            later >= earlier for earlier, later in zip(times, times[len(times) // 10 + 1 :], strict=False)
        ]
        return sum(steps) >= MOST * len(steps)

    @property
    def has_clock(self) -> bool:
        return any(seconds % DAY for seconds in self.seconds.values())


def time_of(column: Column) -> Time:
    return Time({column.name: column.format or ""}, column.seconds)


def read_time_in(names: tuple[str, ...], given: dict[str, str], sample: Sample) -> Time | None:
    """The time that a config names, with a format found for each field that it gives none."""
    columns = [sample.columns[name] for name in names if name in sample.columns]
    if not columns or len(columns) < len(names):
        return None
    found = find_time(columns, sample.rows)
    guessed = found.formats if found else {}
    formats = {it.name: given.get(it.name) or guessed.get(it.name) or it.format or "" for it in columns}
    return found if found and found.formats == formats else _read(formats, sample.rows)


def find_time(columns: Collection[Column], rows: list[Row]) -> Time | None:
    """Of the times that most records have, the one by which they are sorted, or else the likeliest name."""
    columns = [column for column in columns if 2 * len(column.cells) >= len(rows)]

    def rank(time: Time) -> tuple[float, ...]:
        name, order = Column(next(iter(time.formats))), time.order
        return (
            name.name.lower() == "time",
            not name.says(words.AFTERWARDS),
            name.says(words.EVENT) or not name.says(words.OF_AN_ENTITY),
            order >= MOST and (1 + time.has_clock + round(order, 2)),
            not name.says(words.CLIENT),
            name.says(words.EVENT_TIME),
            len(set(time.seconds.values())),
        )

    def is_the_events(time: Time) -> bool:
        """A table of customers has dates of birth, and no event's time."""
        name = Column(next(iter(time.formats)))
        is_named = name.says(words.EVENT_TIME) or len(name.words) == 1
        return len(set(time.seconds.values())) > 1 and (time.order >= MOST or is_named)

    dated = [time_of(column) for column in columns if column.is_time]
    dated += [_read(formats, rows) for formats in _calendars(columns)]
    best = max(filter(is_the_events, dated), key=rank, default=None)
    if best is None:
        return max(_counted(columns), key=rank, default=None)
    return best if best.has_clock else _with_clock(best, columns, rows)


def read_beside(time: Time, columns: Iterable[Column], label_time: str | None) -> None:
    """Give each column its format. Beside a time from an origin, later ones have the same origin."""
    for column in columns:
        if column.name in time.formats:
            column.read_as(time.formats[column.name])
        elif time.is_counted and not column.is_time and column.mostly(int, float):
            [unit] = time.formats.values()
            later = {at: it * TIME_UNITS[unit] for at, it in column.cells.items() if it != 0 and it != -1}
            is_named = column.says(words.TIME) and not column.ends_in(words.CODE)
            if column.name == label_time or (is_named and follows(later, time.seconds)):
                column.read_as(unit)


def read_as_named(column: Column | None) -> None:
    """The user has said that it holds times, so its name need not."""
    if column and not column.is_time:
        form = guess_format(["date"], column.tried)
        if form is not None or column.seconds:
            column.read_as(form or "")


def find_label_time(columns: Iterable[Column], time: dict[int, float], label: str) -> Column | None:
    """A time that follows the event's, and is named after the label or its outcome."""
    of_label = {word for word in words.of(label) if word != "is"}

    def is_later(column: Column) -> bool:
        slack = DAY * column.is_days
        return follows({at: it + slack for at, it in column.seconds.items() if it > 0}, time)

    later = [it for it in columns if it.is_time and it.says(words.AFTERWARDS | of_label) and is_later(it)]
    return max(later, key=lambda column: (column.says(of_label), column.says({"label"})), default=None)


def label_format(column: Column, events: Time | None, *, in_row: bool) -> str:
    """A frame or a database writes a date as its midnight, in some zone."""
    form, known = column.format or "", {at: it for at, it in column.seconds.items() if it > 0}
    if events is None or not events.has_clock or events.is_counted or not known:
        return form
    hours = {it % DAY for it in known.values()}  # two, with summer time
    is_early = in_row and any(it < events.seconds.get(at, it) for at, it in known.items())
    if not (hours == {0} or column.looks_like(LOCAL_MIDNIGHT) or (len(hours) <= 2 and is_early)):
        return form
    if "%" in form:
        return re.sub("%[HMS]", "00", form)
    return DATE if _is_plain(form) else form


def shared_format(of_events: str, of_labels: str) -> str:
    """For a name that both files have: none, where each can be read by its size or by its own table."""
    if of_events != of_labels and all(_is_plain(it) or it in ORDERS for it in (of_events, of_labels)):
        return DATE if of_labels == DATE else ""
    return of_events or of_labels


def _is_plain(form: str) -> bool:
    return form in ("", DATE) or TIME_UNITS.get(form, DAY) <= 1.0


def unset(column: Column, *, is_of_labels: bool) -> list[str]:
    """What a column of times has in place of none: -1, 0 or, where nothing can be so early, 1970."""
    odd = (
        it for it in column.counts if as_text(it) in ("0", "-1") or (is_of_labels and _is_early(it, column))
    )
    return list(dict.fromkeys(map(placeholder, odd)))[:10]


def follows(later: dict[int, float], time: dict[int, float]) -> bool:
    """Whether it is mostly after the event, and seldom over a day before: a date may lack its hour."""
    delays = [seconds - time[at] for at, seconds in later.items() if at in time]
    return (
        bool(delays) and sum(delay > -DAY for delay in delays) >= MOST * len(delays) and median(delays) >= 0
    )


def _is_early(value: object, column: Column) -> bool:
    return column.counts[value] > 1 and (seconds_of(value, column.format or "") or 0.0) <= 0.0


def _read(formats: dict[str, str], rows: list[Row]) -> Time:
    reader, seconds = TimeReader(tuple(formats), formats), {}
    for at, row in enumerate(rows):
        try:
            if (time := reader.read(row)) is not None:
                seconds[at] = time
        except Rejected:
            continue
    return Time(formats, seconds if len(seconds) >= MOST * len(rows) else {})


def _stem(name: str) -> set[str]:
    """What is left of `txn_date` and of `txn_time`."""
    return set(words.of(name)) - words.TIME - {*_CALENDAR, *_CLOCK, "of"}


def _part(word: str, stem: set[str], columns: Iterable[Column]) -> Column | None:
    named = (it for it in columns if it.says({word}) and _stem(it.name) == stem)
    return next((it for it in named if not (word == "month" and it.says({"day"}))), None)


def _calendars(columns: Collection[Column]) -> Iterator[dict[str, str]]:
    """Each year, month and day in columns of their own."""
    for year in (column for column in columns if column.says({"year"})):
        formats = {}
        for word, patterns in _CALENDAR.items():
            if part := _part(word, _stem(year.name), columns):
                fitting = (it for it in patterns if seconds_of(part.tried[0], it) is not None)
                formats[part.name] = next(fitting, "")
        if len(formats) == len(_CALENDAR) and all(formats.values()):
            yield formats


def _with_clock(day: Time, columns: Collection[Column], rows: list[Row]) -> Time:
    """The time of day that has the date's own stem, or one by which the days' rows are sorted."""
    stem = _stem(next(iter(day.formats)))
    clocks = [
        {it.name: form} for it in columns if it.name not in day.formats and (form := _clock(it)) is not None
    ]
    for each in stem, set[str]():
        hands = ((word, _part(word, each, columns)) for word in _CLOCK)
        clocks.append({it.name: word + "s" for word, it in hands if it and _is_within(it, _CLOCK[word])})
    for clock in sorted(filter(None, clocks), key=lambda it: _stem(next(iter(it))) != stem):
        time, own = _read(day.formats | clock, rows), _stem(next(iter(clock)))
        if time.seconds and (own == stem or not (own and stem) or time.order >= MOST):
            return time
    return day


def _clock(column: Column) -> str | None:
    """The format of its times of day."""
    if column.looks_like(TIME_OF_DAY):
        return ""
    if not column.ends_in({"time"}) or not _is_within(column, 240_000):
        return None
    if _is_within(column, 1):
        return "days"
    latest = max(map(float, column.tried))
    pattern = "%H%M%S" if latest >= 2400 else "%H%M"
    if latest >= 1000 and all(seconds_of(it, pattern) is not None for it in column.tried):
        return pattern
    return "seconds" if DAY / 2 < latest < DAY else None


def _is_within(column: Column, end: float) -> bool:
    return all(as_text(it).replace(".", "", 1).isdecimal() and float(it) < end for it in column.tried)


def _counted(columns: Iterable[Column]) -> Iterator[Time]:
    """Numbers that rise through the file under a time's name, such as the seconds since it began."""
    for column in columns:
        if (
            column.mostly(int, float)
            and column.says(words.DATE - words.DAY)
            and not column.ends_in(words.CODE)
        ):
            unit = next((_UNITS[word] for word in column.words if word in _UNITS), "seconds")
            read = {at: seconds_of(it, unit) for at, it in column.cells.items()}
            time = Time({column.name: unit}, {at: it for at, it in read.items() if it is not None}, True)
            is_varied = len(column.counts) >= (2 if column.name == "time" else _MANY_VALUES)
            if is_varied and time.seconds and (time.order >= MOST or column.ends_in(words.STAMP)):
                yield time
