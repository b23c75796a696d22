"""A file that is out of order, where silence is a no: its yeses miss their events, which expire as noes."""

from pathlib import Path

from deciban.config.schema import Config, parts
from deciban.errors import DecibanError
from deciban.scoring.results import Results
from deciban.scoring.state.entries import EarlyLabel
from deciban.scoring.state.worker import State

_FEWEST, _SHARE = 3, 0.01  # of the yeses: an odd late record does not stop a run
_REMEMBERED = 1_000_000  # ids


class OrderCheck:
    """A label is lost to disorder if it is rejected, and it or its event was out of its place in time."""

    def __init__(self, config: Config) -> None:
        is_file = any(Path(it).is_file() or Path(it).is_dir() for it in parts(config.input.file))
        self._applies = is_file and config.labels.on_expiry == "negative"
        self._missed: set[str] = set()
        self._misplaced: set[str] = set()
        self._lost = self._yeses = 0

    def note(self, results: Results) -> None:
        """Before the batch is committed."""
        if not self._applies:
            return
        self._yeses += results.yeses
        self._missed.update(results.missed)
        self._misplaced.update(results.misplaced)
        lost = self._missed.intersection(results.misplaced) | self._misplaced.intersection(results.missed)
        self._missed -= lost
        self._count_lost(len(lost))
        for ids in self._missed, self._misplaced:
            if len(ids) > _REMEMBERED:
                ids.clear()

    def finish(self, state: State) -> None:
        """At the end of the file. A stored label goes on waiting, but one out of place waits in vain."""
        for partition in state.partitions.values() if self._applies else ():
            self._count_lost(sum(isinstance(partition.entry(it), EarlyLabel) for it in self._misplaced))

    def _count_lost(self, count: int) -> None:
        self._lost += count
        if self._lost >= max(_FEWEST, _SHARE * self._yeses):
            raise DecibanError(
                f"{self._lost:,} labels have missed their events, which would count as noes, since records "
                "are over labels.window out of order, or labels have no time: sort the file by time and name "
                "input.labels_time, or use `deciban evaluate`, which sorts it"
            )
