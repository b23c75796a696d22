"""A misspelt name in `fields` matches nothing, and would leave a private value in the open without a word."""

import logging

from deciban.config.schema import Fields
from deciban.scoring.decode import decode
from deciban.scoring.paths import both_spellings, find_all
from deciban.scoring.rejects import Rejected
from deciban_connectors.contract import Record

log = logging.getLogger(__name__)

EVENTS_CHECKED = 1_000


class NameCheck:
    def __init__(self, fields: Fields) -> None:
        listed = {
            "features": (fields.features,) if isinstance(fields.features, str) else fields.features or (),
            "ignore": fields.ignore,
            "categorical": fields.categorical,
            "private": [name for name in fields.private if not (fields.id_from_key and name == fields.id)],
            "id": [fields.id] if fields.id != Fields().id and not fields.id_from_key else [],
            "time": [fields.time] if fields.time != Fields().time else [],
        }
        self._unseen = {
            (key, name): both_spellings([name], fields) for key, names in listed.items() for name in names
        }
        self._events = 0

    def note(self, records: list[Record]) -> None:
        for record in records:
            if not self._unseen:
                return
            try:
                event = decode(record.value)
            except Rejected:
                continue
            for entry, spellings in list(self._unseen.items()):
                if any(find_all(event, name) is not None for name in spellings):
                    del self._unseen[entry]
            self._events += not record.from_labels
            if self._events == EVENTS_CHECKED:
                self.warn()

    def warn(self) -> None:
        for key, name in self._unseen if self._events else ():
            log.warning(
                "fields.%s names %r, which none of the first %s events has: check its spelling and its path",
                key,
                name,
                f"{self._events:,}",
            )
        self._unseen = {}
