"""`POST /v1/score`: from the request's body to its scores."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from deciban.events.rejects import Rejected
from deciban.scoring.scorer import Scorer
from deciban.web import bodies
from deciban.web.peers import Peers
from deciban.web.turns import Turns

_PEER_SECONDS, _PEER_SECONDS_AN_EVENT = 0.25, 0.002  # past these, this worker's own score will do


class Answer(Struct, omit_defaults=True):
    """A score, without the fields that place a record in a stream."""

    id: str | None
    probability: float
    log_odds: float
    prior: float
    model_version: int
    model_id: str
    reasons: list[Any]
    decision: str | UnsetType | None = UNSET
    let_through: str | None = None
    copied: dict[str, Any] | None = None
    name: str | None = None


_answered_fields = attrgetter(*Answer.__struct_fields__)


class Previews:
    def __init__(self, scorer: Scorer, turns: Turns, peers: Peers) -> None:
        self._scorer, self._turns, self._peers = scorer, turns, peers

    async def score(self, body: bytes) -> Any:
        """Every worker's histories count an event, but only its case says what they were before."""
        state = self._scorer.state
        scored = await self._turns.collect(self._scores(body))
        # One that has never had a partition has no recent events to rank a share by.
        lacks_ranks = state.recent is None and any(it.share for it in state.config.decisions.values())
        may_be_known = state.config.fields.entities and any(it.id and not known for it, known in scored)
        if (lacks_ranks or may_be_known) and self._peers.others():
            seconds = _PEER_SECONDS + _PEER_SECONDS_AN_EVENT * len(scored)
            for theirs in await self._peers.ask_all("score", body, seconds):
                for index, (answer, known) in enumerate(theirs):
                    if not scored[index][1] and (known or lacks_ranks):
                        scored[index] = answer, known
        return [answer for answer, _ in scored] if bodies.is_list(body) else scored[0][0]

    async def score_for_peer(self, body: bytes) -> Any:
        return await self._turns.collect(self._scores(body))

    def _scores(self, body: bytes) -> Iterator[tuple[Answer, bool]]:
        """One event at each step, and whether its id is known here."""
        for index, value in enumerate(bodies.split(body)):
            try:
                score = self._scorer.peek(value)
            except Rejected as error:
                raise bodies.unusable(body, index, error.cause, str(error)) from None
            yield Answer(*_answered_fields(score)), bool(score.id and self._scorer.state.holder(score.id))
