"""Dotted paths into a record."""

from collections.abc import Iterable
from typing import Any

from deciban.config.schema import Fields
from deciban.events.limits import MAX_NAME_LENGTH

FEATURES = "features"  # the object that holds the features, unless the config names another
_NAMING = (
    *("features", "id", "time", "label", "ignore", "missing", "categorical", "private"),
    *("entities", "times", "text", "numbers", "due", "weight", "value"),
)


def find(fields: dict[str, Any], path: str) -> Any:
    """The value at a path, or None. A key may itself hold dots, as a table's columns do."""
    value = fields.get(path)
    if value is not None or "." not in path:
        return value
    dot = path.find(".")
    while dot >= 0:
        inner = fields.get(path[:dot])
        if isinstance(inner, dict):
            value = find(inner, path[dot + 1 :])
            if value is not None:
                return value
        dot = path.find(".", dot + 1)
    return None


def find_first(fields: dict[str, Any], paths: tuple[str, ...]) -> Any:
    for path in paths:
        value = find(fields, path)
        if value is not None:
            return value
    return None


def find_all(fields: dict[str, Any], path: str) -> Any:
    """As `find`, but an object may also be spread over keys that start with its path and a dot."""
    value = find(fields, path)
    if value is not None:
        return value
    prefix = path + "."
    return {key[len(prefix) :]: inner for key, inner in fields.items() if key.startswith(prefix)} or None


def covers(names: frozenset[str], name: str) -> bool:
    """Whether a dotted name is one of `names`, or lies inside one."""
    if not names:
        return False
    if name in names:
        return True
    dot = name.find(".", 0, MAX_NAME_LENGTH)
    while dot >= 0:
        if name[:dot] in names:
            return True
        dot = name.find(".", dot + 1, MAX_NAME_LENGTH)
    return False


def holders(names: Iterable[str]) -> set[str]:
    """The paths of the objects that these fields lie in."""
    return {name[:at] for name in names for at, char in enumerate(name) if char == "."}


def named_fields(fields: Fields) -> list[tuple[str, str]]:
    """Each key of `fields` with each field that it names."""
    named = []
    for key in _NAMING:
        names = getattr(fields, key) or ()
        named += [(key, name) for name in ([names] if isinstance(names, str) else names)]
    return named


def features_path(fields: Fields) -> str:
    return fields.features if isinstance(fields.features, str) else FEATURES


def both_spellings(names: Iterable[str], fields: Fields) -> frozenset[str]:
    """A field of the features object may be named from the record's root or from that object."""
    prefix = features_path(fields) + "."
    short = {name.removeprefix(prefix) for name in names}
    return frozenset(short | {prefix + name for name in short})
