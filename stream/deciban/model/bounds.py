# cython: boundscheck=False, wraparound=False, cdivision=True
"""Small functions that several parts of the model share."""

import math

MAX_LOG_ODDS = 30.0  # a probability this near to 0 or 1 still differs from them in a float
SAMPLE = 8.0  # how many events one that `one_in_eight` picks stands for


def probability(log_odds: float) -> float:
    """The logistic function, kept strictly between 0 and 1."""
    return 1.0 / (1.0 + math.exp(-clip(log_odds, MAX_LOG_ODDS)))


def lot(count: int) -> float:
    """From 0 to 1 by Fibonacci hashing, which falls in step with no rhythm of a stream."""
    return (count * 40503) % 65536 / 65536.0


def one_in_eight(count: int) -> bool:
    return lot(count) < 0.125


def clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def zeros(length: int) -> list[float]:
    """For an attribute that is a C array when compiled: Cython refuses `[0.0] * length` there."""
    return [0.0] * length


def whole_zeros(length: int) -> list[int]:
    return [0] * length
