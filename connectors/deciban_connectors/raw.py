"""Numbers and text at a place in some bytes. Compiled modules get the C of raw.pxd in place of this.

Numbers are little-endian unless the name says otherwise. The C checks no bounds, so the caller must.
"""

import struct

_DOUBLE = struct.Struct("<d")
_BIG_DOUBLE = struct.Struct(">d")


def double_at(data: bytes, at: int) -> float:
    return float(_DOUBLE.unpack_from(data, at)[0])


def put_double(buffer: bytearray, at: int, value: float) -> None:
    _DOUBLE.pack_into(buffer, at, value)


def whole_at(data: bytes, at: int, size: int) -> int:
    """Unsigned and big-endian, so that it sorts as its bytes do."""
    return int.from_bytes(data[at : at + size])


def put_whole(buffer: bytearray, at: int, size: int, value: int) -> None:
    buffer[at : at + size] = (value % 256**size).to_bytes(size)


def bits_of(value: float) -> int:
    return int.from_bytes(_BIG_DOUBLE.pack(value))


def from_bits(bits: int) -> float:
    return float(_BIG_DOUBLE.unpack((bits % 2**64).to_bytes(8))[0])


def text_at(data: bytes, at: int, size: int) -> str:
    return data[at : at + size].decode()


def put_bytes(buffer: bytearray, at: int, data: bytes, start: int, size: int) -> None:
    buffer[at : at + size] = data[start : start + size]


def compare(data: bytes, at: int, other: bytes, other_at: int, size: int) -> int:
    """Below 0 if the first sorts first, and 0 if they are equal."""
    one, two = data[at : at + size], other[other_at : other_at + size]
    return (one > two) - (one < two)


def first_bytes(buffer: bytearray, size: int) -> bytes:
    return bytes(memoryview(buffer)[:size])


def common_end(data: bytes, other: bytes) -> int:
    """How many of their last bytes are equal."""
    size = min(len(data), len(other))
    apart = int.from_bytes(data[len(data) - size :], "little") ^ int.from_bytes(
        other[len(other) - size :], "little"
    )
    return size - (apart.bit_length() + 7) // 8
