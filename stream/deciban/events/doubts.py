"""Doubts about how the config reads a sample: mistakes that would otherwise pass without a word."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from deciban.config.schema import Fields, parts
from deciban.events import words
from deciban.events.limits import MAX_DEPTH, MAX_FEATURES, MAX_NAME_LENGTH
from deciban.events.numbers import Disguise, disguise, is_wrapper, unreadable_quantities
from deciban.events.paths import both_spellings, covers, features_path, find, find_all, holders, named_fields
from deciban.events.rejects import brief
from deciban.events.sample import Sample, flatten
from deciban.events.time_guess import guess_format, seconds_of
from deciban.events.times import DAY, formats_of
from deciban.events.values import as_text

_MOST_EVENTS = 5_000  # whose values are looked at; a rare field needs more than a common one
_MOST_VALUES = 1_000  # of a field
_MAX_TEXT_LENGTH = 64  # of a value that is looked at
_LIST_ITEMS = 3

_JSON_START = re.compile(r"""\s*(\[\s*)?\{\s*["']|eyJ[\w+/=-]+$""")  # Python's way too, and in base64
_SHORT_BASE64 = re.compile(r"([\w+/]{4}){0,2}[\w+/]{2}([\w+/]{2}|[\w+/]=|==)", re.ASCII)
_DECIMAL_COMMA = re.compile(r"\d,\d\d?(?![\d,])")
_GROUPED_BY_POINT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Doubts:
    """`decimal` is `input.decimal`. No warning shows a private value."""

    def __init__(self, sample: Sample, fields: Fields, decimal: str | None = None) -> None:
        self._sample = sample
        self._fields = fields
        self._decimal = decimal
        listed = fields.ignore, fields.categorical, fields.private, fields.entities, fields.times, fields.text
        roles = filter(
            None, [*parts(fields.id), *parts(fields.time), fields.label, fields.due, fields.weight]
        )
        inside = features_path(fields) + "."
        self._settled = both_spellings(chain(*listed), fields) | {it.removeprefix(inside) for it in roles}
        self._parents = holders(self._settled)
        self._numbers = both_spellings(fields.numbers, fields)
        self._values: dict[str, list[Any]] = {}
        for record in sample.records[:_MOST_EVENTS]:
            for name, value in islice(self._leaves(self._features(record), "", 0), MAX_FEATURES):
                if name in self._values or len(self._values) < MAX_FEATURES:
                    values = self._values.setdefault(name, [])
                    if len(values) < _MOST_VALUES:
                        values.append(value[:_MAX_TEXT_LENGTH] if isinstance(value, str) else value)

    def warnings(self, labels: Iterable[dict[str, Any]] = ()) -> list[str]:
        """`labels` came apart from the events, and a field that the config names may be theirs."""
        events = self._sample.records
        return [*self._about_names([*events, *labels]), *self.about_values()] if events else []

    def about_values(self) -> Iterator[str]:
        fields, envelope = self._fields, self._sample.envelope
        if envelope is not None and fields.features is None:
            yield (
                f"the records look like {envelope.name}, all of which is learned from: "
                f"set fields.features to {envelope.features}, or let `deciban init` write the config"
            )
        private = both_spellings(fields.private, fields)
        own, formats = parts(fields.time), formats_of(fields)
        for name in dict.fromkeys([*own, *parts(fields.due), *fields.times]):
            if not (covers(private, name) or name in formats or name in own[1:]):
                found = (find(it, name) for it in self._sample.records[:_MOST_VALUES])
                yield from _about_times(name, [value for value in found if value is not None])
        disguised = self.disguised()
        quoted = {name: it for name, it in disguised.items() if any(map(_is_text, self._values[name]))}
        if quoted:
            yield (
                f"numbers in text or in lists are learned as categories, in {brief(list(quoted))} (such as "
                f"{brief(next(iter(quoted.values())).example)}): list them in fields.numbers, "
                "or if they are categories, in fields.categorical"
            )
        for name, values in self._values.items():
            texts = [value for value in values if isinstance(value, str)]
            if 2 * len(texts) > len(values) and _are_base64_decimals(name, texts):
                yield (
                    f"{brief(name)} looks like decimals in Kafka Connect's base64 format, such as "
                    f"{texts[0]!r}, which cannot be read without their scale: set schemas.enable=true or "
                    "decimal.format=NUMERIC on Connect's JSON converter, "
                    "or decimal.handling.mode=double in Debezium"
                )
            elif covers(self._numbers, name):
                yield from self._about_marks(name, texts)
            elif 2 * len(texts) > len(values) and name not in disguised:
                yield from _about_texts(name, texts)

    def disguised(self) -> dict[str, Disguise]:
        """The features that belong in `fields.numbers`, and are not there."""
        unlisted = {name: it for name, it in self._values.items() if not covers(self._numbers, name)}
        return {name: found for name, values in unlisted.items() if (found := disguise(values, name))}

    def _about_names(self, records: list[dict[str, Any]]) -> Iterator[str]:
        fields, usual = self._fields, Fields()
        # The label may come much later, and a default name need not be in use.
        excused = {("label", fields.label), ("id", usual.id), ("time", usual.time)}
        for key, name in named_fields(fields):
            if (key, name) in excused or (fields.id_from_key and name in parts(fields.id)):
                continue
            spellings = both_spellings([name], fields)
            if not any(_has(record, spelling) for record in records for spelling in spellings):
                yield (
                    f"fields.{key} names {name!r}, which none of the first {len(self._sample.records):,} "
                    "events has: check its spelling and its path"
                )

    def _about_marks(self, name: str, texts: list[str]) -> Iterator[str]:
        doubtful = next(filter(_GROUPED_BY_POINT.fullmatch, texts), None)
        if doubtful and self._decimal is None and any(map(_DECIMAL_COMMA.search, texts)):
            yield (
                f"{brief(name)} has decimal commas, yet {doubtful!r} is read as a fraction: "
                "set input.decimal to ','"
            )

    def _features(self, event: dict[str, Any]) -> dict[str, Any]:
        if isinstance(self._fields.features, tuple):
            return {path: find_all(event, path) for path in self._fields.features}
        inner = find_all(event, features_path(self._fields))
        return inner if isinstance(inner, dict) else {} if self._fields.features else event

    def _leaves(self, fields: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        """The features that the config leaves to be read as they are written."""
        for name, value in flatten(fields, _is_one_number, prefix, depth).items():
            if len(name) > MAX_NAME_LENGTH or covers(self._settled, name):
                continue
            if isinstance(value, list):
                for item in value[:_LIST_ITEMS]:
                    if isinstance(item, dict) and depth < MAX_DEPTH:
                        yield from self._leaves(item, name + ".", depth + 1)
                    elif type(item) is float and not item.is_integer():  # a token, like any other item
                        yield name, repr(item)
            elif not (isinstance(value, dict) and name in self._parents):  # a part of that may be private
                yield name, value


def _is_one_number(value: dict[str, Any]) -> bool:
    """An amount beside its currency is two features."""
    return is_wrapper(value) and (len(value) == 1 or "scale" in value or "nanos" in value)


def _has(fields: dict[str, Any], path: str) -> bool:
    """A path may lead through a list of objects."""
    if find_all(fields, path) is not None:
        return True
    for dot in re.finditer(r"\.", path):
        items, rest = find(fields, path[: dot.start()]), path[dot.end() :]
        if isinstance(items, list) and any(
            isinstance(it, dict) and _has(it, rest) for it in items[:_LIST_ITEMS]
        ):
            return True
    return False


def _is_text(value: Any) -> bool:
    return any(map(_is_text, flatten(value).values())) if isinstance(value, dict) else isinstance(value, str)


def _about_times(name: str, values: list[Any]) -> Iterator[str]:
    times = [(seconds, it) for it in values if (seconds := seconds_of(it)) is not None]
    form = guess_format([*words.of(name), "date"], values) or ""
    misread = [it for seconds, it in times if abs(seconds - (seconds_of(it, form) or seconds)) > 1]
    if misread:
        yield (
            f"{name!r} holds {as_text(misread[0])}, which is read as a Unix time by its size: "
            f"if it is written as {form!r}, say so in fields.time_formats"
        )
    elif times and all(0 <= seconds < DAY for seconds, _ in times):
        yield (
            f"all times in {name!r} fall on 1970-01-01: it holds {as_text(times[0][1])}, "
            "read as a Unix time; if that counts days or hours, say so in fields.time_formats"
        )


def _are_base64_decimals(name: str, texts: list[str]) -> bool:
    is_base64 = all(map(_SHORT_BASE64.fullmatch, texts)) and bool(re.search("[=+]", "".join(texts)))
    return is_base64 and len(set(texts)) > 2 and not disguise(texts, name)


def _about_texts(name: str, texts: list[str]) -> Iterator[str]:
    if 2 * sum(bool(_JSON_START.match(text)) for text in texts) > len(texts):
        yield (
            f"{brief(name)} holds JSON as text, so each whole text is one category: "
            "write it as an object, or list it in fields.ignore"
        )
    elif unreadable_quantities(texts, name):
        yield (
            f"{brief(name)} looks like quantities, such as {brief(texts[0])}, but is learned as categories: "
            "write plain numbers in one unit, or if they are categories, list it in fields.categorical"
        )
