"""Warnings about a stream that is being scored, but probably not as its owner means it to be."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from deciban.config.schema import Config
from deciban.scoring.results import Results
from deciban.scoring.state.worker import State

log = logging.getLogger(__name__)

REPEAT_SECONDS = 3600.0
_ENOUGH = 100  # records of a kind, before their share means anything
_ENOUGH_NOES = 1_000  # yeses are often rare
_FEW_YESES = 1_000  # with fewer, each one that is lost costs the model something
_HEADROOM = 1.1
_WHY_UNMATCHED = "events and labels must have the same id, in the field that fields.id names"


class Advisor:
    """Judges the counts of up to the last hour, and gives each warning once in that time."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._counts: Counter[str] = Counter()
        self._yeses = self._noes = 0
        self._given: set[str] = set()
        self._since: float | None = None

    def note(self, results: Results, state: State, now: float) -> None:
        if self._since is None or now - self._since >= REPEAT_SECONDS:
            self._counts.clear()
            self._given.clear()
            self._since = now
        self._counts.update(results.counts())
        self._counts.update(results.causes, ended_waits=results.ended_waits)
        self._yeses += results.yeses
        self._noes += results.noes
        for topic, warning in (
            *_of_times(results),
            *self._of_room(state),
            *self._of_histories(),
            *self._of_labels(state),
            *self._of_stops(state),
        ):
            if topic not in self._given:
                self._given.add(topic)
                log.warning("%s", warning)

    def _of_room(self, state: State) -> Iterator[tuple[str, str]]:
        counts, labels, room = self._counts, self._config.labels, state.room
        if not (counts["unsampled_events"] or counts["unsampled_labels"] or counts["evicted_cases"]):
            return
        share = state.sampled_share
        entries, size = room.entries / room.max_entries, room.size / room.max_size
        cap = "max_open_bytes" if size > entries else "max_open"
        kept = f"cases are kept for a sample of ids, {share:.0%} for now"
        yield (
            "sampling",
            f"past labels.{cap} ({getattr(labels, cap):,}): every event is still scored, but {kept}",
        )
        if counts["unsampled_yeses"] and state.learner.positives < _FEW_YESES:
            needs = {"max_open": entries, "max_open_bytes": size}
            enough = [
                f"labels.{key}: {_rounded_up(_HEADROOM * getattr(labels, key) * load / share)}"
                for key, load in needs.items()
                if getattr(labels, key) and _HEADROOM * load > share
            ]
            if enough:  # and again if the need doubles, as it may through the first window
                yield (
                    f"few yeses {math.floor(math.log2(share))}",
                    f"few yeses are kept: {counts['unsampled_yeses']:,} were sampled away, and "
                    f"{state.learner.positives:,.0f} are learned; "
                    f"{' and '.join(enough)} would keep them all",
                )

    def _of_histories(self) -> Iterator[tuple[str, str]]:
        entities, details = self._counts["evicted_entities"], self._counts["evicted_details"]
        if entities or details:
            yield (
                f"histories {(entities + details).bit_length() // 3}",  # and again at eight times as many
                f"past model.max_entities ({self._config.model.max_entities:,}): "
                f"{entities:,} entity values were evicted, and {details:,} usuals and meetings of others",
            )

    def _of_labels(self, state: State) -> Iterator[tuple[str, str]]:
        counts = self._counts
        # A label is rejected only a window later, which may be a week. Those that wait show it at once.
        lost = max(counts["unmatched_label"], counts["early_labels"] - counts["ended_waits"])
        if lost >= _ENOUGH and 4 * lost > counts["joined_labels"]:
            yield "unmatched", f"{lost:,} labels have found no event: {_WHY_UNMATCHED}"
        repeats = counts["repeated_labels"] + counts["resent_events"] + counts["contradicting_label"]
        if repeats >= _ENOUGH and 4 * repeats > counts["events"]:
            yield (
                "repeats",
                f"{repeats:,} of {counts['events']:,} records repeat a closed id and were passed over: "
                "fields.id must name one event, not a customer",
            )
        if self._noes >= _ENOUGH_NOES and not self._yeses:
            yield (
                "one class",
                f"all {self._noes:,} labels so far are no: check that the yeses arrive, and fields.positive",
            )
        silence_is_no = self._config.labels.on_expiry == "negative"
        if self._yeses >= _ENOUGH and not self._noes and not (silence_is_no and state.open_cases):
            way_out = "if no label means no, set labels.on_expiry to negative; else check fields.negative"
            yield "one class", f"all {self._yeses:,} labels so far are yes: {way_out}"

    def _of_stops(self, state: State) -> Iterator[tuple[str, str]]:
        stopping = [name for name, decision in self._config.decisions.items() if decision.stops]
        if stopping and not all(partition.stops.are_acted_on() for partition in state.partitions.values()):
            yield (
                "nobody acts",
                f"yeses keep coming for cases whose decision was {' or '.join(stopping)}, so nobody is "
                "acting on it: they are learned as usual; to only watch, give it `stops: false`",
            )


def _of_times(results: Results) -> Iterator[tuple[str, str]]:
    if results.wild_time is not None:
        time, now = map(_moment, results.wild_time)
        yield (
            "wild times",
            f"{results.wild_times:,} records have a wild time, such as {time} where the stream is at {now}: "
            "they are scored and their labels join, but they expire nothing; "
            "check fields.time, and that a file is sorted by it",
        )
    for partition, before, after in results.jumps:
        yield (
            f"jump of {partition} {'forward' if after > before else 'back'}",
            f"the time of partition {partition} jumped from {_moment(before)} to {_moment(after)}, "
            "as the records that followed bore it out",
        )


def _moment(time: float) -> str:
    try:
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
    except (ValueError, OverflowError, OSError):
        return f"{time:g}"


def _rounded_up(number: float) -> int:
    """To two digits."""
    unit = 10 ** max(len(str(int(number))) - 2, 0)
    return int(math.ceil(number / unit) * unit)
