"""Draws by a hash of an id, which every worker and every replay makes alike. Stored state depends on them."""

from zlib import crc32

TURN, DELAY, LET_THROUGH, TIE = 1, 2, 3, 4  # the draws for one id are independent of each other


def lot(case_id: str, purpose: int) -> float:
    """Above 0 and below 1. Shifts and products undo the patterns that CRC-32 leaves."""
    mixed = (crc32(case_id.encode()) + purpose * 0x1E3779B9) % 4294967296
    mixed = (mixed ^ mixed >> 16) * 0x7FEB352D % 4294967296
    mixed = (mixed ^ mixed >> 15) * 0x446CA68B % 4294967296
    return ((mixed ^ mixed >> 16) + 0.5) / 4294967296.0
