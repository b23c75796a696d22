"""What a commit stores while the histories fit in memory: its updates, and not each row that they changed.

A journal starts with images of the rows that the store lacks. It starts anew once its updates outweigh those,
so its size follows the state's, and so does the time of a restart.
"""

from collections.abc import Iterator, Sequence

import msgspec

from deciban.errors import NONSENSE, damaged
from deciban.histories.table import Table
from deciban.histories.updates import Update
from deciban_connectors.disk.rows import Rows

FLOOR_BYTES = 1 << 20  # of updates, under which no images are worth writing
IMAGE_BYTES = 1 << 20
ENTRY_BYTES = 200  # what a store adds to an entry, which tells where commits are tiny
UPDATES = 255  # an entry's first byte, unless it is the number of the table that it is an image of

Entry = tuple[list[Update], list[float]]  # and when each was known
_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Entry).decode


class Journal:
    """Its entries are rows of the store too, so they are committed and erased with the others."""

    def __init__(self, rows: Rows) -> None:
        self.length = 0
        self.is_open = False  # it has every update since its images, and room for more
        self._rows, self._room = rows, 0

    def start(self, tables: Sequence[Table]) -> None:
        self.erase()
        size = 0
        for table in tables:
            step = IMAGE_BYTES // (8 * table.width)
            for start in range(0, table.changed, step):
                size += self._append(table.number, table.image(start, step))
                self._rows.relieve()
        self.is_open, self._room = True, max(size, FLOOR_BYTES)

    def add(self, updates: list[Update], known_at: list[float]) -> None:
        if self.is_open and updates:
            self._room -= self._append(UPDATES, _pack((updates, known_at)))
            self.is_open = self._room > 0

    def erase(self) -> None:
        for number in range(self.length):
            self._rows.put(_key(number), None)
        self.length, self.is_open = 0, False

    def replay(self, tables: Sequence[Table]) -> Iterator[tuple[Update, float]]:
        """Fill empty arrays from the images, and give the updates since."""
        try:
            for number in range(self.length):
                if not (entry := self._rows.get(_key(number))):
                    raise ValueError("an entry is missing")
                if entry[0] == UPDATES:
                    yield from zip(*_unpack(entry[1:]), strict=True)
                else:
                    tables[entry[0]].take_image(entry[1:])
        except NONSENSE as error:
            raise damaged("journal of the histories", error) from None

    def _append(self, kind: int, content: bytes) -> int:
        self._rows.put(_key(self.length), kind.to_bytes() + content)
        self.length += 1
        return ENTRY_BYTES + len(content)


def _key(number: int) -> bytes:
    """No table has such a key, as a hash has 63 bits."""
    return b"\xff" + number.to_bytes(4)
