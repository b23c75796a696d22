"""The weights that changed, for `output.weights_topic`."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from deciban.model.learner import Learner

ROWS_PER_COMMIT = 5_000
# Every label moves every share a little. A row whose figures round to the same has not changed.
_DECIMALS = 3

_encode = msgspec.json.Encoder().encode
_Update = tuple[bytes, bytes | None]


class WeightsFeed:
    """Sweeps over the model at an interval, a slice with each commit, so that scores are not held up."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._published: dict[bytes, int] = {}  # key: a hash of the figures last sent
        self._sweep: Iterator[_Update | None] = iter(())
        self._swept_at: float | None = None
        self._swept_version = -1

    def updates(self, learner: Learner, now: float) -> list[_Update]:
        rows = list(islice(self._sweep, ROWS_PER_COMMIT))
        due = self._swept_at is None or now - self._swept_at >= self._interval
        if not rows and due and learner.version != self._swept_version:
            self._sweep, self._swept_at, self._swept_version = self._changes(learner), now, learner.version
            rows = list(islice(self._sweep, ROWS_PER_COMMIT))
        return [row for row in rows if row is not None]

    def _changes(self, learner: Learner) -> Iterator[_Update | None]:
        """An update for each row that is new, changed or gone, and None for each of the others."""
        unseen, self._published = self._published, {}
        for weight in learner.weights():
            key = _encode((weight.feature, weight.value))
            figures = (weight.positives, weight.negatives, weight.log_odds)
            self._published[key] = digest = hash(tuple(round(figure, _DECIMALS) for figure in figures))
            if unseen.pop(key, None) == digest:
                yield None
            else:
                yield key, _encode({**weight._asdict(), "model_version": learner.version})
        for key in unseen:
            yield key, None
