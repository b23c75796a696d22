"""The model that a daemon starts from, the form in which it stores it, and whether that fits the config."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from deciban.config.schema import Config
from deciban.envelope import Format
from deciban.errors import StoredDataError
from deciban.model import snapshot
from deciban.model.learner import Learner
from deciban.scoring.entries import Case
from deciban.scoring.paths import covers
from deciban.scoring.private import Privacy, is_hash
from deciban.scoring.shard import Shard

_MODEL = Format("stored model", b"STAT", 1)
_CASES_CHECKED = 1_000  # of each shard
_START_ANEW = "start anew with another kafka.group or state folder"


class _StoredModel(Struct, array_like=True):
    model: bytes  # as in a model file
    key_fingerprint: bytes | None  # of fields.private_key


def starting_model(config: Config) -> Learner:
    path = config.state.initial_model
    if path is None:
        return Learner(config.model)
    try:
        learner = snapshot.load(Path(path).read_bytes())
    except OSError as error:
        raise StoredDataError(f"cannot read state.initial_model {path}: {error.strerror}") from None
    except StoredDataError as error:
        raise StoredDataError(f"state.initial_model {path}: {error}") from None
    _check_fit(learner, config, f"the model in {path}", "start from another model")
    return learner


def dump_model(learner: Learner, config: Config) -> bytes:
    return _MODEL.seal(_StoredModel(snapshot.dump(learner), _fingerprint(config)))


def load_model(sealed: bytes, config: Config | None) -> Learner:
    """With no config, any model is taken."""
    stored: _StoredModel = _MODEL.unseal(sealed, _StoredModel)
    learner = snapshot.load(stored.model)
    if config is not None:
        _check_key(stored.key_fingerprint, _fingerprint(config))
        _check_fit(learner, config, "the stored model", _START_ANEW)
    return learner


def check_restored(learner: Learner, shards: Iterable[Shard], config: Config) -> None:
    """The journals, too, may be from before a field was made private."""
    entries = (entry for shard in shards for entry in shard.book.oldest(_CASES_CHECKED))
    in_cases = (item for entry in entries if isinstance(entry, Case) for item in entry.features.items())
    _refuse_plain(chain(_values_of(learner), in_cases), config, "the stored state", _START_ANEW)


def _fingerprint(config: Config) -> bytes | None:
    return Privacy(config.fields).fingerprint if config.fields.private else None


def _check_key(stored: bytes | None, configured: bytes | None) -> None:
    if stored is not None and configured is not None and stored != configured:
        raise StoredDataError(
            f"the state was hashed with another fields.private_key: set that key again, or {_START_ANEW}"
        )


def _check_fit(learner: Learner, config: Config, subject: str, way_out: str) -> None:
    stored = msgspec.structs.asdict(learner.settings)
    configured = msgspec.structs.asdict(config.model)
    for name, value in stored.items():
        if (was := _written(value)) != (now := _written(configured[name])) and value != configured[name]:
            raise StoredDataError(
                f"{subject} has model.{name}: {was}, but the config gives {now}: set it so, or {way_out}"
            )
    _refuse_plain(_values_of(learner), config, subject, way_out)


def _values_of(learner: Learner) -> Iterator[tuple[Any, Any]]:
    """One value of each feature."""
    for feature, _, _ in learner.strengths():
        if (weight := next(learner.weights(feature), None)) is not None:
            yield feature, weight.value


def _refuse_plain(values: Iterable[tuple[Any, Any]], config: Config, subject: str, way_out: str) -> None:
    private = Privacy(config.fields).names
    for feature, value in values if private else ():
        tokens = value if isinstance(value, list) else [value]
        if isinstance(feature, str) and covers(private, feature) and not all(map(is_hash, tokens)):
            raise StoredDataError(
                f"{subject} holds plain values of {feature!r}, which is now private: "
                f"take it out of fields.private, or {way_out}"
            )


def _written(value: object) -> str:
    return msgspec.json.encode(value).decode()
