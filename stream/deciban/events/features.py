"""Which fields of a record are features, as one flat dict that the model takes and state can store."""

from decimal import Decimal
from typing import Any

from deciban.config.schema import Fields, parts
from deciban.events import baskets
from deciban.events.decode import too_deep
from deciban.events.derived import Derivations
from deciban.events.limits import MAX_DEPTH, MAX_FEATURES, MAX_NAME_LENGTH
from deciban.events.numbers import is_wrapper, read_number
from deciban.events.paths import both_spellings, covers, features_path, find, find_all, find_first
from deciban.events.private import is_hash
from deciban.events.rejects import Rejected, brief
from deciban.events.text import tokens
from deciban.events.times import TimeField, TimeReader, formats_of
from deciban.events.values import as_text

_MAX_INT = 2**63 - 1  # MessagePack's
_MIN_INT = -(2**63)


class FeatureReader:
    def __init__(self, fields: Fields, decimal: str | None = None) -> None:
        self._listed = fields.features if isinstance(fields.features, tuple) else None
        self._path = features_path(fields)
        self._object_only = isinstance(fields.features, str)
        self._categorical = both_spellings(fields.categorical, fields)
        self._ignored = both_spellings(fields.ignore, fields)
        self._text = both_spellings(fields.text, fields)
        self._numbers = both_spellings(fields.numbers, fields)
        self._private = both_spellings(fields.private, fields)
        self._decimal = decimal
        self._converts = bool(fields.text or fields.numbers)
        self._as_written = not (fields.ignore or fields.categorical or self._converts)
        self._label, formats, own = fields.label, formats_of(fields), parts(fields.time)
        self._time = TimeReader(own, formats)

        # Entities and times are looked up wherever they are, also outside the features.
        times = [name for name in fields.times if not covers(self._ignored, name)]
        if fields.due is not None and is_feature(fields.due, fields):
            times.append(fields.due)
        places = {feature_name(name, fields): _places(name, fields) for name in times}
        self._entities = {feature_name(name, fields): _places(name, fields) for name in fields.entities}
        self.derivations = Derivations(self._entities, places, self._numbers)
        own_names = [feature_name(name, fields) for name in own]
        due = None if fields.due is None else feature_name(fields.due, fields)
        self._own_times: list[TimeField] = []
        self._other_times: list[TimeField] = []
        for name, paths in places.items():
            field = TimeField(name, paths, formats.get(name, ""), name != due, paths[:1] == own)
            (self._own_times if name in own_names else self._other_times).append(field)
        self._has_parts = len(own) > 1
        apart = [*times, *fields.entities, *filter(None, [fields.weight])]

        prefix = self._path + "."
        special = frozenset([*parts(fields.id), *parts(fields.time), fields.label])
        in_object = frozenset([name.removeprefix(prefix) for name in special if name.startswith(prefix)])
        self._special = special | both_spellings(apart, fields)
        self._special_in_object = in_object | both_spellings(apart, fields)

    def read(
        self,
        fields: dict[str, Any],
        time: float | None = None,
        is_event: bool = False,
        is_written: bool = False,
    ) -> dict[str, Any] | None:
        """The features that have a value. None: it has none and no features object, unless it `is_event`.

        `time` is the event's. If it `is_written` so in the time field, that need not be read again.
        """
        chosen = self._chosen(fields)
        if chosen is None and is_event:
            chosen = {}
        if not (self._entities or self._own_times or self._other_times):
            return chosen
        features = {} if chosen is None else chosen  # a copy, as the fields added below were taken out
        for name in features:
            if ":" in name and self.derivations.configured(name):
                raise Rejected(
                    "bad_feature",
                    f"{brief(name)} is a derived feature's name: rename it, or list it in fields.ignore",
                )
        self._add_entities(fields, features)
        for field in self._other_times:
            if (moment := field.read(fields)) is not None:
                field.add(moment, self._time.read(fields) if time is None else time, features)
        # A label may repeat its event's card, and has a time of its own. Neither makes it an event.
        if chosen is None and (not features or self._is_bare_label(fields)):
            return None
        for field in self._own_times:
            if is_written and (self._has_parts or field.is_the_time):
                moment = time
            else:
                moment = self._time.read(fields) if self._has_parts else field.read(fields)
            if (moment := time if moment is None else moment) is not None:
                field.add(moment, None, features)
        check_count(features)
        return features

    def _is_bare_label(self, fields: dict[str, Any]) -> bool:
        return (self._listed is not None or self._object_only) and find(fields, self._label) is not None

    def _chosen(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        if self._listed is not None:
            chosen = {path: find_all(fields, path) for path in self._listed}
            return self._flat(chosen, self._special) or None
        inner = find_all(fields, self._path) if self._object_only else fields.get(self._path)
        if isinstance(inner, dict):
            return self._flat(inner, self._special_in_object)
        if self._object_only:
            return None
        return self._flat(fields, self._special) or None

    def _add_entities(self, fields: dict[str, Any], into: dict[str, Any]) -> None:
        for name, places in self._entities.items():
            value = find_first(fields, places)
            if isinstance(value, (dict, list)):
                raise Rejected(
                    "bad_feature",
                    f"the entity {brief(name)} holds {brief(value)}: in fields.entities, name a single value",
                )
            if value is None or value != value or value == "":
                continue
            into[name] = text = as_text(value)
            if covers(self._text, name) and not covers(self._ignored, name):
                into[name + ":tokens"] = self._tokens(name, text)
            if self._is_hashed(name, text):
                into[name] = text.partition(" ")[0]

    def _flat(self, fields: dict[str, Any], skipped: frozenset[str]) -> dict[str, Any]:
        if self._as_written:
            if skipped:
                fields = fields.copy()
                for name in skipped:
                    fields.pop(name, None)
            if len(fields) <= MAX_FEATURES and _is_plain(fields):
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
            if isinstance(value, dict) and not self._is_one_number(name, value):
                _check_name(name)
                self._flatten(value, name + ".", depth + 1, skipped, into)
            elif isinstance(value, list):
                self._add_list(name, value, depth, into)
            elif value == value:
                _put(name, self._plain(name, value), into)

    def _add_list(self, name: str, items: list[Any], depth: int, into: dict[str, Any]) -> None:
        if not (covers(self._numbers, name) or _has_objects(items)):
            _put(name, self._plain_list(name, items), into)
            return
        gathered: dict[str, list[Any]] = {}
        baskets.gather(name, items, depth, self._is_leaf, gathered)
        _put(name + ":length", len(items), into)
        for field, values in gathered.items():
            if not covers(self._ignored, field):
                whole = covers(self._categorical, field)
                for feature, value in baskets.summary(field, self._plain_list(field, values), whole).items():
                    _put(feature, value, into)

    def _plain_list(self, name: str, values: list[Any]) -> list[Any]:
        if not self._converts:
            categorical = covers(self._categorical, name)
            return [_scalar(name, value, categorical) for value in values if value is not None]
        plain = [self._plain(name, value) for value in values if value is not None]
        if covers(self._text, name):
            return list(dict.fromkeys([token for found in plain for token in found]))
        return [value for value in plain if value is not None]

    def _plain(self, name: str, value: Any) -> Any:
        """One value as the model takes it. None: it stands for a missing one."""
        if self._converts:
            if covers(self._text, name):
                return self._tokens(name, as_text(value))
            if covers(self._numbers, name):
                number = read_number(name, value, self._decimal)
                return None if number is None else _scalar(name, number, False)
        return _scalar(name, value, covers(self._categorical, name))

    def _tokens(self, name: str, text: str) -> list[str]:
        return text.split(" ")[1:] if self._is_hashed(name, text) else tokens(text)

    def _is_hashed(self, name: str, text: str) -> bool:
        """Private text comes as its own hash, and then that of each token."""
        return covers(self._private, name) and is_hash(text.partition(" ")[0])

    def _is_leaf(self, name: str, value: Any) -> bool:
        """Whether a basket's object or list is not to be opened."""
        _check_name(name)
        return covers(self._ignored, name) or self._is_one_number(name, value)

    def _is_one_number(self, name: str, value: Any) -> bool:
        return covers(self._numbers, name) and isinstance(value, dict) and is_wrapper(value)


def derivations_of(fields: Fields) -> Derivations:
    return FeatureReader(fields).derivations


def feature_name(field: str, fields: Fields) -> str:
    """What a field that the config names, in either spelling, is called among the features."""
    short = field.removeprefix(features_path(fields) + ".")
    long = f"{features_path(fields)}.{short}"
    return long if isinstance(fields.features, tuple) and covers(frozenset(fields.features), long) else short


def is_feature(field: str, fields: Fields) -> bool:
    """Whether the config leaves a field among the features."""
    if field in (*parts(fields.id), fields.label) or covers(both_spellings(fields.ignore, fields), field):
        return False
    listed = fields.features
    return not isinstance(listed, tuple) or covers(frozenset(listed), feature_name(field, fields))


def _places(field: str, fields: Fields) -> tuple[str, ...]:
    return (field, *(both_spellings([field], fields) - {field}))


def _has_objects(items: list[Any]) -> bool:
    for item in items:  # noqa: SIM110 (a generator would not compile to C)
        if isinstance(item, (dict, list)):
            return True
    return False


def _put(name: str, value: Any, into: dict[str, Any]) -> None:
    _check_name(name)
    if name in into:
        raise Rejected("bad_feature", f"two fields have the dotted name {brief(name)}")
    if len(into) >= MAX_FEATURES:
        raise _too_many()
    if value is not None:
        into[name] = value


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH:
        raise Rejected("too_large", f"the name {brief(name)} is over {MAX_NAME_LENGTH:,} characters")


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
    if categorical or type(value) is str or not isinstance(value, (int, float, Decimal)):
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
