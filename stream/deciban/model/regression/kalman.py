# cython: boundscheck=False, wraparound=False, cdivision=True
"""How much each input counts, learned by an extended Kalman filter.

The strongest terms sit in a core with a full covariance, which is what makes copies split one share
quickly. The rest have a variance each, so the cost follows the event and not the model.
"""

import math

from deciban.model import bounds

CORE = 32  # terms: a step costs the square of this
PROCESS_NOISE = 1e-6  # variance a label, so that a share can always change
MAX_LOG_NOISE_SCALE = 5.7
OVERSHOOT = 8.0  # nats past even odds: the farthest that one mistake may move its own event
MOMENTUM_KEPT = 0.99  # per step
TREND_KEPT = 0.998
TREND_SQUARES_KEPT = 0.996  # its square, so that the trend over their root is a z-score
LAGGING = 0.7  # the z-score above which the process noise rises, and below which it falls
NOISE_SCALE_RATE = 0.003
STRENGTH_RATE = 0.03
STRENGTH_KEPT = 0.99  # per review, so that a feature that is gone gives up its slot
PROMOTION = 1.5  # times as strong as the term that it displaces, since that loses its covariances


class Term:
    """One input to the log-odds, and its share."""

    __slots__ = ("ceiling", "input", "key", "share", "slot", "strength", "variance")

    def __init__(self, key: int, share: float, variance: float) -> None:
        self.key = key  # names it among an open case's inputs; 0 for an input that never goes stale
        self.share = share
        self.variance = variance  # while outside the core
        self.ceiling = variance  # noise never makes it less certain than it began
        self.strength = 0.0  # recent mean of |share * input|
        self.slot = -1  # in the core
        self.input = 0.0  # in the event that is being learned


class Filter:
    def __init__(self) -> None:
        self.core: list[Term | None] = [None] * CORE
        self.covariance = bounds.zeros(CORE * CORE)
        self.momentum = bounds.zeros(CORE)  # of recent gradients
        self.trend = 0.0  # how well gradients agree with the momentum
        self.trend_squares = 0.0
        self.log_noise_scale = 0.0  # it rises while the shares lag behind
        self.span = 0  # the slots from here on are empty
        self._gain = bounds.zeros(CORE)

    def admit(self, term: Term) -> None:
        for slot in range(CORE):
            if self.core[slot] is None:
                self._place(term, slot)
                return

    def release(self, term: Term) -> None:
        slot = term.slot
        if slot >= 0:
            term.variance = self.covariance[slot * CORE + slot]
            term.slot = -1
            self.core[slot] = None
            self.momentum[slot] = 0.0
            for other in range(CORE):
                self.covariance[slot * CORE + other] = self.covariance[other * CORE + slot] = 0.0

    def confine(self, term: Term, variance: float) -> None:
        """Make the share of a term in the core at least this certain."""
        slot = term.slot
        if slot >= 0 and self.covariance[slot * (CORE + 1)] > variance:
            scale = math.sqrt(variance / self.covariance[slot * (CORE + 1)])
            for other in range(CORE):
                self.covariance[slot * CORE + other] *= scale
                self.covariance[other * CORE + slot] *= scale

    def _place(self, term: Term, slot: int) -> None:
        term.slot = slot
        self.span = max(self.span, slot + 1)
        self.core[slot] = term
        self.covariance[slot * CORE + slot] = term.variance

    def step(
        self,
        terms: list[Term],
        log_odds: float,
        error: float,
        curvature: float,
        informs: bool,
        prompt: bool,
        pace: float,
    ) -> None:
        """Learn from one lesson. Only one that adds an event `informs`, or makes the shares more certain.

        Only `prompt` labels tell of lag: late ones repeat an error by nature.
        """
        uncertainty = self._project(terms)
        damping = 1.0 / (1.0 + curvature * uncertainty)
        # The curvature vanishes in a confident mistake, so the step needs a limit of its own.
        step = bounds.clip(error * damping, (abs(log_odds) + OVERSHOOT) / (uncertainty + 1e-12))
        if not informs:
            curvature = 0.0
        if prompt:
            self._watch_lag(terms, error)
        self._step_core(step, math.sqrt(curvature * damping))
        noise = pace * PROCESS_NOISE * (math.exp(self.log_noise_scale) if prompt else 1.0)
        for term in terms:
            if term.slot < 0:
                gain = term.variance * term.input
                term.share += gain * step
                term.variance = min(term.ceiling, term.variance - curvature * damping * gain * gain + noise)
            elif self.covariance[term.slot * (CORE + 1)] < term.ceiling:
                self.covariance[term.slot * (CORE + 1)] += noise
            term.strength += STRENGTH_RATE * (abs(term.share * term.input) - term.strength)

    def _project(self, terms: list[Term]) -> float:
        """Set the gain to covariance * inputs, and return the variance of the log-odds."""
        gain, covariance, span = self._gain, self.covariance, self.span
        for i in range(span):
            gain[i] = 0.0
        for term in terms:
            row, value = term.slot * CORE, term.input
            if row >= 0 and value:
                for i in range(span):
                    gain[i] += covariance[row + i] * value
        uncertainty = 0.0
        for term in terms:
            uncertainty += term.input * (gain[term.slot] if term.slot >= 0 else term.variance * term.input)
        return max(uncertainty, 0.0)

    def _step_core(self, step: float, shrink: float) -> None:
        gain, covariance, span = self._gain, self.covariance, self.span
        for i in range(span):
            term = self.core[i]
            if term is not None:
                term.share += gain[i] * step
            gain[i] *= shrink
        for i in range(span):
            row, value = i * CORE, gain[i]
            if value:
                for j in range(span):
                    covariance[row + j] -= value * gain[j]

    def _watch_lag(self, terms: list[Term], error: float) -> None:
        agreement = 0.0
        for i in range(self.span):
            agreement += self.momentum[i] * self._gain[i]
            self.momentum[i] *= MOMENTUM_KEPT
        for term in terms:
            if term.slot >= 0:
                self.momentum[term.slot] += error * term.input
        agreement *= error
        self.trend = TREND_KEPT * self.trend + agreement
        self.trend_squares = TREND_SQUARES_KEPT * self.trend_squares + agreement * agreement
        significance = self.trend / math.sqrt(self.trend_squares + 1e-12)
        raised = self.log_noise_scale + NOISE_SCALE_RATE * (significance - LAGGING)
        self.log_noise_scale = max(0.0, min(MAX_LOG_NOISE_SCALE, raised))

    def promote(self, terms: list[Term], fixed: int) -> None:
        """Take in the event's strongest outside term, if it far outdoes one after the `fixed` first."""
        best = None
        for term in terms:
            if term.slot < 0 and (best is None or term.strength > best.strength):
                best = term
        if best is None:
            return
        weakest, least = -1, best.strength / PROMOTION
        for slot in range(fixed, CORE):
            held = self.core[slot]
            strength = -1.0
            if held is not None:
                held.strength *= STRENGTH_KEPT
                strength = held.strength
            if strength < least:
                weakest, least = slot, strength
        if weakest >= 0:
            held = self.core[weakest]
            if held is not None:
                self.release(held)
            self._place(best, weakest)
