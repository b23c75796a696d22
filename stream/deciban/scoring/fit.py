"""Stored state under a config that has changed: what follows the config, and what is refused by name."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec import structs

from deciban.config.rules import problems
from deciban.config.schema import Config, Fields
from deciban.errors import DecibanError, StoredDataError
from deciban.events import derived
from deciban.events.features import feature_name
from deciban.events.limits import MAX_FEATURES
from deciban.events.paths import both_spellings, covers
from deciban.events.private import Privacy, is_hash, privacy_of
from deciban.model.edits import FIXED
from deciban.model.learner import Learner
from deciban.model_file import MadeWith, ModelFile, written
from deciban.scoring.erasure import Eraser, erase_from_cases
from deciban.scoring.state.case import Case
from deciban.scoring.state.partition import filing_of
from deciban.scoring.state.store import CasesStore

log = logging.getLogger(__name__)

_BY_WAY_OF_IGNORE = "erase those by one run with it in fields.ignore"
START_ANEW = "start anew with another kafka.group or state folder"


def following(config: Config, carried: Mapping[str, Any]) -> Config:
    """The config, with a model's `fields` where it is silent."""
    config = config.lent(carried)
    for problem in problems(config, need_io=False) if carried else ():
        raise DecibanError(f"{problem}: the model was made with {written(carried)}, so set those keys too")
    if config.output.rescore and not config.fields.entities:
        raise DecibanError("output.rescore needs fields.entities")
    return config


def check_file(model: ModelFile, config: Config, path: str) -> None:
    subject, way_out = f"the model in {path}", "use another model"
    require_key(model.made_with, config, subject, way_out)
    _check_settings(model.learner, config, subject, way_out)
    refuse_plain(_values_of(model.learner), config, subject, way_out)
    if model.made_with.key_check is None and any(is_hash(value) for _, value in _values_of(model.learner)):
        log.warning(
            f"{subject} has hashed values, but no check of their key, so fields.private_key cannot be "
            "checked: under any other key than it was made with, none of those values is known again"
        )


def check_state(learner: Learner, made_with: MadeWith, config: Config) -> None:
    check_key(made_with, config)
    _check_settings(learner, config, "the stored model", "replace the model with `deciban load`")
    refuse_plain_model(learner, config)


def check_key(
    made_with: MadeWith, config: Config, subject: str = "the state", way_out: str = START_ANEW
) -> None:
    if len({made_with.key_check, MadeWith.of(config).key_check} - {None}) > 1:
        raise StoredDataError(
            f"{subject} was hashed with another fields.private_key: set that key again, or {way_out}"
        )


def require_key(
    made_with: MadeWith, config: Config, subject: str = "the state", way_out: str = START_ANEW
) -> None:
    """As `check_key`, but to have no key is to have another."""
    if made_with.key_check is not None and not config.fields.private:
        raise StoredDataError(
            f"{subject} was made with private fields: set fields.private and fields.private_key as they were"
        )
    check_key(made_with, config, subject, way_out)


def refuse_plain_model(learner: Learner, config: Config) -> None:
    refuse_plain(_values_of(learner), config)


def conform_model(learner: Learner, config: Config) -> bool:
    """Give it the config's settings and names, and take ignored fields out. True if that changed it."""
    settings, ignored = config.model.settings, Ignored(config.fields)
    changed = log_changes("model", structs.asdict(learner.settings), structs.asdict(settings))
    if changed:
        learner.change(settings)
    privacy = privacy_of(config)
    for name in learner.feature_names() if privacy.names else ():
        if isinstance(name, str) and (new := privacy.spell_feature(name)) != name:
            learner.rename(name, new)
            changed = True
    for name in ignored.among(learner.feature_names()):
        log.info(f"{name} is now ignored: {learner.forget_feature(name):,} values have left the model")
        changed = True
    return changed


