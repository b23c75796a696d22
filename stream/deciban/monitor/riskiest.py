"""The highest scores of late."""

from collections import deque
from operator import attrgetter

from msgspec import Struct

from deciban.scoring.records import Score
from deciban.scoring.results import LISTED_SCORES

# Together the blocks cover at least a day of the stream's time, and at least 1,000 scores.
_BLOCKS, _BLOCK_SECONDS, _BLOCK_SCORES = 10, 8640.0, 100


class Highest(Struct):
    began: float = 0.0
    among: int = 0
    scores: list[Score] = []  # the highest first, and of equal ones the newest

    def add(self, scores: list[Score], among: int) -> None:
        self.among += among
        ranked = sorted([*scores, *self.scores], key=attrgetter("probability"), reverse=True)
        self.scores = ranked[:LISTED_SCORES]


class Riskiest:
    def __init__(self) -> None:
        self._blocks = deque([Highest()], maxlen=_BLOCKS + 1)

    def add(self, scores: list[Score], among: int, now: float) -> None:
        """`scores` are the highest of a batch of `among`."""
        last = self._blocks[-1]
        if last.among >= _BLOCK_SCORES and abs(now - last.began) >= _BLOCK_SECONDS:
            self._blocks.append(Highest(now))
        self._blocks[-1].add(scores, among)

    def highest(self) -> Highest:
        whole = Highest()
        for block in self._blocks:
            whole.add(block.scores, block.among)
        return whole
