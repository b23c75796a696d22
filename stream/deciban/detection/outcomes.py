"""What became of the sample's events: each one's label, what that means, and how late it came."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

from msgspec import Struct

from deciban.config.schema import Fields, parts
from deciban.detection.keys import Keys
from deciban.events import words
from deciban.events.envelopes import INSERT, updated_at
from deciban.events.gate import placeholder
from deciban.events.labels import LabelReader
from deciban.events.paths import find
from deciban.events.rejects import Rejected
from deciban.events.sample import MOST, Column, Row, Sample
from deciban.events.time_guess import seconds_of
from deciban.events.times import TimeReader, formats_of
from deciban.events.values import find_id

YES = "true"  # the spelling of a label that is implied, or filled
_FILLED = LabelReader(filled=True)
_MAX_SPELLINGS = 1000  # a field with more is no label, and need not be counted further


class Case(Struct, gc=False, eq=False):
    at: int  # the index of its row
    event: Row
    time: float | None
    label: str | None = None  # the last one's spelling
    label_time: float | None = None


class Outcomes:
    def __init__(self, keys: Keys, sample: Sample) -> None:
        self.keys, self._fields = keys, keys.config.fields
        fields, self._ids, self._read_by = self._fields, keys.join.events, _read_by(keys)
        self.label_time = keys.file.time if keys.file else keys.label_time
        self._time, self._known = TimeReader(parts(fields.time), formats_of(fields)), keys.label_clock()
        self.has_inserts, self._change_prefix = INSERT in sample.changes, sample.change_prefix
        self.values: Counter[str] = Counter()  # of every label that was read, beyond the sample too
        self.latest = -math.inf  # the time that the reading reached
        self.later_delays: dict[str, list[float]] = {}  # by label, of the events beyond the sample
        self._cases: dict[str | int, Case] = {}
        for at, row in enumerate(sample.rows):
            case_id, time = _id_of(row, self._ids), self._time_of(row)
            case = self._cases.setdefault(at if case_id is None else case_id, Case(at, row, time))
            if fields.label not in row and fields.label in case.event:  # its label came first
                case.at, case.event, case.time, case.label_time = at, row, time, case.label_time or case.time
            self._note(row, case, time)
        # What a time leaves open of both an event and its label is no delay.
        timed = next((case for case in self._cases.values() if case.time is not None), None)
        self._slack = self._time.slack(timed.event, timed.time or 0.0) if timed and self.label_time else 0.0
        self._in_rows = sum(fields.label in case.event for case in self._cases.values())
        for row in keys.file.sample.rows if keys.file else ():
            label = self._label_of(row) or (YES if keys.config.labels.implied else None)
            self._take(label, self._cases.get(_id_of(row, keys.join.labels) or ""), self._known_at(row), None)

        # Without the labels whose event came before the sample.
        names = keys.names
        self.cases = [case for case in self._cases.values() if not case.event.keys() <= names]

    def under(self, keys: Keys, sample: Sample) -> "Outcomes":
        """Of the same sample, which is read again only if these keys read it otherwise."""
        if _read_by(keys) != self._read_by:
            return Outcomes(keys, sample)
        same = copy(self)
        same.keys, same._fields = keys, keys.config.fields
        return same

    @property
    def are_in_rows(self) -> bool:
        """Whether labels come with their events, and not as records of their own."""
        return 2 * self._in_rows > self.values.total() and not self.has_inserts

    def labels(self, meanings: Mapping[str, bool | None], silence_is_no: bool) -> list[bool | None]:
        """Of each of `cases`."""
        silence = False if silence_is_no else None
        return [silence if case.label is None else meanings.get(case.label) for case in self.cases]

    def note(self, record: dict[str, Any]) -> None:
        """Take the label of a record beyond the sample. No more is kept of it than that."""
        self._note(record, None, self._time_of(record))

    def is_complete(self) -> bool:
        """Whether both classes have shown, and each label came with its event."""
        return len(self.values) > 1 and self._in_rows >= MOST * len(self._cases)

    def delays(self, labels: Iterable[str]) -> list[float]:
        """How late these labels came, shortest first."""
        wanted = set(labels)
        delays = [delay for label in wanted for delay in self.later_delays.get(label, ())]
        for case in self._cases.values():
            if case.label in wanted and case.label_time is not None and case.time is not None:
                delays.append(case.label_time - case.time)
        return sorted(max(delay - self._slack, 0.0) for delay in delays)

    def _note(self, record: dict[str, Any], case: Case | None, time: float | None) -> None:
        if time and time > self.latest:
            self.latest = time
        if (label := self._label_of(record)) is not None:
            case = case or self._cases.get(_id_of(record, self._ids) or "")
            known = self._known_at(record)
            self._take(
                label, case, time if known is None and case and record is not case.event else known, time
            )

    def _take(self, label: str | None, case: Case | None, known: float | None, time: float | None) -> None:
        if label is None:
            return
        if label in self.values or len(self.values) < _MAX_SPELLINGS:
            self.values[label] += 1
        if self.keys.file and known is not None:
            self.latest = max(self.latest, known)
        if case is None and known is not None and time is not None:
            self.later_delays.setdefault(label, []).append(known - time)
        elif (
            case is not None and label != case.label and (known or math.inf) >= (case.label_time or -math.inf)
        ):
            case.label, case.label_time = label, known

    def _label_of(self, record: dict[str, Any]) -> str | None:
        if (label := self._present(record, self._fields.label)) is None or not self.keys.config.labels.filled:
            return label
        return {True: YES, False: label, None: None}[_FILLED.meaning(label)]

    def _known_at(self, record: dict[str, Any]) -> float | None:
        return (
            self._known.latest(record) if self.label_time and self._present(record, self.label_time) else None
        )

    def _present(self, record: dict[str, Any], name: str) -> str | None:
        text = "" if (value := find(record, name)) is None else placeholder(value)
        return text if text and text not in self._fields.missing.get(name, ()) else None

    def _time_of(self, record: dict[str, Any]) -> float | None:
        if self._change_prefix is not None and (updated := updated_at(record, self._change_prefix)):
            return seconds_of(updated)
        try:
            return self._time.read(record)
        except Rejected:
            return None


def _id_of(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    try:
        return find_id(record, names)
    except Rejected:
        return None


def _read_by(keys: Keys) -> tuple[Any, ...]:
    """All of the keys that `Outcomes` depends on."""
    fields, labels, file = keys.config.fields, keys.config.labels, keys.file
    times = parts(fields.time), keys.label_time, file and file.time, keys.known and keys.known.format
    formats = [formats_of(fields).get(name) for name in (*parts(fields.time), *parts(keys.label_time))]
    return keys.join, keys.names, times, formats, fields.label, fields.missing, labels.filled, labels.implied


def given_meaning(fields: Fields, value: str) -> bool | None:
    """What the user's lists say of a value, or else its usual spelling. `--positive 0` leaves 1 unsaid."""
    usual, said = LabelReader(), LabelReader(fields.positive, fields.negative).meaning(value)
    is_listed = LabelReader((), fields.positive).meaning(value) is False
    if said and not is_listed and not all(map(usual.meaning, fields.positive)):
        return None
    return said


def guess_meanings(values: Mapping[str, int], fields: Fields) -> dict[str, bool | None]:
    """For each value, yes, no or None for void. Where no word tells, the commonest is the no."""
    meanings = {value: it for value in values if (it := given_meaning(fields, value)) is not None}
    unknown = [
        Column(value) for value in sorted(values.keys() - meanings.keys(), key=lambda it: (-values[it], it))
    ]
    rest = []
    for text in unknown:
        if text.says(words.YES | words.NO) and not fields.positive:
            meanings[text.name] = text.says(words.NO) == text.says(words.NEGATIONS)
        elif not text.says(words.UNDECIDED) or (len(values) == 2 and text.says({"declined", "denied"})):
            rest.append(text.name)
    if rest and False not in meanings.values() and len(values) > 1:
        meanings[rest.pop(0)] = False
    if True not in meanings.values() and not fields.positive:
        meanings |= dict.fromkeys(rest, True)
    return {value: meanings.get(value) for value in values}
