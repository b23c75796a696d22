# cython: boundscheck=False, wraparound=False, cdivision=True
"""The learned terms that belong to no feature: a bias, recent drift, and how far to trust the corrections."""

from deciban.model.counts.cells import BaseRate
from deciban.model.regression.kalman import Filter, Term

# Their keys among an open case's inputs. Those of features have the bit of 8.
RUN_KEY, RECENT_KEY, LASTING_KEY, CORRECTIONS_KEY = 1, 2, 3, 4
LEVER_KEY, CURVED_KEY, BASE_KEY, LEAVES_KEY = 5, 6, 7, 16  # for the calibration
BIAS_VARIANCE = 0.5
DRIFT_VARIANCE = 1.5  # large, since their inputs are means of errors, and so small
CORRECTIONS_VARIANCE = 0.2
RUN_RATE = 0.3  # the last few labels
RECENT_RATE = 0.03  # tens of them
LASTING_RATE = 0.003  # hundreds
SHORTEST_SPAN = 100.0  # lessons
MAX_ABSORBED = 0.2  # nats a lesson
ERROR_HORIZON = 1000  # labels


class BiasAndDrift:
    def __init__(self, kalman: Filter) -> None:
        self.bias = Term(0, 0.0, BIAS_VARIANCE)
        self.bias.input = 1.0
        self.run = Term(RUN_KEY, 0.0, DRIFT_VARIANCE)  # the last labels against the base rate
        self.recent = Term(RECENT_KEY, 0.0, DRIFT_VARIANCE)  # the model's mean error
        self.lasting = Term(LASTING_KEY, 0.0, DRIFT_VARIANCE)
        self.corrections = Term(CORRECTIONS_KEY, 1.0, CORRECTIONS_VARIANCE)  # the sum of the values' own
        self.terms = [self.bias, self.run, self.recent, self.lasting, self.corrections]
        for term in self.terms:
            kalman.admit(term)
        self.run_mean = self.recent_mean = self.lasting_mean = 0.0
        self.typical_error = 0.5
        self.imbalance = 0.0  # log-odds by which partial lessons lately had too many yeses. No score has it

    def lever(self) -> float:
        """What they add to the base rate's log-odds."""
        drift = self.run.share * self.run_mean + self.recent.share * self.recent_mean
        return self.bias.share + drift + self.lasting.share * self.lasting_mean

    def is_drift(self, term: Term) -> bool:
        return term is self.run or term is self.recent or term is self.lasting

    def follow(self, surprise: float, error: float, weight: float) -> None:
        """`surprise` is the base rate's error."""
        pace = min(weight, 1.0)
        self.run_mean += RUN_RATE * pace * (surprise - self.run_mean)
        self.recent_mean += RECENT_RATE * pace * (error - self.recent_mean)
        self.lasting_mean += LASTING_RATE * pace * (error - self.lasting_mean)

    def absorb(self, error: float, weight: float, base: BaseRate) -> None:
        """Take on a wave of yeses or of silence. Of an error that outlasts the lag it takes only half."""
        span = SHORTEST_SPAN + base.lag
        gain = min(MAX_ABSORBED, base.per_yes * base.per_no / span)
        self.imbalance += min(weight, 1.0) * gain * error - self.imbalance / span

    def note_error(self, error: float, base: BaseRate) -> None:
        self.typical_error += (abs(error) - self.typical_error) / min(base.labels + 2, ERROR_HORIZON)
