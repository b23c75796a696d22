# cython: boundscheck=False, wraparound=False, cdivision=True
"""How much each input counts, learned by an extended Kalman filter.

The strongest terms sit in a core with a full covariance, which is what makes copies split one share
quickly. The rest have a variance each, so the cost follows the event and not the model.
"""

import math
from array import array

from deciban.model import bounds

CORE = 32
PROCESS_NOISE = 2e-6
LATE_NOISE = 2e-7  # shares that chase late labels overshoot
MAX_LOG_RESTLESSNESS = 5.0


class Term:
    """One input to the log-odds, and its share."""

    __slots__ = ("ceiling", "input", "key", "share", "slot", "strength", "variance")

    def __init__(self, key: int, share: float, variance: float) -> None:
        self.key = key  # names it in a memo; 0 for an input that never goes stale
        self.share = share
        self.variance = variance  # while outside the core
        self.ceiling = variance  # noise never makes it less certain than it began
        self.strength = 0.0  # recent mean of |share * input|
        self.slot = -1  # in the core
        self.input = 0.0


class Shares:
    def __init__(self) -> None:
        self.core: list[Term | None] = [None] * CORE
        self.covariance = array("d", [0.0]) * (CORE * CORE)
        self.momentum = array("d", [0.0]) * CORE  # of recent gradients
        self.trend = 0.0  # how well gradients agree with the momentum
        self.trend_squares = 0.0
        self.log_restlessness = 0.0  # scales the process noise: it rises while the shares lag behind
        self.span = 0  # the seats from here on are empty
        self._gain = array("d", [0.0]) * CORE

    def admit(self, term: Term) -> None:
        if None in self.core:
            self._seat(term, self.core.index(None))

    def release(self, term: Term) -> None:
        slot = term.slot
        if slot >= 0:
            term.variance = self.covariance[slot * CORE + slot]
            term.slot = -1
            self.core[slot] = None
            self.momentum[slot] = 0.0
            for other in range(CORE):
                self.covariance[slot * CORE + other] = self.covariance[other * CORE + slot] = 0.0

    def _seat(self, term: Term, slot: int) -> None:
        term.slot = slot
        self.span = max(self.span, slot + 1)
        self.core[slot] = term
        self.covariance[slot * CORE + slot] = term.variance

    def step(self, terms: list[Term], log_odds: float, error: float, curvature: float, prompt: bool) -> None:
        """Learn from one event. Only `prompt` labels tell of lag: late ones repeat an error by nature."""
        uncertainty = self._project(terms)
        damping = 1.0 / (1.0 + curvature * uncertainty)
        # The curvature vanishes in a confident mistake, so the step needs a limit of its own.
        step = bounds.clip(error * damping, (abs(log_odds) + 8.0) / (uncertainty + 1e-12))
        if prompt:
            self._watch_lag(terms, error)
        self._step_core(step, math.sqrt(curvature * damping))
        noise = PROCESS_NOISE * math.exp(self.log_restlessness) if prompt else LATE_NOISE
        for term in terms:
            if term.slot < 0:
                gain = term.variance * term.input
                term.share += gain * step
                term.variance = min(term.ceiling, term.variance - curvature * damping * gain * gain + noise)
            elif self.covariance[term.slot * (CORE + 1)] < term.ceiling:
                self.covariance[term.slot * (CORE + 1)] += noise
            term.strength += 0.03 * (abs(term.share * term.input) - term.strength)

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
            self.momentum[i] *= 0.99
        for term in terms:
            if term.slot >= 0:
                self.momentum[term.slot] += error * term.input
        agreement *= error
        self.trend = 0.998 * self.trend + agreement
        self.trend_squares = 0.996 * self.trend_squares + agreement * agreement
        significance = self.trend / math.sqrt(self.trend_squares + 1e-12)
        raised = self.log_restlessness + 0.003 * (significance - 0.7)
        self.log_restlessness = max(0.0, min(MAX_LOG_RESTLESSNESS, raised))

    def promote(self, terms: list[Term], fixed: int) -> None:
        """Seat the event's strongest outside term if it far outdoes one seated after the `fixed` first."""
        best = None
        for term in terms:
            if term.slot < 0 and (best is None or term.strength > best.strength):
                best = term
        if best is None:
            return
        weakest, least = -1, best.strength / 1.5
        for slot in range(fixed, CORE):
            seated = self.core[slot]
            strength = -1.0
            if seated is not None:
                seated.strength *= 0.99  # so that a feature that is gone gives up its seat
                strength = seated.strength
            if strength < least:
                weakest, least = slot, strength
        if weakest >= 0:
            seated = self.core[weakest]
            if seated is not None:
                self.release(seated)
            self._seat(best, weakest)
