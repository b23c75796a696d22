"""`--label-time`: each row becomes an event now and a label later, as they would have reached a daemon."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from deciban.config.schema import Fields
from deciban.scoring.decode import decode
from deciban.scoring.labels import LabelReader
from deciban.scoring.paths import find
from deciban.scoring.rejects import Rejected
from deciban.scoring.values import read_id, read_time
from deciban_connectors.contract import Record


class LateLabels:
    """Labels wait in a temporary database, which spills to disk, since all of a file's may wait at once."""

    def __init__(self, fields: Fields, label_time: str) -> None:
        self.counts: Counter[str] = Counter()
        self.longest_delay = 0.0
        self._fields = fields
        self._label_time = label_time
        self._labels = LabelReader(fields.positive, fields.negative)
        self._waiting = sqlite3.connect("")
        self._waiting.execute("CREATE TABLE labels (due, row, fields, PRIMARY KEY (due, row)) WITHOUT ROWID")
        self._first_due = math.inf
        self._previous_time = -math.inf

    def split(self, records: list[Record]) -> Iterator[Record]:
        for record in records:
            try:
                row = decode(record.value)
                labelled = self._labels.read(find(row, self._fields.label)) is not None
                time = read_time(self._required(row, self._fields.time))
                case_id = read_id(find(row, self._fields.id))
            except Rejected:
                yield record  # the engine rejects it, for the same cause
                continue
            except LookupError:
                self.counts["no_time"] += 1
                continue
            self.counts["out_of_order"] += time < self._previous_time
            self._previous_time = time
            yield from self.release(time)
            event = _without(_without(row, self._fields.label), self._label_time)
            if case_id is None:
                event[self._fields.id] = case_id = f"row {record.offset}"
            if labelled:
                self._hold(row, record.offset, case_id, time)
            yield Record(event, record.offset)

    def release(self, time: float = math.inf) -> Iterator[Record]:
        """The labels due by `time`, earliest first."""
        if time < self._first_due:
            return
        due = "FROM labels WHERE due <= ?"
        for row, fields in self._waiting.execute(f"SELECT row, fields {due} ORDER BY due, row", (time,)):
            yield Record(msgspec.json.decode(fields), row, from_labels=True)
        self._waiting.execute(f"DELETE {due}", (time,))
        (first,) = self._waiting.execute("SELECT min(due) FROM labels").fetchone()
        self._first_due = math.inf if first is None else first

    def not_counted(self, by_engine: Counter[str], expiry_teaches: bool) -> Counter[str]:
        """The rows that are in none of the figures, each under one cause."""
        causes = by_engine.copy()
        del causes["unmatched_label"]  # every label had an event, which is counted as expired or rejected
        causes["no_time"] = self.counts["no_time"]
        if not expiry_teaches:  # or else a label that never arrives is a no
            causes["no_label_time"] = self.counts["no_label_time"]
            causes["unlabelled"] -= causes["no_label_time"]
        return +causes

    def close(self) -> None:
        self._waiting.close()

    def _hold(self, row: dict[str, Any], offset: int, case_id: str, time: float) -> None:
        try:
            due = read_time(self._required(row, self._label_time))
        except (Rejected, LookupError):
            self.counts["no_label_time"] += 1
            return
        self.counts["label_before_event"] += due < time
        self.longest_delay = max(self.longest_delay, due - time)
        fields = self._fields
        label = {fields.id: case_id, fields.time: max(due, time), fields.label: find(row, fields.label)}
        self._waiting.execute(
            "INSERT INTO labels VALUES (?, ?, ?)", (due, offset, msgspec.json.encode(label))
        )
        self._first_due = min(self._first_due, due)

    @staticmethod
    def _required(row: dict[str, Any], path: str) -> Any:
        value = find(row, path)
        if value is None:
            raise LookupError(path)
        return value


def _without(row: dict[str, Any], path: str) -> dict[str, Any]:
    """A copy of a row with no value at a dotted path."""
    rest = {name: value for name, value in row.items() if name != path}
    if "." in path:
        for name, inner in rest.items():
            if isinstance(inner, dict) and path.startswith(name + "."):
                rest[name] = _without(inner, path[len(name) + 1 :])
    return rest
