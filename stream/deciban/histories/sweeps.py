"""Taking rows out of the histories: the longest idle under a cap, an erased value, or a former field."""

from collections.abc import Callable, Container, Iterator, Mapping
from itertools import islice

from deciban.histories.counts import Counts
from deciban.histories.table import KEY

SWEPT_ROWS = 20_000  # at a time. Keys are hashes, so any stretch of them is a fair sample
KEPT_BY_A_SWEEP = 0.9
DROPPED_AT_ONCE = 2_000_000  # entities, whose keys are held in memory
BYTES_PER_ENTITY = 500  # that a cap allows for, with its usuals, links and pairs
MIN_BYTES = 10_000_000  # so that a small cap does not starve wide events

Row = tuple[float, int, int, int]  # its last use, one hash, its table, and the other hash
Decodes = Callable[[int, int, float, float], bool]  # of a usual's entity, field, mean and variance


def is_over(counts: Counts, most: int) -> bool:
    details = counts.usuals.nbytes() + counts.links.nbytes() + counts.pairs.nbytes()
    return counts.entities.size > most or details > _room(counts, most)


def confine(counts: Counts, most: int, is_starting: bool) -> None:
    """Come under a cap on the entities. The longest idle tenth of the next stretch of rows goes."""
    while is_over(counts, most):
        counts.clear()
        is_whole = sum(table.size for table in counts.tables) <= SWEPT_ROWS
        rows = list(islice(_rows(counts, b"" if is_whole else counts.swept_to), SWEPT_ROWS))
        if not rows and not counts.swept_to:
            for table in counts.tables:  # a worker with another cap has stored them
                table.size = 0
        counts.swept_to = KEY.pack(*rows[-1][1:]) if len(rows) == SWEPT_ROWS else b""
        if counts.entities.size > most:
            entities = sorted([row for row in rows if row[2] == counts.entities.number], key=_idleness)
            kept = max(1, int(KEPT_BY_A_SWEEP * most)) if is_whole else int(KEPT_BY_A_SWEEP * len(entities))
            if is_whole:
                counts.entities.size = len(entities)
            gone = {first for _, first, _, _ in entities[: max(len(entities) - kept, 0)]}
            counts.evictions += len(gone)
            _remove(counts, [row for row in rows if row[1] in gone or row[3] in gone])
        else:
            for table in counts.details:
                details = sorted([row for row in rows if row[2] == table.number], key=_idleness)
                if is_whole:
                    table.size = len(details)
                idle = details[: len(details) - int(KEPT_BY_A_SWEEP * len(details))]
                counts.evicted_details += _remove(counts, idle)
        counts.clear()
        if is_starting:  # under a lower cap than before
            counts.rows.relieve()


def forget(counts: Counts, keys: Mapping[int, str], decodes: Decodes) -> int:
    """Erase values, also from the counts of those that they have met. Returns how many rows went."""
    counts.clear()
    removed = 0
    for first, table, second, cells in counts.scan():
        if table is counts.links:
            for key, other in (first, second), (second, first):
                if key in keys:
                    counts.unlink(other, keys[key], cells[0])
        is_gone = first in keys or second in keys
        if not is_gone and table is counts.usuals:
            _, weight, total, squares = cells
            is_gone = decodes(first, second, total / weight, squares / weight - (total / weight) ** 2)
        if is_gone:
            removed += _remove(counts, [(cells[0], first, table.number, second)])
            counts.settle()
            counts.rows.relieve()
    counts.clear()
    return removed


def keep_only(counts: Counts, known: Container[int]) -> None:
    """Of the usuals, links and pairs, those whose hashes are all entities' or `known`."""
    counts.clear()
    for row in _rows(counts):
        is_detail = counts.tables[row[2]] in counts.details
        if is_detail and not all(key in known or counts.is_entity(key) for key in (row[1], row[3])):
            _remove(counts, [row])
            counts.rows.relieve()
        counts.settle()
    counts.clear()


def drop_unlisted(counts: Counts, also: Container[str] = ()) -> None:
    """The values of fields that are no longer entities."""
    counts.clear()
    listed = {key for name, key in counts.field_keys.items() if name not in also}
    while True:
        entities = (row for row in _rows(counts) if row[2] == counts.entities.number)
        gone = set(islice((first for _, first, _, field in entities if field not in listed), DROPPED_AT_ONCE))
        for row in _naming(counts, gone) if gone else ():
            _remove(counts, [row])
            counts.rows.relieve()
        if len(gone) < DROPPED_AT_ONCE:
            break
    counts.clear()


def _room(counts: Counts, most: int) -> int:
    """For usuals, links and pairs."""
    allowed = max(MIN_BYTES, BYTES_PER_ENTITY * most)
    return max(allowed - counts.entities.nbytes() - counts.yeses.nbytes(), allowed // 8)


def _idleness(row: Row) -> tuple[float, int]:
    """Ties go by key, so the order in which rows were added does not matter."""
    return row[0], row[1] ^ row[3]


def _rows(counts: Counts, start: bytes = b"") -> Iterator[Row]:
    for first, table, second, cells in counts.scan(start):
        yield cells[0], first, table.number, second


def _naming(counts: Counts, keys: Container[int]) -> Iterator[Row]:
    return (row for row in _rows(counts) if row[1] in keys or row[3] in keys)


def _remove(counts: Counts, rows: list[Row]) -> int:
    for _, first, number, second in rows:
        counts.rows.put(KEY.pack(first, number, second), None)
        counts.tables[number].size -= 1
    return len(rows)
