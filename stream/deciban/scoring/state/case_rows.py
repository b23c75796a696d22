"""A partition's rows, one for each id. All change through here, so that the queues and counts stay true."""

from collections.abc import Callable, Iterator
from typing import Any

from deciban.config.rules import MAX_ENTITY_FIELDS
from deciban.envelope import Format
from deciban.errors import damaged
from deciban.model.row import Slots
from deciban.scoring.state import layout
from deciban.scoring.state.case import Entry
from deciban.scoring.state.delays import LEVELS
from deciban.scoring.state.entity_index import EntityIndex
from deciban.scoring.state.entries import ENTRY, Unsampled
from deciban.scoring.state.levels import Levels
from deciban.scoring.state.packing import Packer
from deciban.scoring.state.queue import Queue
from deciban.scoring.state.room import Room
from deciban_connectors.disk.rows import Rows

_NAMES = Format("list of a partition's feature names", b"SLOT", list[str])
_NOTE = b"\xff"  # starts the keys of the partition's own rows, as no id in UTF-8 can
_IN_NO_ORDER = bytes(layout.ENTITIES + 8 * MAX_ENTITY_FIELDS)


class CaseRows:
    """If it is `capped`, rows are also ordered by their rank in the sample. `places` is for entities."""

    def __init__(self, cache_bytes: int, capped: bool, places: int) -> None:
        orders = [layout.BY_DEADLINE, *layout.BY_AGE.values(), layout.BY_CLOSING]
        orders += [layout.BY_RANK] * capped + [layout.by_entity(place) for place in range(places)]
        self.rows = Rows(cache_bytes, orders)
        self.own = Room()  # what it holds
        self.room = Room()  # the worker's, once it is in service
        # By kind of turn, and by whether ages count from a due time.
        self.turns = [Levels(layout.SILENCE, 1 + due * LEVELS, LEVELS) for due in (0, 1)]
        self.turns += [Levels(layout.LABEL, 1 + due * 2, 2) for due in (0, 1)] + [
            Levels(layout.BATCH_END, 1, 1)
        ]
        self._capped, self._places = capped, places
        self.open()

    def open(self) -> None:
        """Queue the rows anew. Only those in memory are read."""
        rows = self.rows
        self._timers = [Queue(rows, layout.BY_DEADLINE, timer) for timer in range(layout.UNSAMPLED + 1)]
        self._closed = [Queue(rows, layout.BY_CLOSING, kind) for kind in range(layout.ID_ALONE + 1)]
        self.by_age = Queue(rows, layout.BY_AGE[layout.AGE], 1)
        self.by_rank = [Queue(rows, layout.BY_RANK, timer) for timer in (layout.CASE, layout.EARLY_LABEL)]
        self.by_entity = EntityIndex(rows, self._places) if self._places else None
        for levels in self.turns:
            levels.open(rows)
        self._use_names(_NAMES.unseal(names) if (names := self.note("names")) else [])
        self._last_id: str | None = None  # the one in hand, which a record asks for several times
        self._last_key = b""
        self._last_row: bytes | None = None
        cached = [(row[layout.SERIAL : layout.SINCE], key) for key, row in rows.cached() if key[:1] != _NOTE]
        for _, key in sorted(cached) if self._places else cached:
            self._queue(key, _checked(rows.get(key)), None)

    def timers(self, timer: int) -> Queue:
        return self._timers[timer]

    def closed(self, kind: int) -> Queue:
        return self._closed[kind]

    def get(self, case_id: str) -> bytes | None:
        if case_id != self._last_id:
            row = self.rows.get(key := case_id.encode())
            self._last_id, self._last_key, self._last_row = (
                case_id,
                key,
                None if row is None else _checked(row),
            )
        return self._last_row

    def existing(self, case_id: str) -> bytes:
        return _checked(self.get(case_id))

    def body(self, row: bytes) -> Any:
        return self._packer.unpack(row, layout.ENTITIES + 8 * row[layout.ENTITY_COUNT])

    def header(self) -> bytearray:
        """A blank one, to be filled in for the next `put`."""
        header = self._packer.start(layout.ENTITIES + 8 * self._places)
        header[layout.ENTITY_COUNT] = self._places
        return header

    def put(self, case_id: str, entry: Entry | Unsampled | None) -> None:
        self._replace(case_id, self._packer.pack(entry))
        if len(self._packer.slots.names) > self._names_stored:
            self._store_names()

    def delete(self, case_id: str) -> None:
        self._replace(case_id, None)

    def scan(self) -> Iterator[tuple[str, bytes]]:
        """Every id with its row, in no useful order. Rows may change meanwhile."""
        for key, row in self.rows.scan(b"", _NOTE):
            yield key.decode(errors="replace"), _checked(row)

    def retire_names(self, is_gone: Callable[[str], bool]) -> None:
        """Those of features that no row has any longer, since a name may be a user's value."""
        names = self._packer.slots.names
        if (left := ["" if is_gone(name) else name for name in names]) != names:
            self._use_names(left)
            self._store_names()

    def note(self, name: str) -> bytes | None:
        row = self.rows.get(_NOTE + name.encode())
        return None if row is None else row[len(_IN_NO_ORDER) :]

    def put_note(self, name: str, content: bytes) -> None:
        self.rows.put(_NOTE + name.encode(), _IN_NO_ORDER + content)

    def _use_names(self, names: list[str]) -> None:
        self._packer, self._names_stored = Packer(Slots(names)), len(names)

    def _store_names(self) -> None:
        self.put_note("names", _NAMES.seal(self._packer.slots.names))
        self._names_stored = len(self._packer.slots.names)

    def _replace(self, case_id: str, row: bytes | None) -> None:
        before = self.get(case_id)
        key = self._last_key
        if before is not None:
            self._count(before, -1)
        was_cached = self.rows.put(key, row)
        self._last_row = row
        if row is not None:
            self._count(row, 1)
            self._queue(key, row, before if was_cached else None)  # a queue may have left it to the disk
        if self.by_entity is not None and before is not None:
            self.by_entity.update(key, row, before)

    def _count(self, row: bytes, times: int) -> None:
        self.own.count(row, times)
        self.room.count(row, times)

    def _queue(self, key: bytes, row: bytes, before: bytes | None) -> None:
        timer = row[layout.TIMER]
        if not timer:
            self.closed(row[layout.CLOSED]).offer(key, row, before)
            return
        self.timers(timer).offer(key, row, before)
        if self._capped and timer != layout.UNSAMPLED:
            by_rank = self.by_rank[timer - 1]
            by_rank.offer(key, row, before)
        if row[layout.AGE]:
            self.by_age.offer(key, row, before)
        for levels in self.turns:
            levels.offer(key, row, before)
        if self.by_entity is not None:
            self.by_entity.update(key, row, None)


def _checked(row: bytes | None) -> bytes:
    if row is None or len(row) < layout.ENTITIES or row[layout.TIMER] > layout.UNSAMPLED:
        raise damaged(ENTRY, "its header is impossible")
    if bool(row[layout.TIMER]) == bool(row[layout.CLOSED]) or row[layout.CLOSED] > layout.ID_ALONE:
        raise damaged(ENTRY, "it must be either open or closed")
    return row
