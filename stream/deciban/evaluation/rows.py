"""Each row's score and inputs, in the order of the file."""

import itertools
import sqlite3
from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from deciban.evaluation.sorter import Entry, Sorter
from deciban.model import row
from deciban.names import LABELS, MADE_UP_ID
from deciban.scoring.fates import Fate
from deciban_connectors.contract import Record

SCORE_COLUMNS = "id", "probability", "decision", "reasons"
_pack, _unpack = msgspec.msgpack.encode, msgspec.msgpack.decode


class Row(NamedTuple):
    offset: int
    score: dict[str, Any]  # empty, like its inputs, if it was not scored
    packed: row.Row

    @property
    def inputs(self) -> dict[str, Any]:
        return self.packed.features()


class Rows:
    """They are scored in order of time, and an event has dozens of inputs, so they wait in a `Sorter`."""

    def __init__(self, database: sqlite3.Connection | None) -> None:
        self._offsets = array("q")  # of every row, in order
        self._scored = Sorter(1, database)
        self._slots = row.Slots()

    def count(self, records: list[Record]) -> list[Record]:
        self._offsets.extend([record.offset for record in records])
        return records

    def note(self, batch: list[Fate]) -> None:
        entries: list[Entry] = []
        for fate in batch:
            record, score = fate.record, fate.score
            if record is None or record.input == LABELS:
                continue
            if score is not None and fate.inputs is not None:
                own_id = None if fate.id == f"{MADE_UP_ID}{record.offset}" else fate.id
                said = own_id, score.probability, score.decision or None, _pack(score.reasons)
                entries.append((record.offset, said, self._slots.packed(fate.inputs)))
            elif isinstance(record.value, bytes) and record.decoded.label is not None and not fate.reject:
                entries.append((record.offset, None, None))  # a line of JSON that is only a label is no row
        self._scored.add(entries)

    def finish(self) -> None:
        self._scored.end_run()

    def __iter__(self) -> Iterator[Row]:
        entries = itertools.chain.from_iterable(self._scored)
        entry = next(entries, None)
        for offset in self._offsets:
            if entry is None or entry[0] != offset:
                yield Row(offset, {}, row.Row(None))
                continue
            (_, said, inputs), entry = entry, next(entries, None)
            if said is not None:
                score = dict(zip(SCORE_COLUMNS, said, strict=True))
                score["reasons"] = _unpack(score["reasons"])
                yield Row(offset, score, row.Row(None, self._slots, inputs))


def typed_reasons(reasons: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    """A typed column has one type for all features' values, so any that is not text is written as JSON."""

    def text(value: Any) -> str | None:
        return value if isinstance(value, str | None) else msgspec.json.encode(value).decode()

    return reasons and [
        it | {"feature": text(it["feature"]), "value": text(it["value"]), "text": it.get("text")}
        for it in reasons
    ]
