"""All that a run of records caused."""

from collections import Counter

import msgspec

from deciban.scoring.limits import MAX_OUTPUT_BYTES
from deciban.scoring.records import Score

COUNTERS = {
    "events": "records read, of any kind",
    "scores": "events scored for the first time",
    "revisions": "scores revised with more evidence",
    "labels": "labels learned from this worker's own input",
    "joined_labels": "labels that found their event's case",
    "early_labels": "labels that came before their event, and waited",
    "repeated_labels": "labels for an id that already had that label, not learned again",
    "resent_events": "events for a closed id, not scored again",
    "expired": "cases that had no label within the window",
    "unsampled_events": "events scored but not kept, past max_open",
    "unsampled_labels": "labels passed over because their id was not kept, past max_open",
    "evicted_cases": "cases and waiting labels given up when the sample shrank, past max_open",
}

_encode_into = msgspec.json.Encoder().encode_into


class Results:
    def __init__(self) -> None:
        self.published: list[tuple[int, bytes | None, bytes]] = []  # shard, key, JSON
        self.rejected: list[tuple[int, bytes | None, bytes]] = []
        self.causes: Counter[str] = Counter()
        self.lessons = bytearray()  # packed end to end, and only if state is stored
        # For each label learned: the probability that had been published, and the label.
        self.probabilities: list[float] = []
        self.answers: list[bool] = []
        self._buffer = bytearray()  # a new one for each score would grow several times

        self.events = 0
        self.scores = 0
        self.revisions = 0
        self.labels = 0
        self.joined_labels = 0
        self.early_labels = 0
        self.repeated_labels = 0
        self.resent_events = 0
        self.expired = 0
        self.unsampled_events = 0
        self.unsampled_labels = 0
        self.evicted_cases = 0
        self.ended_waits = 0  # early labels whose event came

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in COUNTERS}

    def publish(self, shard: int, key: bytes | None, score: Score) -> None:
        """As JSON, without its weakest reasons if Kafka would refuse it for its size."""
        _encode_into(score, self._buffer)
        while len(self._buffer) > MAX_OUTPUT_BYTES:
            score.reasons = score.reasons[: len(score.reasons) // 2]
            _encode_into(score, self._buffer)
        self.published.append((shard, key, bytes(self._buffer)))

    def reject(self, shard: int, key: bytes | None, cause: str, encoded: bytes) -> None:
        self.rejected.append((shard, key, encoded))
        self.causes[cause] += 1
