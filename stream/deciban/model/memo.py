# cython: boundscheck=False, wraparound=False, cdivision=True
"""The inputs of a score as they stood, kept for a label that comes late.

Little-endian: the labels learned by then (8 bytes), the terms' keys (4 each), their inputs (4 each).
"""

import struct
from typing import Any

from deciban.model.shares import Term

_LABELS = struct.Struct("<Q")


def write(labels: int, terms: list[Term]) -> bytes:
    keys: list[Any] = []
    inputs: list[Any] = []
    for term in terms:
        if term.key and term.input:
            keys.append(term.key)
            inputs.append(term.input)
    return struct.pack(f"<Q{len(keys)}I{len(keys)}f", labels, *keys, *inputs)


def is_stale(memo: bytes, labels: int) -> bool:
    """Whether anything has been learned since."""
    return len(memo) > 0 and _LABELS.unpack_from(memo)[0] != labels


def recall(memo: bytes, labels: int, terms: list[Term]) -> float:
    """Put the terms' inputs back as they stood, and return what that adds to the log-odds."""
    count = len(memo) // 8 - 1
    fields = struct.unpack(f"<Q{count}I{count}f", memo)
    inputs = {}
    for index in range(1, count + 1):
        inputs[fields[index]] = fields[index + count]
    # Evidence from a model less than half this one's age says little of how far to trust today's.
    outgrown = 2 * fields[0] < labels
    change = 0.0
    for term in terms:
        if term.key and (term.key <= 3 or not outgrown):  # 1 to 3 are the drift terms
            stale = inputs.get(term.key, 0.0)
            change += term.share * (stale - term.input)
            term.input = stale
    return change
