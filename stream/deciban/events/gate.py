"""A value's one way in. Past it a placeholder is missing, and a private value is a hash.

Features, entities, copies and rejects are all made from the fields that it returns. What else came with the
record, its key and its headers, goes on only if it is seen not to hold one of the record's private values.
"""

import base64
from typing import Any

from deciban.config.schema import Config
from deciban.events.decode import too_deep
from deciban.events.limits import MAX_DEPTH
from deciban.events.paths import both_spellings, covers, holders
from deciban.events.private import privacy_of
from deciban.events.quotes import as_line, is_quoted
from deciban.events.values import as_text
from deciban_connectors.contract import Headers

# What Debezium writes for a large column that an update left as it was: as text, or as bytes in JSON.
_UNAVAILABLE_TEXT = "__debezium_unavailable_value"
_UNAVAILABLE_BYTES = _UNAVAILABLE_TEXT.encode()
_UNAVAILABLE_BASE64 = base64.b64encode(_UNAVAILABLE_BYTES)
_UNAVAILABLE = frozenset({_UNAVAILABLE_TEXT, _UNAVAILABLE_BASE64.decode()})
_IN_TEXT, _IN_BASE64 = b"z="
_TRACE_CONTEXT = ("traceparent", "tracestate", "b3", "x-b3-")  # their formats have no place for a user's data
_MOST_CHECKED = 1_000  # private values of one record, against each of its headers


class Gate:
    def __init__(self, config: Config) -> None:
        fields = config.fields
        self.privacy = privacy_of(config)
        self._missing = {
            spelling: frozenset(map(placeholder, values))
            for name, values in fields.missing.items()
            for spelling in both_spellings([name], fields)
        }
        named = self.privacy.names | self._missing.keys()
        self._watched = frozenset(named | holders(named))

    def admit(self, fields: dict[str, Any], written: Any, secrets: list[str]) -> dict[str, Any]:
        """`written` is the record before it was decoded. Its private values are added to `secrets`."""
        if isinstance(written, bytes):
            is_partial = _mentions_unavailable(written)
        else:
            is_partial = _UNAVAILABLE_TEXT in fields.values()
        return self._object("", fields, 0, is_partial, secrets) if is_partial or self._watched else fields

    def key(self, key: bytes, secrets: list[str]) -> bytes:
        """Hashed, it still keeps a card's records together."""
        is_clear = not self.privacy.names or _is_clear(key, secrets)
        return key if is_clear else self.privacy.hash(key.decode(errors="backslashreplace")).encode()

    def headers(self, headers: Headers | None, secrets: list[str]) -> Headers | None:
        if not self.privacy.names:
            return headers
        is_checkable = len(secrets) <= _MOST_CHECKED
        return [
            (name, value)
            for name, value in headers or ()
            if name.lower().startswith(_TRACE_CONTEXT)
            or (is_checkable and _is_clear(as_line(name, value), secrets))
        ] or None

    def _object(
        self, prefix: str, fields: dict[str, Any], depth: int, is_partial: bool, secrets: list[str]
    ) -> dict[str, Any]:
        admitted = {}
        for key, value in fields.items():
            name = prefix + key
            if is_partial or name in self._watched or ("." in name and covers(self.privacy.names, name)):
                if (spelled := self.privacy.spell(name)) != name:
                    secrets.append(key)
                key, value = (
                    spelled[len(prefix) :],
                    self._value(spelled, value, depth + 1, is_partial, secrets),
                )
            admitted[key] = value
        return admitted

    def _value(self, name: str, value: Any, depth: int, is_partial: bool, secrets: list[str]) -> Any:
        if isinstance(value, (dict, list)):
            if depth > 2 * MAX_DEPTH:
                raise too_deep()
            if isinstance(value, dict):
                return self._object(name + ".", value, depth, is_partial, secrets)
            items = [self._value(name, item, depth + 1, is_partial, secrets) for item in value]
            return None if items != value and items.count(None) == len(items) else items
        if value is None or value != value or value in _UNAVAILABLE:
            return None
        if name in self._missing and placeholder(value) in self._missing[name]:
            return None
        if not covers(self.privacy.names, name):
            return value
        if not (text := as_text(value)).strip():
            return None
        secrets.append(text)
        return self.privacy.hashed(name, value)


def placeholder(value: Any) -> str:
    """As `fields.missing` compares it."""
    return as_text(value).strip().casefold()


def _mentions_unavailable(written: bytes) -> bool:
    """A search for one rare byte of each spelling costs a tenth of a search for all of it."""
    return (_IN_TEXT in written and written.find(_UNAVAILABLE_BYTES) >= 0) or (
        _IN_BASE64 in written and written.find(_UNAVAILABLE_BASE64) >= 0
    )


def _is_clear(content: bytes, secrets: list[str]) -> bool:
    """What is not text cannot be checked, and nor can anything of a record that shows no private value."""
    text = content.decode(errors="replace")
    is_text = text.isprintable() and "\ufffd" not in text
    return is_text and bool(secrets) and not is_quoted(secrets, content)
