"""How long each class's labels take, estimated from a sample in which the slow ones have not all come yet."""

import math
from bisect import bisect_left

from msgspec import Struct

LEVELS = 64  # a distribution is kept as the ages at the middle of so many equal shares
SAMPLE = 512  # labels of each class, which give its shares to within about 0.02
REFIT = 16  # the estimate is made again when one part in this many of its labels is new
MOVED = 0.4  # of the way to the new one
CAUTION = 4.0  # labels added to each risk set, so that one slow label of the oldest cohort is not half of all
MOST_UNSEEN = 10.0  # that a slow label stands for where two classes are compared, which doubles the noise
FEWEST = 5  # labels of a class, with fewer of which its delays are a guess
TOLERANCE = 1 / 3  # of the larger share: the odds in the youngest lessons are then off by 0.4 nats at most
KOLMOGOROV = 1.95  # the distance that chance passes once in 1,000 times

Observed = tuple[float, float, float]  # its priority in the sample, when its case's age was 0, and its delay


class Fitted(Struct, array_like=True):
    """Each of these is by class: no, then yes."""

    samples: list[list[Observed]]  # by priority
    ages: list[list[float]]  # empty until the class has had a label


class DelaysState(Struct, array_like=True):
    first: float
    fresh: list[list[Observed]]
    fitted: Fitted | None  # None: as last stored


class Delays:
    """No label is expected past the age `horizon`."""

    def __init__(self, horizon: float, window: float) -> None:
        self.horizon = horizon
        self.first = math.inf  # when the first case's age was 0
        self.level_from = horizon  # the age from which about the same share of each class has come
        self._memory = window
        self._fitted = Fitted([[], []], [[], []])
        self._fresh: list[list[Observed]] = [[], []]
        self._unstored = True

    def ages(self, label: bool) -> list[float]:
        return self._fitted.ages[label]

    def has_both(self) -> bool:
        return min(map(len, self._fitted.samples)) >= FEWEST

    def observe(self, label: bool, start: float, lot: float, since: float, now: float) -> bool:
        """Note a label that has just come. True if the estimate has moved."""
        sample, fresh = self._fitted.samples[label], self._fresh[label]
        priority = self._priority(start, lot)
        if len(sample) == SAMPLE and priority <= sample[0][0]:
            return False
        fresh.append((priority, since, max(now - since, 0.0)))
        if len(fresh) * REFIT <= len(sample):
            return False
        self._refit(now)
        return True

    def withdraw(self, label: bool, start: float, lot: float, now: float) -> bool:
        """Forget a label that was wrong. True if the estimate has moved."""
        priority, sample = self._priority(start, lot), self._fitted.samples[label]
        self._fresh[label] = [each for each in self._fresh[label] if each[0] != priority]
        place = bisect_left(sample, (priority,))
        if place == len(sample) or sample[place][0] != priority:
            return False
        del sample[place]
        self._refit(now)
        return True

    def state(self, whole: bool) -> DelaysState:
        """If not `whole`, it is a change."""
        fitted = self._fitted if whole or self._unstored else None
        self._unstored &= whole
        return DelaysState(self.first, self._fresh, fitted)

    def restore(self, state: DelaysState) -> None:
        self.first, self._fitted = state.first, state.fitted or self._fitted
        self._unstored = True  # it may come from a model file
        noes, yeses = state.fresh
        self._fresh = [noes, yeses]
        if {len(self.ages(False)), len(self.ages(True))} - {0, LEVELS}:
            raise ValueError("the delays lack levels")
        self._compare()

    def _priority(self, start: float, lot: float) -> float:
        """Forward decay: later events are likelier to stay. It must not depend on the delay."""
        return start / self._memory - math.log(-math.log(lot))

    def _refit(self, now: float) -> None:
        samples = [
            sorted(kept + new)[-SAMPLE:] for kept, new in zip(self._fitted.samples, self._fresh, strict=True)
        ]
        ages = [self._quantiles(sample, now, bool(samples[False])) if sample else [] for sample in samples]
        for label, before in enumerate(self._fitted.ages):
            if before and len(samples[label]) > 2 * REFIT:  # each jump would bring a wave of silence
                ages[label] = [
                    old + MOVED * (new - old) for old, new in zip(before, ages[label], strict=True)
                ]
        self._fitted = Fitted(samples, ages)
        self._fresh, self._unstored = [[], []], True
        self._compare()

    def _quantiles(self, sample: list[Observed], now: float, compared: bool) -> list[float]:
        """Lynden-Bell's estimator for right truncation, which actuaries call the chain ladder."""
        import numpy as np  # a quarter of a run's start-up, and many runs never come here

        _, since, delays = np.array(sample).T
        limits = np.sort(np.maximum(now - since, delays))  # the longest that each could have shown
        delays = np.sort(delays)
        caution = CAUTION + compared * len(delays) / MOST_UNSEEN
        at_risk = np.arange(1, len(delays) + 1) - np.searchsorted(limits, delays) + caution
        below = np.cumprod((1.0 - 1.0 / at_risk)[::-1])[::-1]
        shares = np.cumsum(below / (at_risk - 1.0))
        # No case has passed `oldest`. Each doubling of that age is guessed to bring as many as the last.
        oldest, unseen, doublings = max(now - self.first, float(delays[-1])), 0.0, 0.0
        if 0.0 < oldest < self.horizon:
            earlier = np.append(0.0, shares)[np.searchsorted(delays, oldest / 2.0, "right")]
            doublings = math.log2(self.horizon / oldest)
            unseen = float(shares[-1] - earlier) * doublings
        wanted = (np.arange(LEVELS) + 0.5) / LEVELS * (shares[-1] + unseen)
        seen = delays[np.searchsorted(shares, wanted[wanted <= shares[-1]])].tolist()
        beyond = (wanted[len(seen) :] - shares[-1]).tolist()
        return [*seen, *(oldest * 2.0 ** (doublings * share / unseen) for share in beyond)]

    def _compare(self) -> None:
        """Find the last age at which the shares differ, by enough to matter and by more than chance."""
        self.level_from = self.horizon
        if not self.has_both():
            return
        import numpy as np

        samples, ages = self._fitted.samples, np.unique(self._fitted.ages)
        noes, yeses = (np.searchsorted(each, ages, "right") / LEVELS for each in self._fitted.ages)
        larger, longest = np.maximum(noes, yeses), max(delay for sample in samples for _, _, delay in sample)
        chance = min(KOLMOGOROV * math.sqrt(sum(1.0 / len(sample) for sample in samples)), 0.5)
        chance *= larger[ages <= longest].max(initial=0.0)  # of what was seen, and not of the guess
        apart = np.flatnonzero(np.abs(noes - yeses) > np.maximum(TOLERANCE * larger, max(chance, 1 / LEVELS)))
        self.level_from = float(ages[apart[-1] + 1]) if len(apart) else 0.0
