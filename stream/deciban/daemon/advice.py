"""Warnings about a stream that is being scored, but probably not as its owner means it to be."""

import logging
from collections import Counter
from collections.abc import Iterator

from deciban.config.schema import Config
from deciban.scoring.results import Results

log = logging.getLogger(__name__)

REPEAT_SECONDS = 3600.0
_ENOUGH = 100  # records of a kind, before their share means anything
_ENOUGH_NOES = 1_000  # yeses are often rare


class Advisor:
    """Judges the counts of up to the last hour, and gives each warning once in that time."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._counts: Counter[str] = Counter()
        self._classes: set[bool] = set()
        self._labels = 0
        self._given: set[str] = set()
        self._since: float | None = None

    def note(self, results: Results, sampled_share: float, now: float) -> None:
        if self._since is None or now - self._since >= REPEAT_SECONDS:
            self._counts.clear()
            self._given.clear()
            self._since = now
        self._counts.update(results.counts())
        self._counts.update(results.causes, ended_waits=results.ended_waits)
        self._labels += results.labels
        if len(self._classes) < 2:
            self._classes.update(results.answers)
        for topic, warning in self._warnings(sampled_share):
            if topic not in self._given:
                self._given.add(topic)
                log.warning("%s", warning)

    def _warnings(self, sampled_share: float) -> Iterator[tuple[str, str]]:
        counts = self._counts
        if counts["unsampled_events"] or counts["evicted_cases"]:
            yield (
                "sampling",
                f"past labels.max_open ({self._config.labels.max_open:,}): every event is still scored, but "
                f"cases are kept for a sample of ids, {sampled_share:.0%} for now",
            )
        # A label is rejected only a window later, which may be a week. Those that wait show it at once.
        lost = max(counts["unmatched_label"], counts["early_labels"] - counts["ended_waits"])
        if lost >= _ENOUGH and 4 * lost > counts["joined_labels"]:
            yield "unmatched", f"{lost:,} labels have found no event: {self._why_unmatched()}"
        repeats = counts["repeated_labels"] + counts["resent_events"] + counts["contradicting_label"]
        if repeats >= _ENOUGH and 4 * repeats > counts["events"]:
            yield (
                "repeats",
                f"{repeats:,} of {counts['events']:,} records repeat a closed id and were passed over: "
                "fields.id must name one event, not a customer",
            )
        if len(self._classes) == 1 and self._labels >= (_ENOUGH if True in self._classes else _ENOUGH_NOES):
            yield "one class", f"all {self._labels:,} labels so far are {self._why_one_class()}"

    def _why_unmatched(self) -> str:
        if self._config.input.topic is None:
            return "events and labels must have the same id, in the field that fields.id names"
        return (
            "an event and its label must have the same id and be on the same partition number; the likely "
            "cause is producers with different keys or partitioners (murmur2 in Java, CRC32 in librdkafka)"
        )

    def _why_one_class(self) -> str:
        if False in self._classes:
            return "no: check that the yeses arrive, and fields.positive"
        return "yes: if no label means no, set labels.on_expiry to negative; else check fields.negative"
