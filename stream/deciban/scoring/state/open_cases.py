"""A partition's entries by id and by deadline."""

import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from deciban.errors import damaged
from deciban.events.event import NEVER
from deciban.scoring.state import delays, layout, room
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.case_rows import CaseRows
from deciban.scoring.state.entries import ENTRY, EarlyLabel, Unsampled
from deciban_connectors import raw

LEVELS = delays.LEVELS


class Filing(Struct, frozen=True):
    """What the config says of the rows. If it changes, all are written again."""

    reports_noes: bool
    places: int  # for the entities on whose yes a case is rescored
    ignored: tuple[str, ...] | None  # None while they are being written again


class OpenCases:
    def __init__(self, table: CaseRows, filing: Filing, settling: float) -> None:
        self.serial = 0
        self.filing = filing
        self._table, self._settling = table, settling

    def __len__(self) -> int:
        return self._table.own.entries

    def __contains__(self, case_id: str) -> bool:
        return self._row(case_id) is not None

    def get(self, case_id: str) -> Entry | None:
        row = self._row(case_id)
        entry: Entry | None = None if row is None else self._body(row)
        return entry

    def entry(self, case_id: str) -> Entry:
        entry = self.get(case_id)
        if entry is None:
            raise damaged(ENTRY, "it is queued, but not open")
        return entry

    def case(self, case_id: str) -> Case:
        entry = self.get(case_id)
        if not isinstance(entry, Case):
            raise damaged(ENTRY, "a label is in a case's place")
        return entry

    def unsampled(self, case_id: str) -> Unsampled | None:
        row = self._table.get(case_id)
        trace: Unsampled | None = self._body(row) if row and row[layout.TIMER] == layout.UNSAMPLED else None
        return trace

    def timer(self, case_id: str) -> tuple[float, int]:
        """Its deadline, and the serial number that settles ties."""
        row = self._table.existing(case_id)
        return layout.time_at(row, layout.DEADLINE), layout.serial_at(row, layout.SERIAL)

    def deadline(self, case_id: str) -> float:
        return layout.time_at(self._table.existing(case_id), layout.DEADLINE)

    def is_held(self, case_id: str) -> bool:
        """Whether it has a label, and waits only for its turn."""
        row = self._table.get(case_id)
        return row is not None and row[layout.LABEL] != 0

    def add(self, case_id: str, entry: Entry, deadline: float) -> None:
        self.serial += 1
        self.file(case_id, entry, deadline, self.serial)

    def update(self, case_id: str, entry: Entry | Unsampled) -> None:
        """Replace an entry, which keeps its timer."""
        self.reschedule(case_id, entry, self.deadline(case_id))

    def reschedule(self, case_id: str, entry: Entry | Unsampled, deadline: float) -> None:
        self.file(case_id, entry, deadline, layout.serial_at(self._table.existing(case_id), layout.SERIAL))

    def remove(self, case_id: str) -> None:
        self._table.delete(case_id)

    def pop_due(self, timer: int, now: float) -> str | None:
        """The id with the earliest deadline, if that has come. It must then be removed or rescheduled."""
        queue = self._table.timers(timer)
        while (first := queue.peek()) is not None and layout.time_at(first, 0) <= now:
            if (case_id := queue.pop()) is not None:
                return case_id
        return None

    def scan(self, without_deadline: bool = False) -> Iterator[tuple[str, Entry | Unsampled]]:
        for case_id, row in self._table.scan():
            if row[layout.TIMER] and (
                not without_deadline or layout.time_at(row, layout.DEADLINE) == math.inf
            ):
                yield case_id, self._body(row)

    def since(self, case: Case) -> float:
        """When its age was 0. Format 2 did not store it."""
        if case.since is not None:
            return case.since
        if case.settles is not None:
            return case.settles - self._settling
        return 0.0 if case.start == NEVER else case.start

    def file(self, case_id: str, entry: Entry | Unsampled, deadline: float, serial: int) -> None:
        """Store an entry under this timer, and in each queue in which it waits."""
        header = self._table.header()
        header[layout.TIMER] = _timer_of(entry)
        since = self._tag(header, entry) if isinstance(entry, Case) else 0.0
        raw.put_whole(header, layout.RANK, 4, room.rank(case_id))
        layout.put_time(header, layout.DEADLINE, deadline)
        raw.put_whole(header, layout.SERIAL, layout.SERIAL_BYTES, serial)
        layout.put_time(header, layout.SINCE, since)
        raw.put_whole(header, layout.SERIAL_AGAIN, layout.SERIAL_BYTES, serial)
        self._table.put(case_id, entry)

    def _tag(self, header: bytearray, case: Case) -> float:
        """Name the queues in which a case waits, and return when its age was 0."""
        is_due, reports_noes, places = (
            case.settles is not None,
            self.filing.reports_noes,
            header[layout.ENTITY_COUNT],
        )
        if case.turn is not None:
            if not 0 <= (turn := case.turn) < LEVELS:
                raise damaged(ENTRY, "it waits at a level that does not exist")
            header[layout.SILENCE] = 1 + is_due * LEVELS + turn
        if reports_noes and isinstance(case.label, bool):
            header[layout.LABEL] = 1 + is_due * 2 + (case.label is True)
        header[layout.BATCH_END], header[layout.AGE] = case.in_batch, reports_noes
        if places and case.label is None and case.visit is not None:
            for place, key in enumerate(list(case.visit.keys.values())[:places]):
                raw.put_whole(header, layout.ENTITIES + 8 * place, 8, key % 2**64)
        return self.since(case)

    def _row(self, case_id: str) -> bytes | None:
        row = self._table.get(case_id)
        return row if row is not None and 0 < row[layout.TIMER] < layout.UNSAMPLED else None

    def _body(self, row: bytes) -> Any:
        entry = self._table.body(row)
        if _timer_of(entry) != row[layout.TIMER]:
            raise damaged(ENTRY, "it is not what its header says")
        return entry


def _timer_of(entry: Entry | Unsampled) -> int:
    if isinstance(entry, Case):
        return layout.CASE
    return layout.EARLY_LABEL if isinstance(entry, EarlyLabel) else layout.UNSAMPLED
