"""A partition that holds a snapshot and the entries written since, and when to take the next snapshot."""

from typing import Generic

from deciban_connectors.contract import Record
from deciban_connectors.kafka.entries import E, Piece, follows, join, parse

# A snapshot is due once the journal outweighs the last one, and these floors, which keep snapshots rare.
CASES_FLOOR_BYTES = 4 << 20
LESSONS_FLOOR_BYTES = 16 << 20


class Journal(Generic[E]):
    """Collects a partition's last whole snapshot (entry 0) and what follows it.

    Whatever lies before that snapshot is ignored, since trimming and compaction may have left any part of it.
    """

    def __init__(self, topic: str, entry_type: type[E]) -> None:
        self._topic = topic
        self._entry_type = entry_type
        self.entries: list[E] = []
        self.unfinished: list[Piece] = []
        self.has_gap = False

    def add(self, record: Record) -> None:
        piece = parse(record, self._topic)
        if piece.place == 0:
            self.unfinished = []
        if not follows(piece, self.unfinished):
            self.unfinished = []
            self.has_gap = True
            return
        self.unfinished.append(piece)
        if len(self.unfinished) < piece.total:
            return
        pieces, self.unfinished = self.unfinished, []
        if piece.number > len(self.entries):
            self.has_gap = True
            return
        # A number repeats only without transactions, when a past owner wrote on. The later entry counts.
        self.entries[piece.number :] = [join(pieces, self._entry_type, self._topic)]
        self.has_gap &= piece.number > 0
