"""Every place where a case or a waiting label holds a user's value, so that one rule reaches them all."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import structs

from deciban.events.rejects import Reject
from deciban.model.row import Row
from deciban.scoring.forwarding import ForwardedRecords
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.entries import EarlyLabel, Unsampled, pack
from deciban.scoring.state.store import CasesStore
from deciban_connectors.contract import Headers


class Eraser:
    """What is to be left of each. This one leaves all as it is."""

    def name(self, name: str) -> str | None:
        """Of a feature."""
        return name

    def features(self, case: Case) -> dict[str, Any]:
        """Under their old names."""
        return case.features

    def keeps_entity(self, name: str, key: int) -> bool:
        """If not, the case's label no longer reaches that history."""
        return True

    def copied(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields

    def headers(self, headers: Headers | None) -> Headers | None:
        return headers

    def reject(self, reject: Reject) -> Reject:
        """A waiting label keeps its whole record, for the reject that it may become."""
        return reject


def erase_from_cases(store: CasesStore, eraser: Eraser, *, rewrite_all: bool = False) -> Counter[bool]:
    """Counts the entries that changed, by whether they are open."""
    partition, changed = store.partition, Counter[bool]()

    def erase(case_id: str, entry: Entry | Unsampled) -> bool:
        before = _content(entry)
        if isinstance(entry, Case):
            _erase_from_case(entry, eraser)
        if isinstance(entry, EarlyLabel) and entry.reject is not None:
            entry.reject = msgspec.json.encode(eraser.reject(msgspec.json.decode(entry.reject, type=Reject)))
        if not isinstance(entry, EarlyLabel) and entry.visit is not None:
            keys = {name: key for name, key in entry.visit.keys.items() if eraser.keeps_entity(name, key)}
            entry.visit = structs.replace(entry.visit, keys=keys)
        if has_changed := _content(entry) != before:
            if not isinstance(entry, Unsampled):
                entry.receipts = None  # with the rest of a record, its digest would confirm a guess
            changed[partition.closed.ending(case_id) is None] += 1
        return has_changed or (rewrite_all and isinstance(entry, Case))

    store.edit(erase)
    partition.table.retire_names(lambda name: eraser.name(name) != name)
    return changed


def erase_from_forwarded(forwarded: ForwardedRecords, eraser: Eraser) -> None:
    for case_id in forwarded.ids():
        records = forwarded.of(case_id)
        for record in records:
            record.reject, record.headers = eraser.reject(record.reject), eraser.headers(record.headers)
            if record.event is not None:
                record.event = msgspec.json.encode(eraser.copied(msgspec.json.decode(record.event)))
        if records != forwarded.of(case_id):
            forwarded.put(case_id, records)
            forwarded.rows.relieve()


def _content(entry: Entry | Unsampled) -> bytes:
    return pack((entry.features, entry.details) if isinstance(entry, Case) else entry)


def _erase_from_case(case: Case, eraser: Eraser) -> None:
    details = case.details
    for other in details.others or ():
        then = Case(case.start, Row(case.features | other.features), b"", case.log_odds, case.model_version)
        then.unpacked = structs.replace(
            details, reasons=other.reasons, copied=other.copied, others=None, unlearned=None
        )
        _erase_from_case(then, eraser)
        own = {eraser.name(name) for name in other.features}
        other.features = {name: value for name, value in then.features.items() if name in own}
        other.reasons, other.copied = then.details.reasons, then.details.copied
    unlearned = details.unlearned or {}
    case.row = Row(before := case.scored_features)
    left = eraser.features(case)
    if details.value is not None and details.value in [it for name, it in before.items() if name not in left]:
        details.value = None
    features = {new: value for name, value in left.items() if (new := eraser.name(name)) is not None}
    if unlearned:
        kept = [new for name in unlearned if (new := eraser.name(name)) in features]
        details.unlearned = {name: features.pop(name) for name in kept if name is not None}
    case.row = Row(features)
    reasons, details.reasons = details.reasons, []
    for reason in reasons:
        is_joint = isinstance(reason.feature, list)
        old = reason.feature if is_joint else [reason.feature]
        names = [eraser.name(name) if left.get(name) == before.get(name) else None for name in old]
        if None not in names:
            reason.feature, reason.text = (
                names if is_joint else names[0],
                reason.text if names == old else None,
            )
            details.reasons.append(reason)
    if details.copied is not None:
        copied = msgspec.json.decode(details.copied)
        if (rest := eraser.copied(copied)) != copied:
            details.copied = msgspec.json.encode(rest)
    details.headers = eraser.headers(details.headers)
