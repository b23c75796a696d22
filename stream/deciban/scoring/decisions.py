"""From a probability to a decision, as `output.decisions` says."""

from deciban.config.schema import Config, Decision
from deciban.scoring import lots
from deciban.scoring.records import Score
from deciban.scoring.state.entries import Case


class Decisions:
    def __init__(self, config: Config) -> None:
        self._by_name = config.decisions
        self._ladder = sorted(self._by_name, key=lambda name: -self._by_name[name].at)
        self.let_through = any(decision.let_through for decision in self._by_name.values())

    def of(self, probability: float, case_id: str | None) -> tuple[str | None, str | None]:
        """The decision, and the one that the event was spared."""
        spared = None
        for name in self._ladder:
            decision = self._by_name[name]
            if probability >= decision.at:
                if spared is not None or not _lets_through(decision, case_id):
                    return name, spared
                spared = name
        return None, spared

    def note(self, case: Case, score: Score) -> None:
        """A case stays stopped once any of its scores has stopped it."""
        case.stopped = case.stopped or self._stops(score.decision)
        if score.let_through and self._stops(score.let_through):
            case.stands_for = 1.0 / self._by_name[score.let_through].let_through

    def _stops(self, name: object) -> bool:
        return isinstance(name, str) and self._by_name[name].stops is True


def _lets_through(decision: Decision, case_id: str | None) -> bool:
    share = decision.let_through
    return bool(share) and case_id is not None and lots.lot(case_id, lots.LET_THROUGH) < share
