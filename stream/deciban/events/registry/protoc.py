"""A Protobuf schema's descriptor. A registry gives text, or base64 of a descriptor without its imports.

Records name their message by its position. A map's entry type has one only where the schema spells it out,
as a descriptor does, and Confluent's text of one. protoc refuses such a type in text, and under the name that
Confluent gives it in a descriptor. So it passes through protoc as a plain message, with a mark.
"""

import base64
import importlib.resources
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import grpc_tools  # type: ignore[import-untyped]  # noqa: F401 (run below: a missing one is no fault of a schema)
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import DecodeError
from google.type import date_pb2  # type: ignore[import-untyped]

from deciban.events.registry.client import BASE64, UnusableSchema
from deciban_connectors.contract import RetriableError

_ROOT = "deciban-schema.proto"
_FILE_NAME = re.compile(r"\w[\w.+@-]{0,200}(/\w[\w.+@-]{0,200}){0,20}", re.ASCII)
_MAP_ENTRY = re.compile(r"\boption\s+map_entry\s*=\s*true\s*;")
# Any unlikely number will do.
_MARK = descriptor_pb2.DescriptorProto.ReservedRange(start=536_870_123, end=536_870_124)
_WARNING = re.compile(r"^W\d|(?i:warning)")
_SECONDS = 60
# What serializers import without registering. protoc brings google/protobuf itself.
_BUILT_IN = [
    str(importlib.resources.files(__package__) / "protos"),
    f"google/type={Path(date_pb2.__file__).parent}",
]


def compile_schema(text: str, references: dict[str, str]) -> FileDescriptor:
    try:
        with tempfile.TemporaryDirectory(prefix="deciban-") as folder:
            files = _compile(Path(folder), references | {_ROOT: text})
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise UnusableSchema("the names of the files that it imports clash") from None
    except (ValueError, DecodeError):
        raise UnusableSchema("it is not valid Protobuf") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RetriableError(f"cannot run protoc in a temporary folder: {error}") from None
    pool = descriptor_pool.DescriptorPool()  # its own, so that versions of one message do not clash
    try:
        for file in files.file:
            _restore_entries(file)
            pool.AddSerializedFile(file.SerializeToString())
    except TypeError as error:
        raise UnusableSchema(f"it is not valid Protobuf ({error})") from None
    root: FileDescriptor = pool.FindFileByName(_ROOT)
    return root


def _compile(folder: Path, texts: dict[str, str]) -> descriptor_pb2.FileDescriptorSet:
    (folder / "text").mkdir()
    compiled = descriptor_pb2.FileDescriptorSet()
    for name, text in texts.items():
        if not _FILE_NAME.fullmatch(name):
            raise UnusableSchema(f"it imports {name!r}, which is not a relative path")
        if BASE64.fullmatch(text):
            compiled.file.add().MergeFromString(base64.b64decode(text))
            compiled.file[-1].name = name
            for message in _messages(compiled.file[-1].message_type):
                if message.options.map_entry:
                    message.options.map_entry = False
                    message.reserved_range.append(_MARK)
        else:
            path = folder / "text" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_MAP_ENTRY.sub(f"reserved {_MARK.start};", text), encoding="utf-8")
    (folder / "compiled").write_bytes(compiled.SerializeToString())
    includes = ["--descriptor_set_in=compiled", *(f"-I{path}" for path in ("text", *_BUILT_IN))]
    # In its own process, so that no schema can crash or hang ours.
    command = [sys.executable, "-m", "grpc_tools.protoc", *includes, "--include_imports", "-ofiles", _ROOT]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_SECONDS, start_new_session=True)
    if done.returncode < 0:
        raise RetriableError(f"protoc was ended by signal {-done.returncode}")
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in lines if not _WARNING.search(line)), "")
        raise UnusableSchema(f"it is not valid Protobuf ({cause.removeprefix(_ROOT + ':')})")
    return descriptor_pb2.FileDescriptorSet.FromString((folder / "files").read_bytes())


def _restore_entries(file: descriptor_pb2.FileDescriptorProto) -> None:
    """Those that protoc made, for `map<K, V>`, go last. The marked ones keep their positions."""
    for message in _messages(file.message_type):
        message.nested_type.sort(key=lambda nested: nested.options.map_entry)
        if _MARK in message.reserved_range:
            message.ClearField("reserved_range")
            message.options.map_entry = True


def _messages(outer: Iterable[descriptor_pb2.DescriptorProto]) -> Iterator[descriptor_pb2.DescriptorProto]:
    for message in outer:
        yield message
        yield from _messages(message.nested_type)
