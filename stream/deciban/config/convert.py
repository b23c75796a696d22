"""From the tree of text to Structs. A value is the first of its readings that msgspec accepts for its key."""

from collections.abc import Iterator
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import Struct, structs

from deciban.config import messages, scalars
from deciban.config.document import ConfigError, Node, child_key
from deciban.config.variables import expand

NULLS = ("null", "Null", "NULL", "~")


def convert(node: Node, kind: Any, key: str = "") -> Any:
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    for option, reading in _readings(node, options, key):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(reading, option)
    raise ConfigError(messages.wrong_value(node, kind, key), node.line)


def _readings(node: Node, options: tuple[Any, ...], key: str) -> Iterator[tuple[Any, Any]]:
    if isinstance(node.value, str):
        yield from _readings_of_text(node, node.value, options, key)
    for option in options:
        inner = get_args(option)
        if isinstance(node.value, dict) and _is_section(option):
            yield Any, _section(node.value, option, key, node.line)
        elif isinstance(node.value, dict) and get_origin(option) is dict:
            entries = node.value.items()
            yield option, {name: convert(value, inner[1], child_key(key, name)) for name, value in entries}
        elif isinstance(node.value, list) and get_origin(option) is tuple:
            item_key = f"each item of {key}" if ... in inner else key
            yield option, [convert(item, inner[0], item_key) for item in node.value]


def _section(entries: dict[str, Node], section: type[Struct], key: str, line: int | None) -> Struct:
    kinds = messages.keys_of(section)
    for name, child in entries.items():
        if name not in kinds:
            raise ConfigError(messages.unknown_key(name, section, key), child.line)
    values = {name: convert(child, kinds[name], child_key(key, name)) for name, child in entries.items()}
    try:
        return section(**values)
    except (ValueError, TypeError) as error:  # a missing key, or a section's own rules
        for field in structs.fields(section):
            if field.required and field.name not in values:
                raise ConfigError(f"{child_key(key, field.name)} is required", line) from None
        raise ConfigError(child_key(key, str(error)), line) from None


def _readings_of_text(
    node: Node, written: str, options: tuple[Any, ...], key: str
) -> Iterator[tuple[Any, Any]]:
    try:
        text = written if node.line is None else expand(written)
    except ValueError as error:
        raise ConfigError(f"{key} {error}", node.line) from None
    verbatim = node.quoted and text == written
    if text == "" or (written in NULLS and not node.quoted):
        yield Any, _nothing(node, options, key)
    if str in options:
        yield Any, scalars.untyped(text) if float in options and not verbatim else text
    for option in options:
        if get_origin(option) is Literal:
            yield from ((option, word) for word in get_args(option) if word.lower() == text.lower())
        yield from ((option, reading) for reading in scalars.readings(text, scalars.unit_of(option)))
    for option in options:
        if get_origin(option) is tuple and ... in get_args(option):
            item = get_args(option)[0]
            if get_origin(item) is tuple:
                return
            if "," in text and not verbatim:
                advice = "write a list as [a, b], or quote one value"
                raise ConfigError(f"{key} holds a comma: {advice}", node.line)
            yield option, [convert(node, item, key)]


def _nothing(node: Node, options: tuple[Any, ...], key: str) -> Any:
    """A key with nothing after it is an empty section or list, or unset."""
    if NoneType in options and (node.value in NULLS or not any(map(_is_section, options))):
        return None
    if _is_section(options[0]) or get_origin(options[0]) is dict:
        return convert(Node({}, node.line), options[0], key)
    if get_origin(options[0]) is tuple and ... in get_args(options[0]):
        return ()
    raise ConfigError(f"{key} is empty: it must be {messages.allowed(*options)}", node.line)


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)
