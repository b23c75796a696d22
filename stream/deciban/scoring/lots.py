"""Draws by a hash of an id, which every worker and every replay makes alike. Stored state depends on them."""

from zlib import crc32

TURN, DELAY, LET_THROUGH, TIE = 1, 2, 3, 4  # the draws for one id are independent of each other
_WORD = 2**32 - 1


def checksum(case_id: str) -> int:
    return crc32(case_id.encode())


def lot(case_id: str, purpose: int) -> float:
    """Above 0 and below 1. Shifts and products undo the patterns that CRC-32 leaves."""
    mixed = (checksum(case_id) + purpose * 0x1E3779B9) & _WORD
    mixed = (mixed ^ mixed >> 16) * 0x7FEB352D & _WORD
    mixed = (mixed ^ mixed >> 15) * 0x446CA68B & _WORD
    return ((mixed ^ mixed >> 16) + 0.5) / 4294967296.0
