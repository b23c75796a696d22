"""The records that are in none of the figures: how many, which, and how to mend it."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from deciban.config.schema import Config
from deciban.events.paths import find
from deciban.events.rejects import brief
from deciban.events.values import as_text
from deciban.names import LABELS
from deciban.scoring import fates
from deciban.scoring.fates import Fate
from deciban_connectors.files.source import LISTED_ROWS, place

NOT_COUNTED = "NOT COUNTED: "
MATURING = ("unlabelled", "maturing")  # causes
NEW_ID = (
    "if the id names a customer and not an event, rename that column, "
    "or pass --config with a file that says `fields: {id: []}`"
)
_CORRECTIONS = "if a later label replaces an earlier one, take labels.corrections out of the config"
_CAUSES = {
    fates.RESENT: "resent_events",
    fates.REPEATED: "repeated_labels",
    fates.REPEATED_EARLY: "repeated_labels",
    fates.UNSAMPLED: "unsampled_labels",
    fates.VOIDED: "void",
    fates.EXPIRED: "expired",
}
_ADVICE = {
    "repeated_labels": "their id had been labelled before: {ids}",
    "resent_events": "their id had been closed before: {ids}",
    "corrections": "their id had been labelled before, so only their label was taken, as a correction: {ids}",
    "contradicting_label": "their id already had the opposite label: {opposite}",
    "unsampled_labels": "more cases were open than labels.max_open allows: raise it in a --config",
    "void": "their label is in labels.void",
    "unlabelled": "{waiting} by the end of the file",
    "maturing": "labels of the other class were still to come, so these would have skewed the figures",
    "expired": "they had no label within labels.window",
    "unmatched_label": "no event has their id, or none within labels.window of them",
    "no_time": "they have no time, which --label-time needs: fill it in, or set fields.time in a --config",
    "no_label_time": "their label has no readable time: fill it in or, if a no never arrives, "
    "set labels.on_expiry to negative in a --config",
}
_NEITHER = (
    "neither yes nor no: name it with --positive or --negative, or list it under labels.void in a --config"
)
_FORMATS = " (JSON Lines has one object on each line, and a table's name ends in .csv, .tsv or .parquet)"
_NOT_JSON = "the record is not JSON:", "the record is JSON, but"  # the other messages name their own cure
_TOO_LATE = ("late_label", "unmatched_label")  # the second, once its id is forgotten
_FIELDS_OF_A_LABEL = 3  # its id, its time and itself: a record with more may be another event
_MAX_LABELS = 20  # unknown ones that are told apart


class Omission(NamedTuple):
    cause: str
    records: int
    rows: list[str]  # the first few
    reason: str
    of_labels_file: bool = False

    def warning(self, noun: str) -> str:
        """`noun` is what a record is called in this file: a row or a line."""
        first = f", first {noun} {self.rows[0]}" + " of the labels" * self.of_labels_file
        return f"{NOT_COUNTED}{self.records:,} {noun}{'s' * (self.records != 1)}{first}: {self.reason}"


class LateYeses(Struct):
    """Those that came after their case had closed as a no, for want of a label."""

    counted_as_yes: int  # while it was kept
    counted_as_no: int
    first_row: str | None  # of the latter

    def __str__(self) -> str:
        ends = []
        if self.counted_as_yes:
            ends.append(f"{self.counted_as_yes:,} corrected their cases, and count as yeses")
        if self.counted_as_no:
            ends.append(
                f"{self.counted_as_no:,} came after labels.keep too (first at {self.first_row}), "
                "so their events were learned and judged as noes"
            )
        total = self.counted_as_yes + self.counted_as_no
        return f"labels.window is too short for {total:,} of the yeses: {'; '.join(ends)}"


class LeftOut:
    """Each row is under the first cause that befell it. `parts` are the files of the events, and then
    those of the labels, if they have their own.
    """

    def __init__(self, config: Config, parts: list[Sequence[str]]) -> None:
        self._label = config.fields.label
        self._silence_is_no = config.labels.on_expiry == "negative"
        self._parts, self._joins = parts, len(parts) > 1
        self._causes: dict[tuple[bool, int], tuple[str, str]] = {}  # by file and row, each with any reason
        self._open: dict[str | None, int] = {}  # the row of each case
        self._labelled: set[str | None] = set()  # the open cases that have a label
        self._lost: dict[str | None, int] = {}  # the same, of those that were given up with no label
        self._early: dict[str | None, tuple[bool, int]] = {}  # the place of each label that waits
        self._messages: dict[str, str] = {}  # the first of each cause
        self._bad_labels: set[str] = set()
        self._silent = array("q")  # the hash of each id whose silence was taken for a no
        self._strays: dict[tuple[bool, int], tuple[int, object, str]] = {}  # labels that joined no open case

    def add(self, cause: str, row: int, of_labels: bool = False, reason: str = "") -> None:
        self._causes.setdefault((of_labels and self._joins, row), (cause, reason))

    def note(self, batch: Iterable[Fate]) -> None:
        for fate in batch:
            if fate.record is None:
                self._note_ending(fate)
                continue
            row, of_labels = fate.record.offset, fate.record.input == LABELS
            label = fate.record.decoded.label
            if self._silence_is_no and label is not None and fate.what not in (fates.SCORED, fates.JOINED):
                self._strays[of_labels and self._joins, row] = hash(fate.id), label, fate.what
            if fate.what == fates.SCORED:
                self._end(fate.id, "unlabelled")  # the last event that had no id
                self._open[fate.id] = row
                if self._early.pop(fate.id, None) or label is not None:
                    self._labelled.add(fate.id)
            elif fate.what == fates.JOINED:
                self._labelled.add(fate.id)
            elif fate.what == fates.CORRECTED:
                if not of_labels and len(fate.record.decoded.fields) > _FIELDS_OF_A_LABEL:
                    self.add("corrections", row)
            elif fate.what == fates.EARLY:
                self._early.setdefault(fate.id, (of_labels, row))
            elif fate.what in _CAUSES or fate.reject:
                self._leave_out(fate, of_labels, row)

    def late_yeses(self, noun: str) -> LateYeses | None:
        """At the end of the file. Their events are in the figures, so these leave the omissions."""
        was_silent = np.isin([key for key, _, _ in self._strays.values()], np.array(self._silent))
        late = list(compress(self._strays.items(), was_silent))
        corrected = {key for _, (key, label, what) in late if what == fates.CORRECTED and label is True}
        lost = []
        for row, (key, label, _) in late:
            if key not in corrected and self._causes.get(row, ("",))[0] in (*_TOO_LATE, "repeated_labels"):
                del self._causes[row]
                lost += [row] * (label is True)
        first = next(
            (f"{noun} {place(row, self._parts[of_labels])}" for of_labels, row in sorted(lost)), None
        )
        return LateYeses(len(corrected), len(lost), first) if corrected or lost else None

    def omissions(self, *, rounded_ids: bool, has_updates: bool) -> Iterator[Omission]:
        """At the end of the file."""
        for case_id in list(self._open):
            self._end(
                case_id, "maturing" if case_id in self._labelled and not self._silence_is_no else "unlabelled"
            )
        groups: defaultdict[tuple[bool, str, str], list[int]] = defaultdict(list)
        for (of_labels, row), why in self._causes.items():
            groups[(of_labels, *why)].append(row)
        ids = "the ids look rounded by a spreadsheet: export them again, as text" if rounded_ids else NEW_ID
        opposite = ids if rounded_ids else _CORRECTIONS
        if any(cause == "repeated_labels" for _, cause, _ in groups) and not (rounded_ids or has_updates):
            opposite += f"; {NEW_ID}"
        waiting = "their labels.window had not passed" if self._silence_is_no else "they had no label"
        for (of_labels, cause, reason), rows in groups.items():
            advice = _ADVICE.get(cause, "").format(ids=ids, opposite=opposite, waiting=waiting)
            reason = reason or advice or self._messages[cause]
            first = [place(row, self._parts[of_labels]) for row in heapq.nsmallest(LISTED_ROWS, rows)]
            yield Omission(cause, len(rows), first, reason, of_labels)

    def _note_ending(self, fate: Fate) -> None:
        if self._silence_is_no and fate.what == fates.LEARNED and fate.id not in self._labelled:
            self._silent.append(hash(fate.id))
        self._labelled.discard(fate.id)
        if fate.id in self._early:
            self._leave_out(fate, *self._early.pop(fate.id))
        elif fate.what == fates.LEARNED:
            self._open.pop(fate.id, None)
            self._causes.pop((False, self._lost.pop(fate.id, 0)), None)  # its label came while it was kept
        else:
            if fate.what != fates.VOIDED:
                self._lost[fate.id] = self._open[fate.id]
            self._end(fate.id, _CAUSES[fate.what])

    def _end(self, case_id: str | None, cause: str) -> None:
        if case_id in self._open:
            self.add(cause, self._open.pop(case_id))

    def _leave_out(self, fate: Fate, of_labels: bool, row: int) -> None:
        cause, reason = fate.reject.cause if fate.reject else _CAUSES[fate.what], ""
        if fate.reject and cause not in self._messages:
            self._messages[cause] = fate.reject.message + _FORMATS * fate.reject.message.startswith(_NOT_JSON)
        if cause == "bad_label" and fate.record:
            label = brief(as_text(find(fate.record.decoded.fields, self._label)))
            if len(self._bad_labels) < _MAX_LABELS:
                self._bad_labels.add(label)
            said = f"the label {label}" if label in self._bad_labels else "each has yet another label that"
            reason = f"{said} is {_NEITHER}"
        elif cause in ("late_label", "unsampled_labels") and fate.id in self._lost:
            self._causes.pop((False, self._lost.pop(fate.id)), None)  # one case, told better by its label
        self.add(cause, row, of_labels, reason)


def by_cause(omissions: Iterable[Omission]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for omission in omissions:
        counts[omission.cause] += omission.records
    return dict(counts)
