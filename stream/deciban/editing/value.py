"""One value of one field, as it was typed, and each form in which state may hold it."""

import re
import unicodedata
from typing import Any
from urllib.parse import unquote

from deciban.config.scalars import untyped
from deciban.config.schema import Config, Fields
from deciban.events import derived
from deciban.events.numbers import read_number
from deciban.events.paths import both_spellings, covers, holders
from deciban.events.private import is_hash, privacy_of
from deciban.events.quotes import is_distinctive
from deciban.events.rejects import Rejected
from deciban.events.text import UNSPACED, tokens
from deciban.events.time_guess import seconds_of
from deciban.events.times import formats_of
from deciban.events.values import as_text

_OF_THE_VALUE = ("tokens", "length", "sum", "max", "hour", "weekday", "days_ahead")  # and not of a history
_LETTER = rf"[^\W_{UNSPACED}]"  # or digit, that would make it part of a longer word


class Value:
    """`fields` are those that the state was made with, and may differ from the config's."""

    def __init__(self, field: str, text: str, config: Config, fields: Fields) -> None:
        privacy = privacy_of(config)
        self.paths = both_spellings([field, privacy.spell(field)], fields)
        self.is_distinctive = is_distinctive(text)
        self._normal = _normal(as_text(text))
        self._as_words = _as_words(self._normal)
        # A hash cannot be searched, so the likely spellings are tried.
        spellings = {text, text.lower(), text.upper(), text.title()} if config.fields.private else set()
        self.texts = {text, as_text(text), *map(privacy.hash, spellings)}
        self._as_keys = {".".join(map(privacy.hash, each.split("."))) for each in spellings}

        words = {token for token in tokens(text) if token.strip("#")}  # a number's shape says nothing of it
        self._tokens = [each for each in (words, set(map(privacy.hash, words if spellings else ()))) if each]
        self.tokens = {token for each in self._tokens for token in each}
        self.is_address = any("." in token or ":" in token for token in words)  # then others share its tokens

        self._text_fields = both_spellings(fields.text, fields)
        self._is_text = covers(self._text_fields, field)
        self._is_number = covers(both_spellings(fields.numbers, fields), field)
        self._decimal = config.input.decimal
        self._format, is_time = (
            formats_of(fields).get(field, ""),
            covers(both_spellings(fields.times, fields), field),
        )
        self.moment = seconds_of(text, self._format) if is_time else None
        self.typed: Any = untyped(text)  # a number or a boolean, if it is spelt as one
        if (number := self._as_number(text)) is not None:
            self.typed = number
        self.number = float(self.typed) if type(self.typed) in (int, float) and len(text) < 300 else None

    def owns(self, name: str) -> bool:
        """Whether a feature or a copy comes from the field, or from one inside it."""
        return covers(self.paths, source(name))

    def is_key_in(self, name: str) -> bool:
        """Whether it is a key of the field's object, and so part of a feature's name."""
        parts = derived.by_spelling(name)
        for path in (name,) if parts is None else filter(None, (parts.field, parts.other)):
            inside = next((path[len(own) :] for own in self.paths if path.startswith(own + ".")), "")
            if any(f".{key}." in _normal(inside) + "." for key in (self._normal, *self._as_keys)):
                return True
        return False

    def is_split(self, name: str, in_basket: bool) -> bool:
        """Whether this feature would hold it as tokens."""
        return covers(self._text_fields, source(name)) or (in_basket and " " in self._normal)

    def matches(self, held: Any) -> bool:
        """Whether one value of the field is it, or is a text that has it."""
        if not isinstance(held, str):
            is_same = held == (self.number if isinstance(held, float) else self.typed)
            return (is_same and isinstance(held, bool) == isinstance(self.typed, bool)) or self._is_then(held)
        if is_hash(held):  # private text is its own hash, and then its words'
            return held.partition(" ")[0] in self.texts
        if _normal(held) == self._normal or self._as_number(held) == self.typed or self._is_then(held):
            return True
        # card-7-b is another card, and not a text about card-7.
        is_text = self._is_text or (
            self.is_distinctive and (" " in held or len(held) > 2 * len(self._normal))
        )
        return is_text and self._is_among_words(held)

    def has_tokens_among(self, held: list[Any]) -> bool:
        return any(each.issubset(held) for each in self._tokens)

    def turns_up_in(self, held: Any) -> bool:
        """In another field, where only a value that cannot be there by chance is looked for."""
        if not self.is_distinctive:
            return False
        if isinstance(held, list):
            is_spelt = not self.is_address and self.has_tokens_among(
                [it for it in held if isinstance(it, str)]
            )
            return is_spelt or any(map(self.turns_up_in, held))
        return self.matches(held) or (isinstance(held, str) and self._is_among_words(held))

    def turns_up_in_name(self, name: str) -> bool:
        return any(self.turns_up_in(name.removeprefix(holder + ".")) for holder in holders([name]))

    def _is_among_words(self, text: str) -> bool:
        return (
            self._as_words.search(_normal(f"{text} | {unquote(text)}" if "%" in text else text)) is not None
        )

    def _is_then(self, held: Any) -> bool:
        return self.moment is not None and seconds_of(held, self._format) == self.moment

    def _as_number(self, text: str) -> float | None:
        try:
            return read_number("", text, self._decimal) if self._is_number else None
        except Rejected:
            return None


def source(name: str) -> str:
    """The field whose values a feature holds."""
    parts = derived.by_spelling(name)
    return parts.field if parts is not None and parts.what in _OF_THE_VALUE else name


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _as_words(text: str) -> re.Pattern[str]:
    if text.isdecimal() and is_distinctive(text):  # a telephone's or a card's digits come in groups
        return re.compile(rf"(?<!{_LETTER}){'[ ()-]{0,2}'.join(text)}(?!{_LETTER})")
    before, after = (f"(?<!{_LETTER})", f"(?!{_LETTER})")
    if "@" in text:  # ann@shop.example is not jo.ann@shop.example, nor ann@shop.example.org
        before, after = rf"{before}(?<!\w[-.+_])", rf"(?!\.?{_LETTER})"
    return re.compile(before + re.escape(text) + after)
