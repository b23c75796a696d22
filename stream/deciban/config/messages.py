"""Saying what a key allows. msgspec's own messages name Python's types, and may quote a secret."""

import difflib
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, get_args

from msgspec import Struct, inspect, structs

from deciban.config.document import Node, child_key

_SECRET_KEY = re.compile(r"password|token|secret|key|sasl|options")


@cache
def keys_of(section: type[Struct]) -> dict[str, Any]:
    """With their types. A field whose name starts with an underscore is no key."""
    return {field.name: field.type for field in structs.fields(section) if not field.name.startswith("_")}


def unknown_key(name: str, section: type[Struct], key: str) -> str:
    keys = keys_of(section)
    # A key that lost its indentation belongs one level down.
    nested = [
        f"{outer}.{inner}"
        for outer, kind in keys.items()
        for option in (kind, *get_args(kind))
        for inner in getattr(option, "__struct_fields__", ())
    ]
    guess = _did_you_mean(name, [*keys, *nested], key)
    return f"unknown key {child_key(key, name[:60])}{guess}; {key or 'the config'} allows {', '.join(keys)}"


def wrong_value(node: Node, kind: Any, key: str) -> str:
    """It shows a value as written, so never a variable's content, and only where no secret goes."""
    message = f"{key or 'the config'} must be {allowed(kind)}"
    if not isinstance(node.value, str):
        found = "a section" if isinstance(node.value, dict) else f"a list of {len(node.value)}"
        return f"{message}, not {found}"
    options = [getattr(option, "type", option) for option in _options(kind)]
    harmless = inspect.IntType | inspect.FloatType | inspect.BoolType | inspect.LiteralType
    shown = any(isinstance(option, harmless) for option in options) and not _SECRET_KEY.search(key)
    if shown and re.fullmatch(r"\S{1,60}", node.value):  # one with spaces may have run on into the next line
        message += f', not "{node.value}"'
    choices = [choice for option in options for choice in getattr(option, "values", ())]
    return message + _did_you_mean(node.value, choices)


def allowed(*kinds: Any) -> str:
    return " or ".join(_describe(option) for kind in kinds for option in _options(kind))


def _options(kind: Any) -> list[inspect.Type]:
    info = inspect.type_info(kind)
    return [option for option in getattr(info, "types", [info]) if option != inspect.NoneType()]


def _describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType():
            return " or ".join(f'"{value}"' for value in kind.values)
        case inspect.IntType():
            return "a whole number" + _bounds(kind)
        case inspect.FloatType():
            return "a number" + _bounds(kind)
        case inspect.Metadata(extra={"duration": True}):
            return f"a duration{_bounds(kind.type, 's')} with a unit, such as 500ms, 30s, 5m, 12h or 7d"
        case inspect.Metadata(extra={"size": True}):
            return f"a size{_bounds(kind.type, 'B')}, such as 500MB or 2GiB"
        case inspect.Metadata(extra={"share": True}):
            return "a share below 100%, such as 2% or 0.02"
        case inspect.Metadata(extra={"time": True}):
            return "a time such as 2026-03-01T12:00:00Z"
        case inspect.CollectionType():
            return "a list"
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)}"
        case inspect.StructType():
            return "a section with the keys " + ", ".join(keys_of(kind.cls))
        case inspect.DictType():
            return "a section of `key: value` lines"
    return "text"


def _bounds(kind: Any, unit: str = "") -> str:
    bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
    given = [f"{words} {bound:.12g}{unit}" for words, bound in bounds.items() if bound is not None]
    return f" ({', '.join(given)})" if given else ""


def _did_you_mean(word: str, choices: Iterable[str], section: str = "") -> str:
    by_last_part = {choice.rpartition(".")[2].lower(): choice for choice in reversed(list(choices))}
    word = word[:60].lower().replace("-", "_")
    close = difflib.get_close_matches(word.replace(".", "_"), by_last_part, n=1, cutoff=0.7)
    close = close or [name for name in by_last_part if len(word) > 2 and word in name]
    return f" (did you mean {child_key(section, by_last_part[close[0]])}?)" if close else ""
