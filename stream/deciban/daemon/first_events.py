"""Warnings from a look at the first events, about mistakes that would otherwise pass without a word."""

import logging
import re
from collections import defaultdict
from typing import Any

from deciban.config.schema import Fields
from deciban.scoring.decode import decode
from deciban.scoring.features import FeatureReader
from deciban.scoring.paths import both_spellings, covers, find_all
from deciban.scoring.rejects import Rejected, brief
from deciban_connectors.contract import Record

log = logging.getLogger(__name__)

_EVENTS = 1_000
_DECIMAL = re.compile(r"-?\d{1,20}[.,]\d{1,20}")  # whole numbers in quotes are mostly ids and codes
_MANY_DECIMALS = 50
_MAX_FEATURES = 1_000


class FirstEvents:
    def __init__(self, fields: Fields) -> None:
        self._unseen = {(key, name): both_spellings([name], fields) for key, name in _named(fields)}
        self._reader = FeatureReader(fields)
        self._meant_as_text = both_spellings([*fields.categorical, *fields.private], fields)
        self._decimals: defaultdict[str, set[str]] = defaultdict(set)
        self._events = 0
        self._warned = False

    def note(self, records: list[Record]) -> None:
        for record in records:
            if self._warned:
                return
            try:
                event = decode(record.value)
                self._note_names(event)
                if not record.from_labels:
                    self._note_decimals(self._reader.read(event) or {})
                    self._events += 1
            except Rejected:
                continue
            if self._events == _EVENTS:
                self.warn()

    def warn(self) -> None:
        """Once, after enough events or at the end of the input."""
        if self._warned or not self._events:
            return
        self._warned = True
        for key, name in self._unseen:
            log.warning(
                f"fields.{key} names {name!r}, which none of the first {self._events:,} events has: "
                "check its spelling and its path"
            )
        if quoted := [name for name, texts in self._decimals.items() if len(texts) == _MANY_DECIMALS]:
            log.warning(
                f"numbers written as text are learned as categories, in {brief(quoted)}: "
                "write them without quotes, or if they are categories, list them in fields.categorical"
            )

    def _note_names(self, event: dict[str, Any]) -> None:
        for entry, spellings in list(self._unseen.items()):
            if any(find_all(event, name) is not None for name in spellings):
                del self._unseen[entry]

    def _note_decimals(self, features: dict[str, Any]) -> None:
        for name, value in features.items():
            quoted = isinstance(value, str) and _DECIMAL.fullmatch(value)
            if quoted and len(self._decimals) < _MAX_FEATURES and not covers(self._meant_as_text, name):
                texts = self._decimals[name]
                if len(texts) < _MANY_DECIMALS:
                    texts.add(value)


def _named(fields: Fields) -> list[tuple[str, str]]:
    """Each key of the config and a field that it names. Not the label, which may come much later."""
    usual = Fields()
    listed = {
        "features": (fields.features,) if isinstance(fields.features, str) else fields.features or (),
        "ignore": fields.ignore,
        "categorical": fields.categorical,
        "private": fields.private,
        "id": () if fields.id == usual.id else (fields.id,),
        "time": () if fields.time == usual.time else (fields.time,),
    }
    in_the_key = fields.id if fields.id_from_key else None
    return [(key, name) for key, names in listed.items() for name in names if name != in_the_key]
