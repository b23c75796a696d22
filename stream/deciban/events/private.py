"""Keyed hashes, which stand for private values and for the keys of private objects."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from deciban.config.schema import Config, Fields, parts
from deciban.events import derived
from deciban.events.envelopes import earlier_spellings
from deciban.events.limits import MAX_DEPTH
from deciban.events.paths import both_spellings, covers, holders, named_fields
from deciban.events.text import tokens
from deciban.events.values import as_text

_HASH = re.compile("#[0-9a-f]{24}( #[0-9a-f]{24})*")


class Privacy:
    """Hashing twice is hashing once. `also_named` are fields that the config names outside `fields`."""

    def __init__(self, fields: Fields, also_named: Iterable[str] = ()) -> None:
        self.names = both_spellings(fields.private, fields) | earlier_spellings(fields.private, fields)
        self._text = both_spellings(fields.text, fields)
        self._key = hashlib.sha256((fields.private_key or "").encode()).digest()
        # Tells one key from another in stored state. No value hashes to it, as `person` differs.
        self.fingerprint = hashlib.blake2b(key=self._key, digest_size=8, person=b"fingerprint").digest()
        named = both_spellings([*(name for _, name in named_fields(fields)), *also_named], fields)
        inner = [path.rpartition(".") for path in named | holders(named)]
        # The config's own words are no secret, and it must go on finding those fields.
        self.spelled = {
            f"{holder}.{self.hash(key)}": f"{holder}.{key}"
            for holder, _, key in inner
            if covers(self.names, holder)
        }

    def hash(self, value: Any) -> str:
        if is_hash(value):
            return str(value).partition(" ")[0]
        text = as_text(value).encode(errors="surrogatepass")
        return "#" + hashlib.blake2b(text, key=self._key, digest_size=12).hexdigest()

    def hashed(self, name: str, value: Any) -> str:
        """An address must still be known by its domain, so the tokens of a text follow its own hash."""
        if is_hash(value):
            return str(value)
        words = tokens(as_text(value)) if covers(self._text, name) else ()
        return " ".join([self.hash(value), *map(self.hash, words)])

    def spell(self, name: str) -> str:
        """A dotted name, with the keys inside a private field hashed."""
        if not covers(self.names, name):
            return name
        path, *keys = name.split(".", 2 * MAX_DEPTH)
        for key in keys:
            path = f"{path}.{self.hash(key) if covers(self.names, path) else key}"
            path = self.spelled.get(path, path)
        return path

    def spell_feature(self, name: str) -> str:
        if (parts := derived.by_spelling(name)) is None:
            return self.spell(name)
        other = [] if parts.other is None else [self.spell(parts.other)]
        return ":".join([self.spell(parts.field), parts.what, *other])


def privacy_of(config: Config) -> Privacy:
    pairs = config.model.pairs if isinstance(config.model.pairs, tuple) else ()
    paired = [name for pair in pairs for name in pair if isinstance(name, str)]
    fields = config.fields
    private = both_spellings(fields.private, fields)
    ids = zip(parts(fields.id), parts(config.input.labels_id), strict=False)
    aliases = [of_labels for own, of_labels in ids if covers(private, own)]
    return Privacy(replace(fields, private=(*fields.private, *aliases)), [*config.output.copy, *paired])


def is_hash(value: Any) -> bool:
    return isinstance(value, str) and value[:1] == "#" and _HASH.fullmatch(value) is not None
