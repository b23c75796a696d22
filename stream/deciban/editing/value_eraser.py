"""Taking one value out of the cases, and then out of the model and the histories, in each form met."""

import math
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from deciban.editing.value import Value, source
from deciban.events import derived
from deciban.events.limits import MAX_FEATURES
from deciban.events.paths import holders
from deciban.events.quotes import as_line, is_quoted
from deciban.events.rejects import Reject
from deciban.histories.counts import signed_log
from deciban.histories.scales import DAY
from deciban.histories.updates import field_key, key_of
from deciban.scoring.erasure import Eraser
from deciban.scoring.publisher import copied_fields
from deciban.scoring.state.case import Case
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Headers

_COARSE = (":length", ":hour", ":weekday")  # what these derive from a value cannot give it away
_ROUNDING = 1e-11  # of a usual's mean and variance, which are of logarithms


class ValueEraser(Eraser):
    """`feature` is the field's own name among the features. `elsewhere` gathers other fields that have it."""

    def __init__(self, value: Value, feature: str, state: State) -> None:
        self.elsewhere: set[str] = set()
        self._value, self._state = value, state
        self._met: defaultdict[str, set[Any]] = defaultdict(set)  # by feature, the forms that were erased
        self._keys: dict[int, str] = {}  # their hashes in the histories, each with its feature
        self._bearers: set[int] = set()  # the entities of the cases that had it
        self._is_key_in = lru_cache(MAX_FEATURES)(value.is_key_in)
        self._is_in_name = lru_cache(MAX_FEATURES)(value.turns_up_in_name)
        for name in filter(value.owns, (feature, *state.model.made_with.entities)):
            self._meet(name, value.texts)

    def name(self, name: str) -> str | None:
        return None if self._is_key_in(name) else name

    def features(self, case: Case) -> dict[str, Any]:
        left, value = dict(case.features), self._value
        for name, held in case.features.items():
            if not value.owns(name):
                self._look_at(name, held)
                continue
            if value.is_address and isinstance(held, list) and self._is_anothers(source(name), case):
                continue
            items = held if isinstance(held, list) else [held]
            is_whole = self._is_key_in(name) or self._gives_away(name, case)
            if gone := items if is_whole else self._among(name, items, case.features):
                self._meet(name, gone)
                self._bearers.update(case.visit.keys.values() if case.visit else ())
                left[name] = [item for item in items if item not in gone]
                if not left[name]:
                    del left[name]
        return left

    def keeps_entity(self, name: str, key: int) -> bool:
        return key not in self._keys

    def copied(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {path: self._copy(path, copy) for path, copy in fields.items()}

    def headers(self, headers: Headers | None) -> Headers | None:
        return [header for header in headers or () if not self._is_quoted(as_line(*header))] or None

    def reject(self, reject: Reject) -> Reject:
        return reject.without_record() if self._is_quoted((reject.value or "").encode()) else reject

    def erase_from_model(self) -> int:
        """Returns how many cells went."""
        learner, value = self._state.learner, self._value
        size, names = learner.size, dict.fromkeys(it for it in learner.feature_names() if isinstance(it, str))
        for name in names:
            if self._is_key_in(name):
                self._meet(name, learner.values(name))
                learner.forget_feature(name)
            elif not value.owns(name):
                self._look_at(name, learner.values(name))
            elif not name.endswith(_COARSE):
                self._meet(name, self._among(name, learner.values(name), names, every_token=True))
                for form in (*self._met[name], *filter(value.matches, [value.typed, value.number])):
                    learner.forget_value(name, form)
        return size - learner.size

    def erase_from_histories(self) -> int:
        """Returns how many rows went."""
        own = {field_key(name) for name in (*self._met, *self._value.paths)}
        named = {field_key(name) for name in self._met if self._is_key_in(name)}

        def decodes(entity: int, field: int, mean: float, variance: float) -> bool:
            if field in named or field not in own or self._value.number is None:
                return field in named
            if variance > _ROUNDING:  # two numbers can be worked out from their mean and variance
                return self._value.is_distinctive or entity in self._bearers
            return abs(mean - signed_log(self._value.number)) <= _ROUNDING

        return self._state.histories.forget(self._keys, decodes)

    def _among(
        self, name: str, items: list[Any], names: Collection[str], every_token: bool = False
    ) -> list[Any]:
        """Those of a feature's values that are it, or its tokens. `names` are the features beside it."""
        if name.endswith(_COARSE):
            return []
        value = self._value
        in_basket = any(f"{path}:length" in names for path in holders([source(name) + "."]))
        as_tokens = value.is_split(name, in_basket) and (every_token or value.has_tokens_among(items))
        return [item for item in items if value.matches(item) or (as_tokens and item in value.tokens)]

    def _is_anothers(self, field: str, case: Case) -> bool:
        """Whether a case has the whole text that a field's tokens came from, and that lacks the value."""
        texts = [
            it
            for it in (case.features.get(field), (copied_fields(case.details) or {}).get(field))
            if type(it) is str
        ]
        return bool(texts) and not any(map(self._value.matches, texts))

    def _gives_away(self, name: str, case: Case) -> bool:
        """Whether it can be worked out from a derived number and the rest of its case."""
        parts, features = derived.by_spelling(name), case.features
        if parts is not None and parts.what == "days_ahead" and self._value.moment is not None:
            return bool(abs(case.start + features[name] * DAY - self._value.moment) < 1.0)
        if parts is None or parts.what not in ("sum", "max") or self._value.number is None:
            return False
        total, largest = features.get(f"{parts.field}:sum"), features.get(f"{parts.field}:max")
        if not (isinstance(total, float) and isinstance(largest, float)):
            return False
        shown = (largest, total - largest) if parts.what == "sum" else (largest,)
        return any(math.isclose(number, self._value.number, rel_tol=1e-14) for number in shown)

    def _meet(self, name: str, forms: Collection[Any]) -> None:
        self._met[name].update(forms)
        self._keys.update({key_of(name, form): name for form in forms if isinstance(form, str)})

    def _look_at(self, name: str, held: Any) -> None:
        """Not at what the histories derive, whose round numbers are no one's."""
        if self._is_key_in(name) or self._state.derivations.is_of_history(name):
            return
        if self._is_in_name(name):
            self.elsewhere.add(name.partition(".")[0])
        elif self._value.turns_up_in(held):
            self.elsewhere.add(source(name))

    def _copy(self, path: str, copy: Any) -> Any:
        """What is copied may be the field, an object that holds it, or another field."""
        if isinstance(copy, list):
            return [self._copy(path, each) for each in copy]
        if isinstance(copy, dict):
            inner = {key: f"{path}.{key}" for key in copy}
            return {key: self._copy(it, copy[key]) for key, it in inner.items() if not self._is_key_in(it)}
        if not self._value.owns(path):
            self._look_at(path, copy)
        elif copy is not None and self._value.matches(copy):
            return None
        return copy

    def _is_quoted(self, content: bytes) -> bool:
        return is_quoted(self._value.texts, content)
