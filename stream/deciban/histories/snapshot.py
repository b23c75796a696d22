"""Histories as stored: a heading, and in a model file each table in parts, with its columns named."""

import math
import struct
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from deciban.envelope import Format, Migration
from deciban.errors import NONSENSE, damaged
from deciban.histories import sweeps, upgrade
from deciban.histories.counts import TABLES, Counts
from deciban.histories.table import KEY, Table

PART_BYTES = 500_000
_KEYS = struct.Struct("<qq")


class Heading(Struct, tag="heading"):
    latest: float
    rows: dict[str, int]  # by table, so that a missing part is noticed
    # None of the rest is in format 1.
    swept_to: bytes = b""
    entities: tuple[str, ...] | None = None
    stands_alone: bool = False  # the rows are in the store already
    totals: tuple[float, float, float] = (0.0, 0.0, 0.0)  # of events, yeses and noes, for the base rates


class Rows(Struct, tag="rows"):
    table: str
    columns: tuple[str, ...]
    keys: bytes  # two for each row
    cells: bytes


def _from_format_1(part: Heading | Rows) -> Heading | Rows:
    if isinstance(part, Heading):
        return structs.replace(part, rows=part.rows | {"pairs": 0})
    return structs.replace(part, columns=tuple(upgrade.RENAMED.get(name, name) for name in part.columns))


FORMAT: Format[Heading | Rows] = Format(
    "snapshot of histories",
    b"hist",
    Heading | Rows,  # type: ignore[arg-type]
    Migration(Heading | Rows, _from_format_1),
)


def heading(counts: Counts, stands_alone: bool) -> bytes:
    """The store has every change after it."""
    counts.store_changes()
    sizes = {name: table.size for name, table in zip(TABLES, counts.tables, strict=True)}
    entities, totals = tuple(counts.places), (counts.all_events, counts.all_yeses, counts.all_noes)
    return FORMAT.seal(Heading(counts.latest, sizes, counts.swept_to, entities, stands_alone, totals))


def dump(counts: Counts) -> Iterator[bytes]:
    yield heading(counts, stands_alone=False)
    parts = {table: (bytearray(), bytearray()) for table in counts.tables}
    for first, table, second, row in counts.scan():
        keys, cells = parts[table]
        keys += _KEYS.pack(first, second)
        cells += struct.pack(f"<{len(row)}d", *row)
        if len(keys) + len(cells) >= PART_BYTES:
            yield _sealed(table, keys, cells)
    yield from (_sealed(table, keys, cells) for table, (keys, cells) in parts.items() if keys)


def load(parts: Iterable[bytes], counts: Counts) -> None:
    """Into new counts, whose store may have the rows already."""
    unsealed = map(FORMAT.unseal, parts)
    head = next(unsealed, Heading(-math.inf, dict.fromkeys(TABLES, 0), entities=()))
    if not isinstance(head, Heading) or head.rows.keys() != set(TABLES) or min(head.rows.values()) < 0:
        raise damaged(FORMAT.name, "a part is missing or doubled")
    if not all(0.0 <= total < math.inf for total in head.totals):
        raise damaged(FORMAT.name, "a count is impossible")
    counts.latest, counts.swept_to = head.latest, head.swept_to
    counts.all_events, counts.all_yeses, counts.all_noes = head.totals
    if not head.stands_alone:
        for key, _ in counts.rows.scan():  # of a start that was cut short
            counts.rows.put(key, None)
            counts.rows.relieve()
        found = dict.fromkeys(TABLES, 0)
        for part in unsealed:
            _add(part, counts, found)
        if found != head.rows:
            raise damaged(FORMAT.name, "a part is missing or doubled")
    for name, table in zip(TABLES, counts.tables, strict=True):
        table.size = min(head.rows[name], 2**48)
    counts.clear()
    if head.entities is None or not counts.places.keys() >= set(head.entities):
        sweeps.drop_unlisted(counts)
    if head.entities is None:
        upgrade.start_outcomes(counts)


def _sealed(table: Table, keys: bytearray, cells: bytearray) -> bytes:
    """They are emptied."""
    sealed = FORMAT.seal(Rows(TABLES[table.number], table.columns, bytes(keys), bytes(cells)))
    del keys[:], cells[:]
    return sealed


def _add(part: Heading | Rows, counts: Counts, found: dict[str, int]) -> None:
    try:
        if not isinstance(part, Rows):
            raise ValueError("a part is missing or doubled")
        table = counts.tables[TABLES.index(part.table)]
        rows = struct.iter_unpack(f"<{len(part.columns)}d", part.cells)
        for (first, second), row in zip(_KEYS.iter_unpack(part.keys), rows, strict=True):
            if any(map(math.isnan, row)):
                raise ValueError("a count is impossible")
            value = table.encoded(dict(zip(part.columns, row, strict=True)))
            counts.rows.put(KEY.pack(first, table.number, second), value)
            found[part.table] += 1
    except NONSENSE as error:
        raise damaged(FORMAT.name, error) from None
    counts.rows.relieve()