def conform_cases(store: CasesStore, config: Config) -> bool:
    """File a partition's cases as the config says. True if an ignored field had to be taken out of any.

    Their lessons would bring it back.
    """
    partition = store.partition
    before, after = partition.cases.filing, filing_of(config)
    if before == after:
        return False
    # Until the end it is stored as no config has it, so that an edit that is cut short begins again.
    partition.cases.filing = structs.replace(after, ignored=None)
    is_refiled = before != structs.replace(after, ignored=before.ignored or ())
    erased = erase_from_cases(store, Ignored(config.fields), rewrite_all=is_refiled)
    partition.cases.filing = after
    store.store_head()
    return bool(erased)


def log_changes(section: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    changed = [name for name in {**before, **after} if written(before.get(name)) != written(after.get(name))]
    for name in changed:
        log.info(f"{section}.{name} changes from {written(before.get(name))} to {written(after.get(name))}")
    return bool(changed)


class Ignored(Eraser):
    """Which features, or pairs of them, come from a field in `fields.ignore`."""

    def __init__(self, fields: Fields) -> None:
        self.names = both_spellings(fields.ignore, fields)
        self._entities = {feature_name(name, fields) for name in fields.entities}
        # An ignored field may have been an entity or a time before, and what that gave must go too.
        self._derivations = derived.Derivations(self.names | self._entities, self.names, fields.numbers)
        self._may_be = lru_cache(MAX_FEATURES)(
            lambda name: self._is(name, derived.by_spelling) or self._is(name, lambda _: None)
        )

    def name(self, name: str) -> str | None:
        return None if self._is(name, self._derivations.configured) else name

    def features(self, case: Case) -> dict[str, Any]:
        return self.without(case.features)

    def among(self, features: Collection[Any]) -> list[Any]:
        if not self.names:
            return []
        parse = self._derivations.among(features)
        return [name for name in filter(self._may_be, features) if self._is(name, parse)]

    def without(self, features: dict[str, Any]) -> dict[str, Any]:
        gone = set(self.among(features))
        return {name: value for name, value in features.items() if name not in gone} if gone else features

    def _is(self, feature: Any, parse: derived.Parse) -> bool:
        if not isinstance(feature, str):
            return isinstance(feature, tuple) and any(self._is(name, parse) for name in feature)
        sources = set(derived.sources(feature, parse))
        if not sources or feature.endswith(":tokens"):
            return covers(self.names, feature.removesuffix(":tokens") if sources else feature)
        # An ignored entity is no feature itself, but keeps its history.
        return any(covers(self.names, source) for source in sources - self._entities)


def _check_settings(learner: Learner, config: Config, subject: str, way_out: str) -> None:
    for name in FIXED:
        if (was := getattr(learner.settings, name)) != (now := getattr(config.model, name)):
            raise StoredDataError(
                f"{subject} has model.{name}: {written(was)}, but the config gives {written(now)}, "
                f"and that cannot change: set it back, or {way_out}"
            )


def _values_of(learner: Learner) -> Iterator[tuple[Any, Any]]:
    """One value of each feature."""
    for name in learner.feature_names():
        values = (weight.value for weight in learner.weights(name) if weight.value is not None)
        yield from ((name, value) for value in islice(values, 1))


def refuse_plain(
    values: Iterable[tuple[Any, Any]],
    config: Config,
    subject: str = "the stored state",
    way_out: str = _BY_WAY_OF_IGNORE,
) -> None:
    privacy, ignored = Privacy(config.fields), Ignored(config.fields)
    for feature, value in values if privacy.names else ():
        if is_plain(feature, value, privacy) and not ignored.among([feature]):
            field = min((name for name in privacy.names if feature.startswith(name)), key=len)
            raise StoredDataError(
                f"{subject} holds plain values of {field!r}, which is now private: "
                f"take it out of fields.private, or {way_out}"
            )


def is_plain(feature: Any, value: Any, privacy: Privacy) -> bool:
    """Whether a feature has a private field's value as it came."""
    if not isinstance(feature, str):
        return False
    parts = derived.by_spelling(feature)
    holds_values = parts is None or parts.what in ("tokens", "sum", "max", "days_ahead")
    is_private = covers(privacy.names, feature) if parts is None else covers(privacy.names, parts.field)
    return (
        holds_values and is_private and not all(map(is_hash, value if isinstance(value, list) else [value]))
    )
