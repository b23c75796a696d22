"""The lessons topic: how each worker learns what the others have learned."""

import os
from collections.abc import Iterable

from deciban_connectors.contract import Record, State
from deciban_connectors.kafka.entries import (
    Entry,
    ModelEntry,
    Piece,
    damaged,
    follows,
    join,
    packed,
    parse,
    split,
)


class Lessons:
    """Keeps count of which lessons the model in memory holds, so that each is learned once."""

    def __init__(self, topic: str, state: State, snapshot: ModelEntry) -> None:
        self._topic = topic
        self._state = state
        self._in_snapshot = snapshot.writer, snapshot.written
        self._unfinished: dict[bytes, list[tuple[Piece, Record]]] = {}
        self.writer = os.urandom(8)  # new after each restore, which learns the last writer's lessons back
        self.written = 0
        self.position = snapshot.position
        self.weight = 0  # of the lessons since the last snapshot
        self.learn(Record(value, snapshot.position) for value in snapshot.unfinished)

    def learn(self, records: Iterable[Record]) -> None:
        for record in records:
            piece = parse(record, self._topic)
            snapshot_writer, snapshot_written = self._in_snapshot
            if piece.writer == self.writer or (
                piece.writer == snapshot_writer and piece.number < snapshot_written
            ):
                continue
            begun = self._unfinished.setdefault(piece.writer, [])
            pieces = [earlier for earlier, _ in begun]
            if not follows(piece, pieces):
                raise damaged(self._topic, f"a piece is missing before offset {record.offset}")
            begun.append((piece, record))
            if len(begun) == piece.total:
                del self._unfinished[piece.writer]
                entry = join([*pieces, piece], Entry, self._topic)
                self.weight += entry.weight()
                for part in entry.unpacked():
                    self._state.learn(part)

    def write(self, lessons: list[bytes]) -> list[tuple[bytes, bytes]]:
        """The records that share lessons which this worker has already learned."""
        entry = Entry(packed(lessons))
        self.weight += entry.weight()
        self.written += 1
        return split(entry, self.writer, self.written - 1)

    def snapshot(self, first_shard_count: int) -> ModelEntry:
        self.weight = 0
        values = [record.value for begun in self._unfinished.values() for _, record in begun]
        unfinished = [value for value in values if isinstance(value, bytes)]
        parts = packed([self._state.dump_model()])
        return ModelEntry(parts, self.position, unfinished, self.writer, self.written, first_shard_count)
