"""What this process has committed since it started. The loop writes it and any thread reads it."""

import threading
import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable

from msgspec import Struct

from deciban.events.rejects import Reject
from deciban.monitor.decisions import Decided, DecisionSpan, DecisionTally
from deciban.monitor.quality import Point, Quality, Summary
from deciban.monitor.riskiest import Highest, Riskiest
from deciban.monitor.warnings import Warnings
from deciban.monitor.watch import Watch
from deciban.scoring.records import Score
from deciban.scoring.results import LISTED_SCORES, Results
from deciban_connectors.contract import Status

COMMIT_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)


class View(Struct):
    """A consistent copy of a monitor's figures."""

    counts: dict[str, int]
    rejects: dict[str, int]  # by cause
    reject_examples: dict[str, Reject]  # a recent one of each cause
    decisions: dict[str, Decided]
    decision_history: dict[str, list[DecisionSpan]]
    recent: Summary | None
    history: list[Point]
    latest_scores: list[Score]  # newest first
    riskiest: Highest
    commits: list[int]  # by bucket, then those slower than the last
    commit_seconds: float


class Monitor:
    def __init__(self) -> None:
        self.about = ""  # what the stream is, for the page
        self.ended = False
        self.warnings = Warnings()
        self.watch = Watch(self.warnings)
        self._lock = threading.Lock()
        self._counts = Counter(events=0)
        self._rejects: Counter[str] = Counter()
        self._reject_examples: dict[str, Reject] = {}
        self._decisions = DecisionTally(())
        self._quality = Quality()
        self._latest_scores: deque[Score] = deque(maxlen=LISTED_SCORES)
        self._riskiest = Riskiest()
        self._commits = [0] * (len(COMMIT_BUCKET_SECONDS) + 1)
        self._commit_seconds = 0.0
        self._logged_at = time.monotonic()
        self._logged_events = 0

    def follow(self, decisions: Iterable[str]) -> None:
        self._decisions = DecisionTally(decisions)

    def record(self, results: Results, commit_seconds: float, stream_time: float | None = None) -> None:
        """Add one committed batch. A stream without a time of its own has the wall clock's."""
        when = time.time() if stream_time is None else stream_time
        with self._lock:
            self._counts.update(results.counts())
            self._rejects.update(results.causes)
            self._reject_examples.update({reject.cause: reject for _, _, reject, _ in results.rejected})
            self._quality.add(results.probabilities, results.answers, when)
            for probability, label in results.withdrawn:
                self._quality.withdraw(probability, label)
            self._decisions.note(results, when)
            self._latest_scores.extendleft(results.records)
            self._riskiest.add(results.riskiest, results.scores, when)
            self._commits[bisect_left(COMMIT_BUCKET_SECONDS, commit_seconds)] += 1
            self._commit_seconds += commit_seconds

    @property
    def events(self) -> int:
        return self._counts["events"]

    def view(self) -> View:
        with self._lock:
            return View(
                counts=dict(self._counts),
                rejects=dict(self._rejects),
                reject_examples=dict(self._reject_examples),
                decisions=self._decisions.figures(),
                decision_history=self._decisions.history(),
                recent=self._quality.recent(),
                history=self._quality.history(),
                latest_scores=list(self._latest_scores),
                riskiest=self._riskiest.highest(),
                commits=list(self._commits),
                commit_seconds=self._commit_seconds,
            )

    def log_line(self, status: Status, maturing: int = 0) -> str:
        """The totals, the rate since the last line, the lag and the recent log loss."""
        now, view = time.monotonic(), self.view()
        events = view.counts["events"]
        rate = (events - self._logged_events) / max(now - self._logged_at, 1e-9)
        self._logged_at, self._logged_events = now, events
        parts = [f"{events:,} event{'s' * (events != 1)}", f"{rate:,.{0 if rate >= 10 else 1}f}/s"]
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
