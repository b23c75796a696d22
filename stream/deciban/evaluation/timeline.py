"""An export's events and labels in the order in which they became known, however large it is.

Where the file does not say which came first, the label is the later: it follows every event of its moment.
"""

import itertools
import pickle
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from deciban.config.schema import parts
from deciban.detection.keys import Keys
from deciban.errors import DecibanError
from deciban.evaluation.progress import in_batches
from deciban.evaluation.sorter import Entry, Sorter
from deciban.events.decode import Decoder
from deciban.events.event import NEVER, Event, EventReader, label_event
from deciban.events.labels import Label
from deciban.events.rejects import Rejected
from deciban.events.times import TimeReader, formats_of
from deciban.names import EVENTS, LABELS, MADE_UP_ID
from deciban.scoring.policy import LabelPolicy
from deciban_connectors.contract import Record

# A record of the events is a row, or a label's own line. A label that was read already has no record.
_ROW, _LINE, _LABEL, _BAD_LABEL = range(4)
_SCHEMA = """
    CREATE TABLE turns (id, turn, PRIMARY KEY (id, turn)) WITHOUT ROWID;
    CREATE TABLE labels (id, packed, matched); CREATE INDEX of_events ON labels (id);
"""
# An entry is its turn, whether it follows that turn's rows, and its number, which give its order; and then
# its kind, id, row, record's value (or a label's time), label and weight.
_ORDERED_BY = 3
_END = NEVER, True, 0, _LABEL

Known = tuple[int, float | None, Label, float | None]  # a label's row, time, value and weight


