"""The header of an id's row. The disk indexes ranges of it, so each is written to sort as its bytes do.

byte     holds
0        which timer runs for it
1 to 4   the queues in which it waits: for silence, a label's turn, a batch's end, and among all cases
5        whether it is closed
6        its rank in the sample; of a closed id, how it ended
10, 18   its deadline, and a serial number that settles ties
24, 32   when its age was 0, and that number again; of a closed id, when it was closed
38       how many entities follow, of 8 bytes each, on whose yes it is rescored
"""

from deciban_connectors import raw
from deciban_connectors.disk.table import Order

TIMER, SILENCE, LABEL, BATCH_END, AGE, CLOSED = 0, 1, 2, 3, 4, 5
RANK, DEADLINE, SERIAL, SINCE, SERIAL_AGAIN, ENTITY_COUNT, ENTITIES = 6, 10, 18, 24, 32, 38, 39
SERIAL_BYTES = 6
_SIGN = 1 << 63
CASE, EARLY_LABEL, UNSAMPLED = 1, 2, 3  # timers
KEPT, ID_ALONE = 1, 2  # of a closed id

BY_DEADLINE = Order(range(TIMER, TIMER + 1), range(DEADLINE, SINCE))
BY_AGE = {tag: Order(range(tag, tag + 1), range(SINCE, ENTITY_COUNT)) for tag in range(SILENCE, CLOSED)}
BY_CLOSING = Order(range(CLOSED, CLOSED + 1), range(SERIAL, SERIAL_AGAIN))
BY_RANK = Order(range(TIMER, TIMER + 1), range(RANK, SINCE))


def by_entity(place: int) -> Order:
    start = ENTITIES + 8 * place
    return Order(range(start, start + 8), range(SERIAL, SINCE))


def put_time(header: bytearray, start: int, time: float) -> None:
    bits = raw.bits_of(time + 0.0)  # so that 0 has no sign
    raw.put_whole(header, start, 8, ~bits if bits & _SIGN else bits ^ _SIGN)


def time_at(data: bytes, start: int) -> float:
    bits = raw.whole_at(data, start, 8)
    return raw.from_bits(bits ^ _SIGN if bits & _SIGN else ~bits)


def serial_at(data: bytes, start: int) -> int:
    return raw.whole_at(data, start, SERIAL_BYTES)
