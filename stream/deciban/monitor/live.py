"""What this process has committed since it started. The loop writes it and any thread reads it."""

import threading
import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Mapping, Sequence

from msgspec import Struct

from deciban.events.rejects import Reject
from deciban.monitor.quality import Point, Quality, Summary
from deciban.monitor.warnings import Warnings
from deciban.monitor.watch import Watch
from deciban.scoring.records import Score
from deciban.scoring.results import LATEST_SCORES
from deciban_connectors.contract import Status

COMMIT_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)


class View(Struct):
    """A consistent copy of a monitor's figures."""

    counts: dict[str, int]
    rejects: dict[str, int]  # by cause
    reject_examples: dict[str, Reject]  # a recent one of each cause
    decided: dict[tuple[str, bool], int]  # judged scores, by decision and label
    recent: Summary | None
    history: list[Point]
    latest_scores: list[Score]  # newest first
    commits: list[int]  # by bucket, then those slower than the last
    commit_seconds: float


class Monitor:
    def __init__(self) -> None:
        self.about = ""  # what the stream is, for the page
        self.ended = False
        self.warnings = Warnings()
        self.watch = Watch()
        self._lock = threading.Lock()
        self._counts = Counter(events=0)
        self._rejects: Counter[str] = Counter()
        self._reject_examples: dict[str, Reject] = {}
        self._decided: Counter[tuple[str, bool]] = Counter()
        self._quality = Quality()
        self._latest_scores: deque[Score] = deque(maxlen=LATEST_SCORES)
        self._commits = [0] * (len(COMMIT_BUCKET_SECONDS) + 1)
        self._commit_seconds = 0.0
        self._logged_at = time.monotonic()
        self._logged_events = 0

    def record(
        self,
        counts: Mapping[str, int],
        rejects_by_cause: Mapping[str, int],
        probabilities: Sequence[float],
        labels: Sequence[bool],
        latest_scores: Sequence[Score],
        commit_seconds: float,
    ) -> None:
        """Add one committed batch. Each probability is the one published before its label was known."""
        with self._lock:
            self._counts.update(counts)
            self._rejects.update(rejects_by_cause)
            self._quality.add(probabilities, labels, time.time())
            self._latest_scores.extendleft(latest_scores[-LATEST_SCORES:])
            self._commits[bisect_left(COMMIT_BUCKET_SECONDS, commit_seconds)] += 1
            self._commit_seconds += commit_seconds

    def withdraw(self, judged: Sequence[tuple[float, bool]]) -> None:
        """Scores whose labels were corrected: the probability and the wrong label of each."""
        with self._lock:
            for probability, label in judged:
                self._quality.withdraw(probability, label)

    def note_decided(self, decided: Mapping[tuple[str, bool], int]) -> None:
        """A correction counts below 0, but takes back only what this process has counted."""
        with self._lock:
            self._decided += Counter(decided)

    def note_rejects(self, examples: Mapping[str, Reject]) -> None:
        with self._lock:
            self._reject_examples.update(examples)

    @property
    def events(self) -> int:
        return self._counts["events"]

    def view(self) -> View:
        with self._lock:
            return View(
                counts=dict(self._counts),
                rejects=dict(self._rejects),
                reject_examples=dict(self._reject_examples),
                decided=dict(self._decided),
                recent=self._quality.recent(),
                history=self._quality.history(),
                latest_scores=list(self._latest_scores),
                commits=list(self._commits),
                commit_seconds=self._commit_seconds,
            )

    def log_line(self, status: Status, maturing: int = 0) -> str:
        """The totals, the rate since the last line, the lag and the recent log loss."""
        now, view = time.monotonic(), self.view()
        events = view.counts["events"]
        rate = (events - self._logged_events) / max(now - self._logged_at, 1e-9)
        self._logged_at, self._logged_events = now, events
        parts = [f"{events:,} events", f"{rate:,.{0 if rate >= 10 else 1}f}/s"]
        if status.lag is not None:
            parts.append(f"lag {status.lag:,}")
        if view.rejects:
            parts.append(f"{sum(view.rejects.values()):,} rejected")
        if recent := view.recent:
            parts.append(
                f"log loss {recent.log_loss:.4f} over the last {recent.labels:,} labels "
                f"(base rate {recent.base_rate_log_loss:.4f})"
            )
        else:
            parts.append("no labels yet")
        if maturing:
            parts.append(f"{maturing:,} cases still maturing")
        if status.problem:
            parts.append(status.problem)
        return ", ".join(parts)
