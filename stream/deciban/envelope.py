"""The frame around all stored data: what it is, its format version, and a checksum."""

import struct
import zlib
from typing import Any, NamedTuple

import msgspec

from deciban.errors import StoredDataError

_MAGIC = b"deciban\x00"
_HEADER = struct.Struct(">8s4sHI")  # magic, tag, version, CRC-32 of tag, version and body


class Format(NamedTuple):
    """One kind of stored data, as MessagePack in a checked frame."""

    name: str
    tag: bytes  # four bytes
    version: int

    def seal(self, content: Any) -> bytes:
        body = msgspec.msgpack.encode(content)
        return _HEADER.pack(_MAGIC, self.tag, self.version, _checksum(self.tag, self.version, body)) + body

    def unseal(self, sealed: bytes, content_type: Any = Any) -> Any:
        if len(sealed) < _HEADER.size or not sealed.startswith(_MAGIC):
            raise StoredDataError(f"this is not a deciban {self.name}")
        _, tag, version, checksum = _HEADER.unpack_from(sealed)
        body = memoryview(sealed)[_HEADER.size :]
        if version > self.version and tag == self.tag:
            raise StoredDataError(
                f"the {self.name} has format {version}, from a newer release "
                f"(this one reads up to {self.version}): upgrade deciban"
            )
        if checksum != _checksum(tag, version, body):
            raise StoredDataError(f"the {self.name} is damaged (wrong checksum): restore it from a backup")
        if tag != self.tag:
            raise StoredDataError(f"this is deciban data, but not a {self.name}")
        try:
            return msgspec.msgpack.decode(body, type=content_type)
        except msgspec.DecodeError as error:
            raise StoredDataError(f"the {self.name} is damaged ({error}): restore it from a backup") from None


def _checksum(tag: bytes, version: int, body: bytes | memoryview) -> int:
    return zlib.crc32(body, zlib.crc32(tag + version.to_bytes(2)))
