"""Whether anybody acts on the decisions that stop an outcome. If nobody does, its yeses keep coming."""

from msgspec import Struct

FEWEST_YESES = 5.0
SHARE = 1 / 3  # of the yeses that the scores foretold: a review of stopped cases confirms fewer than that
MEMORY = 100.0  # foretold yeses, and a quarter of a window at least


class Stops(Struct, array_like=True):
    yeses: float = 0.0
    foretold: float = 0.0  # by the scores of the stopped cases that are old enough
    faded_at: float = 0.0

    def are_acted_on(self) -> bool:
        return self.yeses < max(FEWEST_YESES, SHARE * self.foretold)

    def foretell(self, probability: float, now: float, window: float) -> None:
        self.foretold += probability
        if self.foretold > MEMORY and abs(now - self.faded_at) > window / 4.0:
            self.yeses, self.foretold, self.faded_at = self.yeses / 2.0, self.foretold / 2.0, now
