"""Which fields of a record are features, as one flat dict that the model takes and state can store."""

from decimal import Decimal
from typing import Any

from deciban.config.schema import Fields
from deciban.scoring.decode import too_deep
from deciban.scoring.limits import MAX_DEPTH, MAX_FEATURES, MAX_NAME_LENGTH
from deciban.scoring.paths import both_spellings, covers, features_path, find_all
from deciban.scoring.rejects import Rejected, brief
from deciban.scoring.values import as_text

_MAX_INT = 2**63 - 1  # MessagePack's
_MIN_INT = -(2**63)


class FeatureReader:
    def __init__(self, fields: Fields) -> None:
        self._listed = fields.features if isinstance(fields.features, tuple) else None
        self._path = features_path(fields)
        self._object_only = isinstance(fields.features, str)
        self._categorical = both_spellings(fields.categorical, fields)
        self._ignored = both_spellings(fields.ignore, fields)
        self._as_written = not (fields.ignore or fields.categorical)

        prefix = self._path + "."
        self._special = frozenset([fields.id, fields.time, fields.label])
        self._special_in_object = frozenset(
            [name.removeprefix(prefix) for name in self._special if name.startswith(prefix)]
        )

    def read(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        """The features that have a value. None: the record has none, and no features object."""
        if self._listed is not None:
            chosen = {path: find_all(fields, path) for path in self._listed}
            return self._flat(chosen, self._special) or None
        inner = find_all(fields, self._path) if self._object_only else fields.get(self._path)
        if isinstance(inner, dict):
            return self._flat(inner, self._special_in_object)
        if self._object_only:
            return None
        return self._flat(fields, self._special) or None

    def _flat(self, fields: dict[str, Any], skipped: frozenset[str]) -> dict[str, Any]:
        if skipped:
            fields = fields.copy()
            for name in skipped:
                fields.pop(name, None)
        if self._as_written and len(fields) <= MAX_FEATURES and _is_plain(fields):
            return fields
        features: dict[str, Any] = {}
        self._flatten(fields, "", 1, skipped, features)
        check_count(features)
        return features

    def _flatten(
        self, fields: dict[str, Any], prefix: str, depth: int, skipped: frozenset[str], into: dict[str, Any]
    ) -> None:
        if depth > MAX_DEPTH:
            raise too_deep()
        for key, value in fields.items():
            name = prefix + key
            if value is None or name in skipped or covers(self._ignored, name):
                continue
            if len(name) > MAX_NAME_LENGTH:
                raise Rejected("too_large", f"the name {brief(name)} is over {MAX_NAME_LENGTH:,} characters")
            if isinstance(value, dict):
                self._flatten(value, name + ".", depth + 1, skipped, into)
                continue
            if name in into:
                raise Rejected("bad_feature", f"two fields have the dotted name {brief(name)}")
            if len(into) >= MAX_FEATURES:
                raise _too_many()
            categorical = covers(self._categorical, name)
            if isinstance(value, list):
                into[name] = [_scalar(name, token, categorical) for token in value if token is not None]
            elif value == value:
                into[name] = _scalar(name, value, categorical)


def check_count(features: dict[str, Any]) -> None:
    count = 0
    for value in features.values():
        count += len(value) if isinstance(value, list) else 1
    if max(count, len(features)) > MAX_FEATURES:
        raise _too_many()


def _is_plain(fields: dict[str, Any]) -> bool:
    """The usual case, which needs no copy: flat, with short names and ordinary values."""
    longest = 0
    for name, value in fields.items():
        if type(value) is int:
            if not (-1_000_000_000 < value < 1_000_000_000 or _MIN_INT <= value <= _MAX_INT):  # quick first
                return False
        elif not (type(value) is str or type(value) is bool or (type(value) is float and value == value)):
            return False
        longest = max(longest, len(name))
    return longest <= MAX_NAME_LENGTH


def _scalar(name: str, value: Any, categorical: bool) -> Any:
    if isinstance(value, (dict, list)):
        raise Rejected(
            "bad_feature",
            f"the list {brief(name)} holds objects or lists: flatten it, or name it in fields.ignore",
        )
    if categorical or not isinstance(value, (int, float, Decimal)):
        return as_text(value)
    if isinstance(value, int) and _MIN_INT <= value <= _MAX_INT:
        return value
    try:
        return float(value)
    except OverflowError:
        raise Rejected(
            "bad_feature", f"{brief(name)} is too large for a number: name it in fields.categorical"
        ) from None


def _too_many() -> Rejected:
    return Rejected("too_many_features", f"there are more than {MAX_FEATURES:,} features and tokens")
