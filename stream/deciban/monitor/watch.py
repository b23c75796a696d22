"""Notices a broken input without waiting for labels: the strong fields, the scores and the decisions."""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from deciban.events.derived import Derivations, sources
from deciban.events.rejects import brief
from deciban.model.learner import Learner
from deciban.monitor.changes import Change, FieldPast, OddsPast, Past
from deciban.monitor.tally import CLIP
from deciban.monitor.warnings import Warnings
from deciban.scoring.results import WATCH_EVERY

log = logging.getLogger(__name__)

WINDOW = 80  # sampled events
MAX_FIELDS = 16
_STRONG = 0.1  # of the strongest field's effect
_WINDOWS_PER_RANKING = 4  # ranking a wide model takes milliseconds
_ONSET_WINDOWS = 2  # for fields only: scores have trends of their own, which their past must keep up with
# Before so many labels, and so many of the rarer class, scores move because the model does.
_SETTLED_LABELS, _SETTLED_RARER = 2_000, 200
MAX_NAMED_FIELDS = 64  # in metrics' labels, over the life of the process
_MAX_LABEL_LENGTH = 200
_SUBJECTS = {"scores": "the score, as odds,", "decisions": "the mix of decisions"}


class Changed(NamedTuple):
    """A change that has not ended, in metrics' terms."""

    what: str  # feature, scores or decisions
    feature: str
    change: str


class Watch:
    """The loop calls `observe`. Any thread may read `changed`, which is replaced whole."""

    def __init__(self, warnings: Warnings | None = None) -> None:
        self.changed: frozenset[Changed] = frozenset()
        self._warnings = warnings or Warnings()
        self._unusual_since: dict[tuple[str, str], float] = {}  # by the wall clock
        self._sample: list[tuple[dict[str, Any], float]] = []
        self._windows = 0
        self._fields: dict[str, FieldPast] = {}
        self._scores = OddsPast()
        self._decided = Past()
        self._recent_decisions: Counter[str] = Counter()
        self._recent_scores = 0
        self._named: set[str] = set()
        self._reported: dict[tuple[str, str], Change] = {}

    def observe(
        self,
        sample: Sequence[tuple[dict[str, Any], float]],
        decisions: Mapping[str, float],
        learner: Learner,
        derivations: Derivations,
    ) -> None:
        """One batch: the features and probability of every WATCH_EVERY-th score, and all its decisions."""
        now, ranked = time.monotonic(), learner.labels >= _SETTLED_LABELS
        settled = ranked and min(learner.positives, learner.negatives) >= _SETTLED_RARER
        if decisions and settled:
            self._watch_decisions(decisions, WATCH_EVERY * len(sample), now)
        self._sample += sample
        while len(self._sample) >= WINDOW:
            events, probabilities = zip(*self._sample[:WINDOW], strict=True)
            del self._sample[:WINDOW]
            if self._windows % _WINDOWS_PER_RANKING == 0 or not (ranked and self._fields):
                self._choose_fields(learner, derivations, set().union(*events))
            self._windows += 1
            for name, past in self._fields.items():
                past.observe([event.get(name) for event in events], now)
            if settled:
                self._scores.observe([each / (1 - each + CLIP) for each in probabilities], now)
            self._report(now)

    def _watch_decisions(self, decisions: Mapping[str, float], scores: int, now: float) -> None:
        """They are counted in full, since the ones that matter are too rare for the sample."""
        self._recent_decisions.update({name: int(count) for name, count in decisions.items()})
        self._recent_scores += scores
        if self._recent_scores >= WINDOW * WATCH_EVERY:
            total, shares = max(self._recent_scores, self._recent_decisions.total()), []
            for name, count in self._recent_decisions.items():
                shares.append(("shift", f"events get {brief(name)}", count, total))
                shares.append(("shift", f"events do not get {brief(name)}", total - count, total))
            self._decided.judge(shares, now)
            self._recent_decisions, self._recent_scores = Counter(), 0

    def _choose_fields(self, learner: Learner, derivations: Derivations, present: set[str]) -> None:
        """A field is as strong as the strongest feature made from it. One in trouble stays watched."""
        effects: dict[str, float] = {}
        parse = derivations.among(present)
        for feature, _, effect, *_ in learner.summaries():
            for name in feature if isinstance(feature, tuple) else (feature,):
                for field in sources(name, parse) or (name,):
                    if field in present or field in self._fields:
                        effects.setdefault(field, effect)
        least = _STRONG * max(effects.values(), default=0.0)
        unusual = [name for name, past in self._fields.items() if past.is_unusual]
        chosen = dict.fromkeys([*unusual, *(name for name, effect in effects.items() if effect > least)])
        self._fields = {
            name: self._fields.get(name) or FieldPast(_ONSET_WINDOWS) for name in list(chosen)[:MAX_FIELDS]
        }

    def _report(self, now: float) -> None:
        pasts: dict[tuple[str, str], Past] = {("feature", name): past for name, past in self._fields.items()}
        pasts["scores", ""], pasts["decisions", ""] = self._scores, self._decided
        self._unusual_since = {
            key: self._unusual_since.get(key) or time.time() for key, past in pasts.items() if past.is_unusual
        }
        for key, past in pasts.items():
            subject = _SUBJECTS.get(key[0]) or f"the feature {brief(key[1])}"
            if past.has_become_normal(now):
                past.forget()
                self._end(key, subject, "has stayed changed for an hour, and is now taken as normal")
            elif past.change is None:
                self._end(key, subject, "is back to normal")
            elif key not in self._reported:
                self._reported[key] = past.change
                lasting = {"condition": subject, "since": self._unusual_since[key]}
                log.warning("%s has changed: %s", subject, past.change.words, extra=lasting)
        self.changed = frozenset(
            Changed(what, name and self._label(name), change.kind)
            for (what, name), change in self._reported.items()
        )

    def _end(self, key: tuple[str, str], subject: str, ending: str) -> None:
        if self._reported.pop(key, None):
            log.info("%s %s", subject, ending)
            self._warnings.end(subject, ending)

    def _label(self, field: str) -> str:
        if len(self._named) < MAX_NAMED_FIELDS:
            self._named.add(field)
        return field[:_MAX_LABEL_LENGTH] if field in self._named else "(other)"
