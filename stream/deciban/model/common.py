# cython: boundscheck=False, wraparound=False, cdivision=True
"""The learned terms that belong to no feature: a bias, recent drift, and how far to trust the rest."""

from deciban.model import bounds
from deciban.model.base_rate import BaseRate
from deciban.model.shares import Shares, Term


class Common:
    def __init__(self, shares: Shares) -> None:
        self.bias = Term(0, 0.0, 0.5)
        self.bias.input = 1.0
        self.run = Term(1, 0.0, 1.5)  # the last few labels against the base rate
        self.recent = Term(2, 0.0, 1.5)  # the error over tens of labels
        self.lasting = Term(3, 0.0, 1.5)  # and over hundreds
        self.corrections = Term(4, 1.0, 0.2)  # the sum of the values' corrections
        self.terms = [self.bias, self.run, self.recent, self.lasting, self.corrections]
        for term in self.terms:
            shares.admit(term)
        self.run_mean = self.recent_mean = self.lasting_mean = 0.0
        self.typical_error = 0.5
        self.sharpness = 1.0  # multiplies the log-odds: it grows where the classes separate
        self.sharpness_variance = 0.01

    def weigh(self, corrections: float) -> None:
        self.run.input = self.run_mean
        self.recent.input = self.recent_mean
        self.lasting.input = self.lasting_mean
        self.corrections.input = corrections

    def prior(self, base: BaseRate) -> float:
        drift = self.run.share * self.run_mean + self.recent.share * self.recent_mean
        return self.sharpness * (
            base.log_odds + self.bias.share + drift + self.lasting.share * self.lasting_mean
        )

    def follow(self, base: BaseRate, target: float, weight: float, error: float) -> None:
        pace = min(weight, 1.0)
        self.run_mean += 0.3 * pace * (target - base.rate - self.run_mean)
        self.recent_mean += 0.03 * pace * (error - self.recent_mean)
        self.lasting_mean += 0.003 * pace * (error - self.lasting_mean)
        self.typical_error += (abs(error) - self.typical_error) / min(base.labels + 2, 1000)

    def sharpen(self, target: float, weight: float, log_odds: float) -> None:
        """`log_odds` is from before the sharpness."""
        log_odds = bounds.clip(log_odds, 15.0)
        predicted = bounds.probability(self.sharpness * log_odds)
        information = weight * predicted * (1.0 - predicted) * log_odds * log_odds
        self.sharpness_variance = min(0.01, 1.0 / (1.0 / self.sharpness_variance + information) + 1e-6)
        step = bounds.clip(self.sharpness_variance * weight * log_odds * (target - predicted), 0.2)
        self.sharpness = max(0.5, min(3.0, self.sharpness + step))