class Timeline:
    """`leave_out` is told the cause and the row of what cannot be placed, and whether that is a label.

    Unless labels are `in_rows`, they are records of their own. With `no_is_silent`, a row with none is a no.
    """

    def __init__(
        self,
        keys: Keys,
        database: sqlite3.Connection,
        leave_out: Callable[[str, int, bool], None],
        *,
        in_rows: bool,
        no_is_silent: bool,
    ) -> None:
        config, file = keys.config, keys.file
        self.counts: Counter[str] = Counter()
        self.longest_delay, self._join = 0.0, keys.join
        self._config, self._database, self._leave_out = config, database, leave_out
        self._in_rows, self._no_is_silent, self._joins = in_rows, no_is_silent, file is not None
        self._reader, self._policy = EventReader(config), LabelPolicy(config.labels)
        self._label_time = (file.time if file and keys.time else None) or keys.label_time
        self._own = TimeReader(parts(config.fields.time), formats_of(config.fields))
        self._known = keys.label_clock()
        self._decoder = Decoder(None, config.fields)
        self._pending: list[Entry] = []
        self._held: list[Record] = []  # labels, until the rows of their moment have all gone
        self._placed = 0
        self._is_indexed, self._indexed = False, 0  # and how many of the pending entries are
        self._turn = NEVER  # of the last record
        database.executescript(_SCHEMA)
        self._sorter = Sorter(_ORDERED_BY, database)

    @property
    def is_at_once(self) -> bool:
        """Whether most labels follow their events with no delay."""
        return 2 * self.counts["at_once"] > self.counts["labels"]

    @property
    def has_every_label(self) -> bool:
        """Whether each event brings its own."""
        return self._in_rows and not self.counts["unlabelled"]

    def add_labels(self, records: Iterable[Record]) -> None:
        """A second file's, before the events. A time that cannot be read must not cost a label."""
        config = self._config
        fields = replace(config.fields, time=(), ignore=(*config.fields.ignore, *parts(self._label_time)))
        timeless = replace(config, input=replace(config.input, labels_time=None), fields=fields)
        reader, has_noes = EventReader(timeless), False
        for batch in in_batches(records):
            for record in batch:
                record.input = LABELS
            for record in self._read(batch, reader):
                label = record.decoded
                if label.error and label.error.cause == "no_label" and config.labels.filled:
                    continue
                if label.error:
                    self._put(NEVER, _BAD_LABEL, None, record.offset, record.value, None, None)
                    continue
                known = record.offset, self._known.latest(label.fields), label.label, label.weight
                self._database.execute("INSERT INTO labels VALUES (?, ?, 0)", (label.id, pickle.dumps(known)))
                self.counts["listed"] += 1
                has_noes = has_noes or label.label is False
        self._no_is_silent = not (has_noes or self._label_time)

    def add_events(self, batches: Iterable[list[Record]]) -> None:
        for batch in batches:
            for record in self._read(batch, self._reader):
                self._add(record, record.decoded)
            self._flush()
        if self.counts["listed"] and not self.counts["matched"]:
            raise DecibanError(f"no label matches, joining {self._join}: see fields.id and input.labels_id")
        for (packed,) in self._database.execute("SELECT packed FROM labels WHERE NOT matched"):
            self._leave_out("unmatched_label", pickle.loads(packed)[0], True)

    def __iter__(self) -> Iterator[Record]:
        """Decoded."""
        return itertools.chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[Record]]:
        self._flush()
        last: list[Entry] = []
        for entries in in_batches(itertools.chain.from_iterable(self._sorter)):
            yield self._records(last + entries)
            last = entries[-1:]
        yield self._records([*last, _END])

    def _records(self, entries: list[Entry]) -> list[Record]:
        """Of all but the last. Rows of one moment are all scored before any of their labels is learned."""
        unread = []
        for entry in entries[:-1]:
            if entry[3] != _LABEL:
                unread.append(Record(entry[6], entry[5], input=LABELS if entry[3] == _BAD_LABEL else EVENTS))
        read, records, held = iter(self._read(unread, self._reader)), [], self._held
        for at in range(len(entries) - 1):
            entry, following = entries[at], entries[at + 1]
            turn, _, _, kind, case_id, row, content, label, weight = entry
            is_shared = following[3] == _ROW and turn != NEVER and following[0] == turn
            if kind == _LABEL:
                records.append(_label(case_id, row, content, label, weight))
            else:
                record = next(read)
                event = record.decoded
                event.id, event.label, event.weight = case_id, label, weight
                if not (held or is_shared) or kind != _ROW or label is None:
                    records.append(record)
                elif self._is_only_a_label(event):
                    held.append(record)
                else:
                    event.id, event.label = case_id or f"{MADE_UP_ID}{row}", None
                    held.append(_label(event.id, row, event.time, label, None))
                    records.append(record)
            if held and not is_shared:
                records += held
                held.clear()
        return records

    def _add(self, record: Record, event: Event) -> None:
        if event.error:  # the scorer rejects it
            self._put(self._turn, _ROW, None, record.offset, record.value, None, None)
            return
        if event.time == NEVER and self._label_time and not self._joins:
            self._leave_out("no_time", record.offset, False)
            return
        is_line = event.label is not None and not self._in_rows
        turn, label, weight = self._turn_of(event, is_line), event.label, event.weight
        case_id, labels = event.id, self._labels_of(record, event)
        if self._label_time and labels:
            case_id, label = case_id or f"{MADE_UP_ID}{record.offset}", None
        elif labels:
            _, _, label, weight = labels[-1]
        elif label is None and self._no_is_silent:
            label = False
        kind = _LINE if is_line and turn != NEVER else _ROW
        weight = event.weight if weight is None else weight
        self._put(turn, kind, case_id, record.offset, record.value, label, weight)
        self.counts["unlabelled" if label is None else "labels"] += 1
        self.counts["at_once"] += label is not None and not is_line
        for known in labels if self._label_time else ():
            self._place(case_id, event, turn, known)

    def _turn_of(self, event: Event, is_line: bool) -> float:
        """A record stays behind the one before it if it has no time, or only repeats its event's."""
        time = event.time
        if time == NEVER or (time < self._turn and self._has(event.id, time)):
            return self._turn
        self.counts["out_of_order"] += time < self._turn
        self._turn = time
        return time + self._own.slack(event.fields or {}, time) if is_line else time

    def _has(self, case_id: str | None, time: float) -> bool:
        if case_id is None:
            return False
        if not self._is_indexed:  # only now, since a sorted file needs no index
            self._is_indexed = True
            for entries in self._sorter:
                self._index(entries)
        self._index(self._pending[self._indexed :])
        self._indexed = len(self._pending)
        query = "SELECT 1 FROM turns WHERE id = ? AND turn = ?"
        return self._database.execute(query, (case_id, time)).fetchone() is not None

    def _labels_of(self, record: Record, event: Event) -> list[Known]:
        """Those that do not stay in its row as they are."""
        if not self._joins:
            if not self._label_time or event.label is None:
                return []
            return [(record.offset, self._known.latest(event.fields or {}), event.label, None)]
        query = "SELECT packed, matched FROM labels WHERE id = ? ORDER BY rowid"
        found = self._database.execute(query, (event.id,)).fetchall()
        if found and not found[0][1]:
            self._database.execute("UPDATE labels SET matched = 1 WHERE id = ?", (event.id,))
            self.counts["matched"] += len(found)
        # A row that comes twice must not be a no the second time.
        return [pickle.loads(packed) for packed, matched in found if not (matched and self._label_time)]

    def _place(self, case_id: str | None, event: Event, turn: float, known: Known) -> None:
        row, time, label, weight = known
        if time is not None:
            known_at = time
            self.counts["labels"] += 1
            if known_at <= event.time:
                self.counts.update(at_once=1, before_event=int(known_at < event.time))
            self.longest_delay = max(self.longest_delay, known_at - turn if turn != NEVER else 0.0)
            self._put(max(known_at, turn), _LABEL, case_id, row, max(known_at, event.time), label, weight)
        elif not self._policy.silence_is_no:
            self._leave_out("no_label_time", row, True)
        elif label is not False:
            # As late as it could be. With a time of its own it would also say that this moment has come.
            self.counts.update(labels=1, untimed=1)
            end = self._policy.settles(event.due, turn) or turn + self._config.labels.window
            self._put(end - 1e-3, _LABEL, case_id, row, NEVER, label, weight)

    def _is_only_a_label(self, event: Event) -> bool:
        try:
            return event.id is not None and self._reader.features(event, False) is None
        except Rejected:
            return False

    def _put(
        self, turn: float, kind: int, case_id: str | None, row: int, content: Any, label: Any, weight: Any
    ) -> None:
        self._pending.append((turn, kind != _ROW, self._placed, kind, case_id, row, content, label, weight))
        self._placed += 1

    def _flush(self) -> None:
        self._sorter.add(self._pending)
        if self._is_indexed:
            self._index(self._pending[self._indexed :])
        self.counts["placed"], self._pending, self._indexed = self._placed, [], 0

    def _index(self, entries: list[Entry]) -> None:
        turns = [(entry[4], entry[0]) for entry in entries if entry[4] is not None]
        self._database.executemany("INSERT OR IGNORE INTO turns VALUES (?, ?)", turns)

    def _read(self, records: list[Record], reader: EventReader) -> list[Record]:
        reader.read_all(records, self._decoder.decode(records))
        return records


def _label(case_id: str, row: int, time: float, label: Label, weight: float | None) -> Record:
    return Record(None, row, input=LABELS, decoded=label_event(case_id, label, time, weight, None))
