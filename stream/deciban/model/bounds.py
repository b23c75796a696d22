# cython: boundscheck=False, wraparound=False, cdivision=True
"""Limits and small functions that several parts of the model share."""

import math

NUMBER_LEVELS = 8  # in a pair's grid a number lies along the first levels, by rank,
LEVELS = 32  # and the first categories to recur take one each of the rest


def probability(log_odds: float) -> float:
    """The logistic function, kept strictly between 0 and 1."""
    return 1.0 / (1.0 + math.exp(-clip(log_odds, 30.0)))


def one_in_eight(count: int) -> bool:
    """A sample by Fibonacci hashing, which falls in step with no rhythm of a stream."""
    return (count * 40503) % 65536 < 8192


def clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
