"""How each column was read, for the log and the report."""

import logging
from collections.abc import Mapping

from deciban.config.schema import Fields, parts
from deciban.events.paths import both_spellings, covers, features_path
from deciban.events.sample import Column, Sample

log = logging.getLogger(__name__)

_TYPES = {bool: "true or false", int: "numbers", float: "numbers", str: "text", list: "lists"}
_LISTED_NAMES = 1000
_KEYS = "label", "id", "time", "weight"
_ROLES = {
    "entities": "an entity",
    "times": "a time",
    "text": "split into tokens",
    "numbers": "numbers in disguise",
    "categorical": "a category",
    "private": "hashed",
}


def readings(sample: Sample, of_table: Mapping[str, str], fields: Fields) -> dict[str, str]:
    """What the values of each are. A table's reader has said so already."""
    found = dict(of_table) or {name: _types(column) for name, column in sample.columns.items()}
    found |= {name: "numbers" for name in both_spellings(fields.numbers, fields) if name in found}
    if of_table:
        return found
    by_types: dict[str, list[str]] = {}
    for name, types in found.items():
        by_types.setdefault(types, []).append(repr(name))
    for types, names in by_types.items():
        log.info("read as %s: %s", types, ", ".join(names[:_LISTED_NAMES]))
    return found


def log_keys(sample: Sample, fields: Fields) -> None:
    keys = {key: parts(getattr(fields, key)) for key in _KEYS}
    found = {key: " with ".join(map(repr, it)) for key, it in keys.items() if it and it[0] in sample.columns}
    if found:
        log.info("%s", ", ".join(f"the {key} is {names}" for key, names in found.items()))


def role(name: str, sample: Sample, fields: Fields, label_time: str | None) -> str:
    """What a column is for. A plain feature has no role."""
    if key := next((key for key in _KEYS if name in parts(getattr(fields, key))), None):
        return f"the {key}"
    if name == label_time:
        return "the label's time, which is no feature"
    roles = [
        said for key, said in _ROLES.items() if covers(both_spellings(getattr(fields, key), fields), name)
    ]
    if covers(both_spellings(fields.ignore, fields), name):
        roles.append("left out: it is in fields.ignore")
    elif not _is_feature(name, sample, fields):
        roles.append("left out: it is outside the features")
    return ", ".join(roles)


def _is_feature(name: str, sample: Sample, fields: Fields) -> bool:
    if isinstance(fields.features, tuple):
        return covers(frozenset(fields.features), name)
    path = features_path(fields)
    return covers(frozenset([path]), name) or (fields.features is None and sample.prefix != path + ".")


def _types(column: Column) -> str:
    return " and ".join(sorted({_TYPES.get(kind, "text") for kind in set(map(type, column.cells.values()))}))
