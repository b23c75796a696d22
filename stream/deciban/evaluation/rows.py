"""Each row's score and inputs, in the order of the file."""

import pickle
import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from deciban.names import LABELS, MADE_UP_ID
from deciban.scoring.fates import Fate
from deciban_connectors.contract import Record

SCORE_COLUMNS = "id", "probability", "decision", "reasons"


class Row(NamedTuple):
    offset: int
    score: dict[str, Any]  # empty, like its inputs, if it was not scored
    inputs: dict[str, Any]


class Rows:
    """They wait on disk, since they are scored in order of time and an event has dozens of inputs."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._offsets = array("q")  # of every row, in order
        self._database = database
        database.executescript("CREATE TABLE scored (offset INTEGER PRIMARY KEY, packed); BEGIN")

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self._offsets.append(record.offset)
            yield record

    def note(self, batch: list[Fate]) -> None:
        rows: list[tuple[int, bytes | None]] = []
        for fate in batch:
            record, score = fate.record, fate.score
            if record is None or record.input == LABELS:
                continue
            if score is not None:
                own_id = None if fate.id == f"{MADE_UP_ID}{record.offset}" else fate.id
                said = (
                    own_id,
                    score.probability,
                    score.decision or None,
                    msgspec.msgpack.decode(msgspec.msgpack.encode(score.reasons)),
                )
                rows.append((record.offset, pickle.dumps((said, fate.inputs))))
            elif isinstance(record.value, bytes) and record.decoded.label is not None and not fate.reject:
                rows.append((record.offset, None))  # a line of JSON that is only a label is no row
        self._database.executemany("INSERT INTO scored VALUES (?, ?)", rows)

    def __iter__(self) -> Iterator[Row]:
        for offset in self._offsets:
            found = self._database.execute("SELECT packed FROM scored WHERE offset = ?", (offset,)).fetchone()
            if found is None:
                yield Row(offset, {}, {})
            elif found[0] is not None:
                said, inputs = pickle.loads(found[0])
                yield Row(offset, dict(zip(SCORE_COLUMNS, said, strict=True)), inputs)


def typed_reasons(reasons: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    """A typed column has one type for all features' values, so any that is not text is written as JSON."""

    def text(value: Any) -> str | None:
        return value if isinstance(value, str | None) else msgspec.json.encode(value).decode()

    return reasons and [
        it | {"feature": text(it["feature"]), "value": text(it["value"]), "text": it.get("text")}
        for it in reasons
    ]
