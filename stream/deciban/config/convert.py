"""From the tree of text to Structs, led by their type annotations alone."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from msgspec import inspect

from deciban.config.document import ConfigError, Node, child_key
from deciban.config.scalars import describe, read_scalar, read_untyped
from deciban.config.variables import expand

_NULLS = ("null", "Null", "NULL", "~")
_SECRET_KEY = re.compile(r"password|token|secret|key|sasl|options")


def convert(node: Node, kind: inspect.Type, key: str = "") -> Any:
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    if isinstance(node.value, str):
        return _convert_text(node, node.value, options, key)
    for option in map(_bare, options):
        match node.value, option:
            case dict(entries), inspect.StructType() as section:
                return _convert_section(entries, section, key, node.line)
            case dict(entries), inspect.DictType(value_type=value_kind):
                return {
                    name: convert(child, value_kind, child_key(key, name)) for name, child in entries.items()
                }
            case list(items), inspect.CollectionType(item_type=item_kind):
                return tuple(convert(item, item_kind, f"each item of {key}") for item in items)
            case list(items), inspect.TupleType(item_types=kinds) if len(items) == len(kinds):
                return tuple(convert(item, each, key) for item, each in zip(items, kinds, strict=True))
    found = "a section" if isinstance(node.value, dict) else f"a list of {len(node.value)}"
    raise ConfigError(f"{key or 'the config'} must be {_allowed(options)}, not {found}", node.line)


def _convert_section(entries: dict[str, Node], kind: inspect.StructType, key: str, line: int | None) -> Any:
    fields = {field.encode_name: field for field in kind.fields}
    for name, child in entries.items():
        if name not in fields:
            guess = _did_you_mean(name, [*fields, *_nested_keys(kind)], key)
            raise ConfigError(
                f"unknown key {child_key(key, name[:60])}{guess}; "
                f"{key or 'the config'} allows {', '.join(fields)}",
                child.line,
            )
    values = {}
    for name, field in fields.items():
        if name in entries:
            values[field.name] = convert(entries[name], field.type, child_key(key, name))
        elif field.required:
            raise ConfigError(f"{child_key(key, name)} is required", line)
    try:
        return kind.cls(**values)
    except (ValueError, TypeError) as error:  # a section's own rules, in its __post_init__
        raise ConfigError(child_key(key, str(error)), line) from None


def _convert_text(node: Node, written: str, options: tuple[inspect.Type, ...], key: str) -> Any:
    try:
        text = written if node.line is None else expand(written)
    except ValueError as error:
        raise ConfigError(f"{key} {error}", node.line) from None
    if text == "" or (written in _NULLS and not node.quoted):
        return _convert_nothing(node, options, key)
    scalars = [_bare(option) for option in options]
    if {inspect.StrType, inspect.FloatType} <= set(map(type, scalars)):
        return text if node.quoted and text == written else read_untyped(text)
    for option in sorted(options, key=lambda option: not isinstance(option, inspect.StrType)):
        if (value := read_scalar(text, option)) is not None:
            return value
    for option in scalars:
        if isinstance(option, inspect.CollectionType) and not isinstance(option.item_type, inspect.TupleType):
            if "," in text and not (node.quoted and text == written):
                raise ConfigError(
                    f"{key} holds a comma: write a list as [a, b], or quote one value", node.line
                )
            return (convert(node, option.item_type, key),)
    raise ConfigError(
        f"{key or 'the config'} must be {_allowed(options)}{_not(written, scalars, key)}", node.line
    )


def _convert_nothing(node: Node, options: tuple[inspect.Type, ...], key: str) -> Any:
    """A key with nothing after it is an empty section or list, or unset."""
    kinds = [_bare(option) for option in options]
    optional = inspect.NoneType() in kinds
    if optional and (node.value in _NULLS or not any(isinstance(kind, inspect.StructType) for kind in kinds)):
        return None
    for kind in kinds:
        if isinstance(kind, inspect.StructType | inspect.DictType):
            return convert(Node({}, node.line), kind, key)
        if isinstance(kind, inspect.CollectionType) and len(kinds) == 1:
            return ()
    raise ConfigError(f"{key} is empty: it must be {_allowed(options)}", node.line)


def _not(written: str, kinds: list[inspect.Type], key: str) -> str:
    """The wrong value as written, so never a variable's content, and only where no secret goes."""
    harmless = inspect.IntType | inspect.FloatType | inspect.BoolType | inspect.LiteralType
    shown = any(isinstance(kind, harmless) for kind in kinds) and not _SECRET_KEY.search(key)
    # A value with spaces may have run on into the next line.
    words = f', not "{written}"' if shown and re.fullmatch(r"\S{1,60}", written) else ""
    choices = [str(value) for kind in kinds if isinstance(kind, inspect.LiteralType) for value in kind.values]
    return words + _did_you_mean(written, choices)


def _did_you_mean(word: str, choices: Iterable[str], section: str = "") -> str:
    by_last_part = {choice.rpartition(".")[2].lower(): choice for choice in reversed(list(choices))}
    word = word[:60].lower().replace("-", "_")
    close = difflib.get_close_matches(word.replace(".", "_"), by_last_part, n=1, cutoff=0.7)
    close = close or [name for name in by_last_part if len(word) > 2 and word in name]
    return f" (did you mean {child_key(section, by_last_part[close[0]])}?)" if close else ""


def _nested_keys(kind: inspect.StructType) -> list[str]:
    """A key that lost its indentation belongs one level down."""
    return [
        f"{field.encode_name}.{inner.encode_name}"
        for field in kind.fields
        for option in (field.type.types if isinstance(field.type, inspect.UnionType) else (field.type,))
        if isinstance(option, inspect.StructType)
        for inner in option.fields
    ]


def _allowed(options: Iterable[inspect.Type]) -> str:
    return " or ".join(describe(option) for option in options if option != inspect.NoneType())


def _bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind
