"""From a probability to a decision, as `output.decisions` says."""

from collections.abc import Mapping
from itertools import combinations

from deciban.config.schema import Config, Decision
from deciban.scoring import lots
from deciban.scoring.records import Score
from deciban.scoring.state.case import Case
from deciban.scoring.state.recent import RecentRisks


class Decisions:
    def __init__(self, config: Config) -> None:
        self._by_name = config.decisions
        self._ladder = _strictest_first(self._by_name)
        self._by_value = config.fields.value is not None
        self.let_through = any(decision.let_through for decision in self._by_name.values())

    def of(
        self, probability: float, value: float | None, case_id: str | None, recent: RecentRisks | None
    ) -> tuple[str | None, str | None]:
        """The decision, and the one that the event was spared."""
        spared, risk = None, self.risk(probability, value)
        for name in self._ladder:
            decision = self._by_name[name]
            if decision.at is not None:
                reached = probability >= decision.at
            elif decision.expected_value is not None:
                reached = risk >= decision.expected_value
            else:
                reached = recent is not None and recent.is_within(decision.share or 0.0, risk, case_id)
            if reached:
                if spared is not None or not _lets_through(decision, case_id):
                    return name, spared
                spared = name
        return None, spared

    def risk(self, probability: float, value: float | None) -> float:
        """What a share ranks by. A value that is missing or negative puts nothing at stake."""
        return probability * max(value or 0.0, 0.0) if self._by_value else probability

    def note(self, case: Case, score: Score) -> None:
        """A case stays stopped once any of its scores has stopped it."""
        case.stopped = case.stopped or self._stops(score.decision)
        if score.let_through and self._stops(score.let_through):
            case.stands_for = 1.0 / self._by_name[score.let_through].let_through

    def _stops(self, name: object) -> bool:
        return isinstance(name, str) and self._by_name[name].stops is True


def _strictest_first(decisions: Mapping[str, Decision]) -> list[str]:
    """Those of one kind rank by their thresholds, within the places that the written order gives the kind."""
    kinds = {name: decision.kind for name, decision in decisions.items()}
    bars = {name: decision.strictness for name, decision in decisions.items()}
    rises = [bars[one] < bars[other] for one, other in combinations(kinds, 2) if kinds[one] == kinds[other]]
    written = list(kinds) if rises and not any(rises) else list(reversed(kinds))
    written.sort(key=lambda name: not (decisions[name].stops or name.lower() == "block"))
    left = sorted(kinds, key=bars.__getitem__, reverse=True)
    queues = {kind: iter([name for name in left if kinds[name] == kind]) for kind in kinds.values()}
    return [next(queues[kinds[name]]) for name in written]


def _lets_through(decision: Decision, case_id: str | None) -> bool:
    share = decision.let_through
    return bool(share) and case_id is not None and lots.lot(case_id, lots.LET_THROUGH) < share
