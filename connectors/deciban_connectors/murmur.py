# cython: boundscheck=False, wraparound=False, cdivision=True
"""The hash by which Java's producer places a key. kafka-python's own costs more than sending the record."""

SEED = 0x9747B28C
MIX = 0x5BD1E995
WORD = 0xFFFFFFFF


def partition_of(key: bytes, partitions: int) -> int:
    length = len(key)
    whole = length - length % 4
    digest = SEED ^ length
    for at in range(0, whole, 4):
        word = _little_endian(key, at, at + 4) * MIX & WORD
        word = (word ^ word >> 24) * MIX & WORD
        digest = (digest * MIX & WORD) ^ word
    if whole < length:
        digest = (digest ^ _little_endian(key, whole, length)) * MIX & WORD
    digest = (digest ^ digest >> 13) * MIX & WORD
    return ((digest ^ digest >> 15) & WORD >> 1) % partitions


def _little_endian(key: bytes, start: int, end: int) -> int:
    word = 0
    for at in range(end - 1, start - 1, -1):
        word = word << 8 | key[at]
    return word
