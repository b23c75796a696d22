"""`--label-time` and `--labels`: each label reaches the engine when it would have reached a daemon."""

import itertools
import math
import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from deciban.config.schema import Config
from deciban.detection.labels_file import LabelsFile
from deciban.detection.outcomes import meaning
from deciban.events.decode import decode
from deciban.events.labels import LabelReader
from deciban.events.paths import find
from deciban.events.rejects import Rejected
from deciban.events.sample import seconds_of
from deciban.events.values import read_id, read_time
from deciban.names import LABELS
from deciban_connectors.buffer import LOOKAHEAD
from deciban_connectors.contract import Record


class _Row(NamedTuple):
    record: Record
    fields: dict[str, Any] | None  # None: the engine will reject it
    id: str | None = None
    time: float | None = None


class LateLabels:
    """Labels wait in a temporary database, which spills to disk, since all of a file's may wait at once.

    `leave_out` is told the cause and the row of each record that cannot be placed in time.
    """

    def __init__(self, config: Config, leave_out: Callable[[str, int, bool], None]) -> None:
        self.counts: Counter[str] = Counter()
        self.longest_delay = 0.0
        self._leave_out = leave_out
        self._silence_is_no = config.labels.on_expiry == "negative"
        self._time = config.input.labels_time or config.fields.time  # of a label
        self._fields = fields = config.fields
        self._labels = LabelReader(fields.positive, fields.negative, config.labels.void)
        self._waiting = sqlite3.connect("")
        self._waiting.execute(
            "CREATE TABLE labels (due, row, id, fields, PRIMARY KEY (due, row)) WITHOUT ROWID"
        )
        self._first_due = math.inf
        self._has_noes = False

    def split(self, records: Iterable[Record], label_time: str) -> Iterator[Record]:
        """Each row as an event now, and its label later."""
        fields = self._fields
        for (record, row, case_id, time), now in self._in_time(records):
            label = None if row is None else find(row, fields.label)
            if row is None or not self._is_readable(label):
                yield record  # the engine rejects it, for the same cause
                continue
            if time is None:
                self._leave_out("no_time", record.offset, False)
                continue
            yield from self._release(now)
            event = _without(_without(row, fields.label), label_time)
            if case_id is None:
                event[fields.id] = case_id = f"row {record.offset}"
            if label is not None and (due := seconds_of(find(row, label_time))) is not None:
                self.counts["label_before_event"] += due < time
                self.longest_delay = max(self.longest_delay, due - time)
                self._hold(
                    due, record.offset, {fields.id: case_id, self._time: max(due, now), fields.label: label}
                )
            elif label is not None:
                self._lacks_time(record)
            yield Record(event, record.offset)
        yield from self._release(math.inf)

    def join(self, records: Iterable[Record], file: LabelsFile, *, timed: bool) -> Iterator[Record]:
        """The events, with a second file's labels among them: by their times, or each after its event.

        With no time for silence to last, an event that a list of yeses lacks is a no.
        """
        yield from self._load(file, timed)
        fields = self._fields
        for (record, row, case_id, _), now in self._in_time(records):
            yield from self._release(now)
            yield Record(record.value if row is None else row, record.offset)
            if not timed and row is not None and case_id is not None:
                labels = list(self._take("id = ?", case_id))
                if not (labels or self._has_noes) and find(row, fields.label) is None:
                    no = {fields.id: case_id, fields.label: next(iter(fields.negative), False)}
                    labels.append(Record(no, record.offset, input=LABELS))
                yield from labels
        yield from self._release(math.inf)

    def close(self) -> None:
        self._waiting.close()

    def _in_time(self, records: Iterable[Record]) -> Iterator[tuple[_Row, float]]:
        """Each row, with the time that the file has reached there: the earliest that is still to come.

        Or else one date in 2098 would release every label that waits, before the events that they follow.
        """
        ahead: deque[_Row] = deque()
        rising: deque[_Row] = deque()  # those of `ahead` that are earlier than all behind them
        now = previous = -math.inf
        for row in itertools.chain(map(self._read, records), [None] * LOOKAHEAD):
            if row is not None:
                ahead.append(row)
                if row.time is not None:
                    self.counts["out_of_order"] += row.time < previous
                    previous = row.time
                    if row.time >= now:
                        while rising and (rising[-1].time or 0.0) > row.time:
                            rising.pop()
                        rising.append(row)
            if len(ahead) > (0 if row is None else LOOKAHEAD):
                first = ahead.popleft()
                if first.time is not None and rising:
                    now = rising[0].time or 0.0
                    if rising[0] is first:
                        rising.popleft()
                yield first, now

    def _read(self, record: Record) -> _Row:
        try:
            row = decode(record.value)
            written = find(row, self._fields.time)
            time = None if written is None else read_time(written)
            return _Row(record, row, read_id(find(row, self._fields.id)), time)
        except Rejected:
            return _Row(record, None)

    def _is_readable(self, label: Any) -> bool:
        try:
            self._labels.read(label)
        except Rejected:
            return False
        return True

    def _load(self, file: LabelsFile, timed: bool) -> Iterator[Record]:
        """Yields those that the engine will reject."""
        fields = self._fields
        yes = next(iter(fields.positive), True)
        for record in file.records:
            try:
                row = decode(record.value)
                case_id = read_id(find(row, fields.id))
            except Rejected:
                yield Record(record.value, record.offset, input=LABELS)
                continue
            label = {fields.id: case_id, fields.label: find(row, file.label) if file.label else yes}
            self._has_noes = self._has_noes or meaning(self._labels, label[fields.label]) is False
            if fields.weight is not None:
                label[fields.weight] = find(row, fields.weight)
            if not timed:
                self._hold(math.inf, record.offset, label)
            elif (due := seconds_of(find(row, file.time or ""))) is not None:
                self._hold(due, record.offset, label | {self._time: due})
            elif label[fields.label] is not None:
                self._lacks_time(record)
        if not timed:
            self._waiting.execute("CREATE INDEX by_id ON labels (id)")

    def _lacks_time(self, record: Record) -> None:
        if not self._silence_is_no:  # or else a label that never arrives is a no
            self._leave_out("no_label_time", record.offset, True)

    def _hold(self, due: float, offset: int, label: dict[str, Any]) -> None:
        values = due, offset, label[self._fields.id], msgspec.json.encode(label)
        self._waiting.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", values)
        self._first_due = min(self._first_due, due)

    def _release(self, time: float) -> Iterator[Record]:
        """The labels due by `time`, earliest first."""
        if time >= self._first_due:
            yield from self._take("due <= ?", time)
            (first,) = self._waiting.execute("SELECT min(due) FROM labels").fetchone()
            self._first_due = math.inf if first is None else first

    def _take(self, condition: str, value: object) -> Iterator[Record]:
        chosen = f"FROM labels WHERE {condition}"
        for row, fields in self._waiting.execute(f"SELECT row, fields {chosen} ORDER BY due, row", (value,)):
            yield Record(fields, row, input=LABELS)
        self._waiting.execute(f"DELETE {chosen}", (value,))


def _without(row: dict[str, Any], path: str) -> dict[str, Any]:
    """A copy of a row with no value at a dotted path."""
    rest = {name: value for name, value in row.items() if name != path}
    if "." in path:
        for name, inner in rest.items():
            if isinstance(inner, dict) and path.startswith(name + "."):
                rest[name] = _without(inner, path[len(name) + 1 :])
    return rest
