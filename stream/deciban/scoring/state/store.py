"""A partition as a connector's store. It has a row for each id, and one for all else: its head."""

from collections.abc import Callable, Mapping
from typing import Annotated

from msgspec import Meta, Struct, structs

from deciban.envelope import Format
from deciban.errors import NONSENSE, damaged
from deciban.scoring.state.case import Entry
from deciban.scoring.state.entries import Unsampled
from deciban.scoring.state.migration import OldPartition
from deciban.scoring.state.open_cases import Filing
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.recent import RecentState
from deciban.scoring.state.room import SampleState
from deciban.scoring.state.stops import Stops
from deciban.scoring.state.turns import TurnsState
from deciban.scoring.state.watermark import WatermarkState

_Count = Annotated[int, Meta(ge=0, lt=2**47)]
_Size = Annotated[int, Meta(ge=0, lt=2**60)]


class _Head(Struct):
    watermark: WatermarkState
    sample: SampleState
    serials: tuple[_Count, _Count]  # of the entries, and of the closed ids
    counts: tuple[_Count, _Size, _Count, _Size, _Count]
    filing: Filing
    label_shapes: list[int]
    endings: _Count
    turns: TurnsState
    stops: Stops
    recent: RecentState


FORMAT = Format("head of a partition", b"HEAD", _Head)
_DELAYS = Format("record of the labels' delays", b"DLAY", TurnsState)  # large, and seldom changed


class CasesStore:
    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.rows = partition.table.rows
        self._old = OldPartition()
        self._is_open = False

    def apply(self, part_or_change: bytes) -> None:
        self._old.apply(part_or_change)

    def load(self, rows: Mapping[bytes, bytes]) -> None:
        """What `dump` gave."""
        for key, row in rows.items():
            self.rows.put(key, row)

    def dump(self) -> dict[bytes, bytes]:
        self.store_head()
        return dict(self.rows.scan())

    def open(self) -> None:
        """Go on from the rows, once they are in place."""
        partition, table = self.partition, self.partition.table
        if self._is_open or self._old.last is not None:
            return
        self._is_open = True
        table.open()
        if (sealed := table.note("head")) is None:
            if next(table.scan(), None):
                raise damaged(FORMAT.name, "it is missing")
            return
        head, delays = FORMAT.unseal(sealed), _DELAYS.unseal(table.note("delays") or b"")
        try:
            partition.watermark.restore(head.watermark)
            partition.sample.restore(head.sample)
            partition.cases.serial, partition.closed.serial = head.serials
            partition.cases.filing, partition.label_shapes = head.filing, head.label_shapes
            partition.endings, partition.stops = head.endings, head.stops
            partition.turns.restore(delays)
            partition.turns.restore(head.turns)
            partition.recent.restore(head.recent)
            table.own.add(head.counts, 1)
        except NONSENSE as error:
            raise damaged(FORMAT.name, error) from None

    def migrate(self) -> None:
        """If an earlier format was stored."""
        if self._old.last is not None:
            self._old.move_into(self.partition)
            self._old, self._is_open = OldPartition(), True
            self.partition.cases.filing = structs.replace(self.partition.cases.filing, ignored=())
            self.store_head()

    def edit(self, change: Callable[[str, Entry | Unsampled], bool]) -> None:
        """Offer every entry to `change`, and store those for which it says True, in bounded memory."""
        for case_id, entry in self.partition.entries():
            if change(case_id, entry):
                self.partition.rewrite(case_id, entry)
                if self.rows.needs_relief():
                    self.store_head()
                    self.rows.relieve()
        self.store_head()

    def store_head(self) -> None:
        partition, table = self.partition, self.partition.table
        turns = partition.turns.state(whole=False)
        if any(each.fitted is not None for each in turns.delays):
            table.put_note("delays", _DELAYS.seal(partition.turns.state(whole=True)))
            turns = partition.turns.state(whole=False)
        head = _Head(
            watermark=partition.watermark.state(),
            sample=partition.sample.state(),
            serials=(partition.cases.serial, partition.closed.serial),
            counts=table.own.counts(),
            filing=partition.cases.filing,
            label_shapes=partition.label_shapes,
            endings=partition.endings,
            turns=turns,
            stops=partition.stops,
            recent=partition.recent.store(),
        )
        table.put_note("head", FORMAT.seal(head))
        partition.touched = False
