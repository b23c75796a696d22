"""State that was stored with fewer private fields, made as if all its values had passed today's gate."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import structs

from deciban.config.schema import Config, parts
from deciban.errors import StoredDataError
from deciban.events.features import feature_name
from deciban.events.gate import Gate
from deciban.events.paths import covers
from deciban.events.private import is_hash
from deciban.events.rejects import Reject
from deciban.histories import Histories
from deciban.histories.updates import field_key
from deciban.model.learner import Learner
from deciban.model_file import MadeWith, ModelFile
from deciban.scoring import fit
from deciban.scoring.erasure import Eraser, erase_from_cases, erase_from_forwarded
from deciban.scoring.state.case import Case
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Headers

_CASES_CHECKED = 1_000  # of each partition
_MOST_KNOWN = 2_000_000  # hashes of the open cases' values, which are held in memory


def conceal(state: State, before: MadeWith) -> None:
    """`before` is what the state was made with. It is refused unchanged if it has learned plain values."""
    if not before.needs_concealing(config := state.model.followed):
        return
    _refuse_plain(state, config)
    concealer = _Concealer(before, config, state.histories.histories)
    fit.conform_model(state.learner, config)
    for store in state.stores.values():
        erase_from_cases(store, concealer)
    erase_from_forwarded(state.forwarded, concealer)
    state.histories.drop_flags()
    concealer.sweep(state.learner)


def concealed_histories(model: ModelFile, config: Config) -> list[bytes]:
    """A model file's, before any of their rows is stored."""
    if not (model.histories and model.made_with.newly_private(config)):
        return model.histories
    fields = structs.replace(config.fields, entities=model.made_with.entities)
    histories = Histories.for_fields(fields, None)
    histories.load(model.histories)
    _Concealer(model.made_with, config, histories).sweep(model.learner)
    return list(histories.dump())


def _refuse_plain(state: State, config: Config) -> None:
    fit.refuse_plain_model(state.learner, config)
    for partition in state.partitions.values():
        cases = (entry for _, entry in islice(partition.entries(), _CASES_CHECKED) if isinstance(entry, Case))
        fit.refuse_plain((item for case in cases for item in case.features.items()), config)
        some_id = next((case_id for case_id, _ in partition.table.scan()), None)
        for name, part in zip(parts(config.fields.id), (some_id or "").split("|"), strict=False):
            if part and not is_hash(part) and covers(Gate(config).privacy.names, name):
                raise StoredDataError(
                    f"the stored state holds plain ids, and {name!r} is now private: "
                    f"take it out of fields.private, or {fit.START_ANEW}"
                )


class _Concealer(Eraser):
    def __init__(self, before: MadeWith, config: Config, histories: Histories) -> None:
        self._gate, self._histories = Gate(config), histories
        self._privacy = self._gate.privacy
        self._newly = before.newly_private(config)
        entities = [feature_name(name, config.fields) for name in (*before.entities, *config.fields.entities)]
        self._entities = {name for name in entities if covers(self._newly, name)}
        self._known: set[int] = set()

    def name(self, name: str) -> str:
        return self._privacy.spell_feature(name)

    def features(self, case: Case) -> dict[str, Any]:
        left = {name: it for name, it in case.features.items() if not fit.is_plain(name, it, self._privacy)}
        for name, value in left.items() if self._newly and len(self._known) < _MOST_KNOWN else ():
            self._known.update(self._hashes(name, [value]))
        return left

    def keeps_entity(self, name: str, key: int) -> bool:
        return name not in self._entities

    def copied(self, fields: dict[str, Any]) -> dict[str, Any]:
        admitted = self._gate.admit(fields, b"", [])
        return {name: it.partition(" ")[0] if is_hash(it) else it for name, it in admitted.items()}

    def headers(self, headers: Headers | None) -> Headers | None:
        return self._gate.headers(headers, [])

    def reject(self, reject: Reject) -> Reject:
        return reject.without_record()

    def sweep(self, learner: Learner) -> None:
        """A history's hashes have no secret, and do not say whose they are. So only known ones stay."""
        if self._newly:
            for name in learner.feature_names():
                self._known.update(self._hashes(name, learner.values(name)))
            self._histories.keep_only(self._known, self._entities)

    def _hashes(self, name: Any, values: list[Any]) -> Iterator[int]:
        if isinstance(name, str) and not covers(self._newly, name):
            yield field_key(name)
            yield from (self._histories.key(name, it) for it in values if isinstance(it, (str, bool)))
