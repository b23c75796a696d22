"""`--save`: the model, and the point from which a daemon takes up the cases that were still open."""

import math
import pickle
from array import array
from collections.abc import Iterator
from typing import IO

from deciban import model_file
from deciban.daemon.resume import digest
from deciban.evaluation.replay import new_scorer
from deciban.model_file import ReplayPoint
from deciban.names import LABELS
from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban.scoring.state.entries import Case
from deciban.scoring.state.partition import Partition
from deciban_connectors.contract import Record


class History:
    """The records of a run, kept in a nameless temporary file for a second pass: a pipe is read only once."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._batches = 0
        self._times = array("d")  # of the events

    def note(self, batch: list[Record]) -> None:
        pickle.dump([(record.value, record.offset, record.input) for record in batch], self._spool)
        self._batches += 1
        for record in batch:
            event = record.decoded
            if event.error is None and event.time is not None and record.input != LABELS:
                self._times.append(event.time)

    def save(self, path: str, scorer: Scorer, window: float) -> float | None:
        """Returns the time from which to replay, or None if the events have no times.

        Times over a `window` past the watermark are wild, and no part of the history's span.
        """
        model, start = scorer.state.model_file(), None
        watermark = scorer.state.partitions[0].watermark
        latest = watermark.now + window if watermark.is_set() else math.inf
        end = max((time for time in self._times if time <= latest), default=None)
        if end is not None:
            earliest_open = _earliest_open(scorer.state.partitions[0])
            # To the millisecond, as it is printed.
            start = (math.floor(1000 * end) + 1) / 1000
            if earliest_open is not None and -math.inf < earliest_open <= end:
                start = math.floor(1000 * earliest_open) / 1000
            earlier = new_scorer(scorer.state.config)
            settled = self._learn_before(start, end, earlier)
            before = model_file.dump(earlier.state.model_file()) if start <= end else None
            model.replay = ReplayPoint(start, end, before, settled)
        model_file.write(path, model)
        return start

    def _learn_before(self, start: float, end: float, scorer: Scorer) -> bytes:
        """Learn the events before `start`, with their later records, unless that is all of them.

        Returns the ids of those events that a replay would meet and could not tell by their time.
        """
        is_earlier: dict[str, bool] = {}  # by id, as its first record says
        settled: set[bytes] = set()
        before, crossed = True, False
        for batch in self._read():
            scorer.read(batch)
            chosen = []
            for record in batch:
                event_id, time = record.decoded.id, record.decoded.time
                if time is not None and time <= end:  # any other goes with the record before it
                    before = time < start
                    crossed = crossed or not before
                if before if event_id is None else is_earlier.setdefault(event_id, before):
                    chosen.append(record)
                    if event_id is not None and (crossed or time is None or time >= start):
                        settled.add(digest(event_id))
            if start <= end:
                with scorer.batch(Results()) as scoring:
                    scoring.process(chosen)
        with scorer.batch(Results()) as scoring:
            scoring.finish(settle=True)
        return b"".join(sorted(settled))

    def _read(self) -> Iterator[list[Record]]:
        self._spool.seek(0)
        for _ in range(self._batches):
            yield [Record(value, offset, input=name) for value, offset, name in pickle.load(self._spool)]


def _earliest_open(partition: Partition) -> float | None:
    """The time of the earliest event whose lesson is not yet learned, wild times aside."""
    entries = map(partition.cases.entry, partition.cases.packed)
    return min(
        (it.start for it in entries if isinstance(it, Case) and partition.is_plausible(it)), default=None
    )
