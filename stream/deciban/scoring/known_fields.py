"""An event held against the fields that the model has learned, to catch what its sender cannot have meant."""

from contextlib import suppress
from typing import Any

from deciban.config.schema import Config, parts
from deciban.events.derived import by_spelling
from deciban.events.features import feature_name
from deciban.events.numbers import read_number
from deciban.events.paths import both_spellings, covers
from deciban.events.rejects import Rejected, brief
from deciban.model.learner import Learner

TRAINED = 30  # labels. Before that, a model may not have met its stream's usual fields


class KnownFields:
    def __init__(self, config: Config) -> None:
        fields = config.fields
        self._decimal = config.input.decimal
        self._texts = both_spellings([*fields.categorical, *fields.entities, *fields.private], fields)
        self._entities = {feature_name(name, fields) for name in fields.entities}
        self._own_time = {feature_name(name, fields) for name in parts(fields.time)}

    def with_numbers(self, features: dict[str, Any], names: list[str]) -> dict[str, Any]:
        """The model takes numbers for these features, and the event has text. What is no number stays."""
        read = dict(features)
        for name in self._numerals(features, names):
            with suppress(Rejected, OverflowError):
                if (number := read_number(name, features[name], self._decimal)) is not None:
                    read[name] = float(number)
        return read

    def check(self, features: dict[str, Any], learner: Learner, is_new: bool) -> None:
        """Raises Rejected. More evidence for a case may be of any fields."""
        if learner.labels < TRAINED:
            return
        for name in self._numerals(features, learner.texts_for_numbers(features) or []):
            if not learner.model.vocabulary.features[name].cells:
                raise Rejected(
                    "bad_feature",
                    f"{brief(name)} has always been a number, and {brief(features[name])} cannot be read as "
                    "one: send a number or, if it is a code, list the field in fields.categorical",
                )
        if is_new and not self.has_any(features, learner):
            own = [name for name in features if _field(name) not in self._own_time]
            some = [
                name
                for name in learner.feature_names()
                if isinstance(name, str) and by_spelling(name) is None
            ]
            raise Rejected(
                "unknown_fields", f"the model knows none of the fields {brief(own)}: it has {brief(some)}"
            )

    def has_any(self, features: dict[str, Any], learner: Learner) -> bool:
        known = learner.model.vocabulary.features
        own = (name for name in features if _field(name) not in self._own_time)
        return learner.labels < TRAINED or any(name in known or name in self._entities for name in own)

    def _numerals(self, features: dict[str, Any], names: list[str]) -> list[str]:
        """Text with no digit, such as "unknown", is a category beside the numbers."""
        return [it for it in names if any(map(str.isdigit, features[it])) and not covers(self._texts, it)]


def _field(name: str) -> str:
    derived = by_spelling(name)
    return name if derived is None else derived.field
