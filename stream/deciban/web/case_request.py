"""`GET /v1/cases/{id}`: the case, from whichever worker has it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from deciban.scoring.scorer import RejectedRecord, Scorer
from deciban.web.peers import Peers
from deciban.web.refusal import Refusal, unavailable
from deciban.web.turns import WAIT_SECONDS, Turns


class CaseFinder:
    def __init__(self, scorer: Scorer, turns: Turns, peers: Peers) -> None:
        self._scorer, self._turns, self._peers = scorer, turns, peers

    async def find(self, case_id: str) -> Any:
        body = msgspec.json.encode(case_id)
        findings = [await self.find_for_peer(body)]
        if not _has_event(findings[0][0]):
            findings += await self._peers.ask_all("case", body, WAIT_SECONDS)
        cases = sorted([case for case, _ in findings if case], key=_has_event)
        searched = {number for _, numbers in findings for number in numbers}
        if not (cases and _has_event(cases[-1])) and len(searched) < self._peers.partition_count():
            raise unavailable("some partitions are being restored, or their worker cannot be reached")
        if not cases:
            raise Refusal(404, "no case has this id: it never came, or closed over labels.keep ago")
        return cases[-1]

    async def find_for_peer(self, body: bytes) -> tuple[Any, list[int]]:
        """The case if it is here, and the partitions that were searched."""

        def search() -> Iterator[tuple[Any, list[int]]]:
            try:
                yield self._scorer.case(msgspec.json.decode(body)), list(self._scorer.state.partitions)
            except RejectedRecord as error:
                raise Refusal(400, error.args[1], cause=error.cause) from None

        return (await self._turns.collect(search()))[0]


def _has_event(case: Any) -> bool:
    return case is not None and case["status"] != "early_label"
