"""The ids closed lately, so that a record sent again changes nothing. The newest keep their case."""

from collections.abc import Iterator

from deciban.errors import damaged
from deciban.events.labels import VOID, Label
from deciban.scoring.state import layout
from deciban.scoring.state.case import Case
from deciban.scoring.state.case_rows import CaseRows
from deciban.scoring.state.entries import ENTRY
from deciban.scoring.state.watermark import Watermark
from deciban_connectors import raw

# How an id was closed. These are stored.
NO = 0
YES = 1
DROPPED = 2
EXPIRED_AS_NO = 3
VOIDED = 4
STOPPED = 5
ENDINGS: dict[Label | None, int] = {False: NO, True: YES, VOID: VOIDED}


class ClosedIds:
    """First in, first out. Each is remembered for a window from when it was closed."""

    def __init__(self, table: CaseRows, keep: float) -> None:
        self.serial = 0
        self._table, self._keep = table, keep

    def ending(self, case_id: str) -> int | None:
        row = self._table.get(case_id)
        return row[layout.RANK] if row is not None and row[layout.CLOSED] else None

    def case(self, case_id: str) -> Case | None:
        row = self._table.get(case_id)
        if row is None or row[layout.CLOSED] != layout.KEPT:
            return None
        if not isinstance(case := self._table.body(row), Case):
            raise damaged(ENTRY, "a label is in a kept case's place")
        return case

    def add(self, case_id: str, ending: int, start: float, case: Case | None) -> None:
        self.serial += 1
        self._put(case_id, ending, self.serial, start, case if self._keep else None)

    def amend(self, case_id: str, ending: int, case: Case | None) -> None:
        """Replace a case that is kept."""
        row = self._table.existing(case_id)
        self._put(
            case_id, ending, layout.serial_at(row, layout.SERIAL), layout.time_at(row, layout.SINCE), case
        )

    def scan(self) -> Iterator[tuple[str, int]]:
        """The ids and their endings."""
        for case_id, row in self._table.scan():
            if row[layout.CLOSED]:
                yield case_id, row[layout.RANK]

    def oldest(self, default: float) -> float:
        """When the earliest that is remembered was closed."""
        first = self._table.closed(layout.ID_ALONE).first() or self._table.closed(layout.KEPT).first()
        return default if first is None else layout.time_at(first, layout.SERIAL_BYTES)

    def make_room(self) -> None:
        table, room = self._table, self._table.room
        while room.closed + room.entries > room.max_entries and (
            self._let_go(layout.ID_ALONE, False) or self._let_go(layout.KEPT, False)
        ):
            pass
        while room.kept_size + room.size > room.max_size:
            if self._let_go(layout.KEPT, True):
                continue
            if table.timers(layout.UNSAMPLED).peek() is None:
                return
            if (case_id := table.timers(layout.UNSAMPLED).pop()) is not None:
                table.delete(case_id)

    def expire(self, watermark: Watermark, settled: float, most: int) -> None:
        """No label from before the time `settled` is still on its way."""
        for _ in range(most):
            first = self._table.closed(layout.KEPT).peek()
            if first is None:
                break
            start = layout.time_at(first, layout.SERIAL_BYTES)
            was_wild = start > watermark.now and not watermark.is_running(start)
            if not (start + self._keep <= settled or was_wild):
                break
            self._let_go(layout.KEPT, watermark.is_running(start))
        for _ in range(most):
            first = self._table.closed(layout.ID_ALONE).peek()
            if first is None or watermark.is_running(layout.time_at(first, layout.SERIAL_BYTES)):
                break
            self._let_go(layout.ID_ALONE, False)

    def _let_go(self, kind: int, keeps_id: bool) -> bool:
        """The oldest of a kind. False if there is none."""
        queue = self._table.closed(kind)
        if queue.peek() is None:
            return False
        if (case_id := queue.pop()) is not None:
            if keeps_id:
                self.amend(case_id, self.ending(case_id) or NO, None)
            else:
                self._table.delete(case_id)
        return True

    def _put(self, case_id: str, ending: int, serial: int, start: float, case: Case | None) -> None:
        header = self._table.header()
        header[layout.CLOSED], header[layout.RANK] = layout.ID_ALONE if case is None else layout.KEPT, ending
        raw.put_whole(header, layout.SERIAL, layout.SERIAL_BYTES, serial)
        layout.put_time(header, layout.SINCE, start)
        self._table.put(case_id, case)


def is_repeated(label: Label, ending: int) -> bool:
    """Whether a label says nothing new of an id that closed so."""
    return ending == ENDINGS[label] or (label is False and ending in (EXPIRED_AS_NO, STOPPED))
