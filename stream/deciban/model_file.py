"""A model file: the learner, its histories, the config that it was made with, and any cases.

A file that holds a learner alone is what `AgreementClassifier.save` writes, and opens here too.
"""

import os
import warnings
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct, structs

from deciban.config.schema import Config, Model
from deciban.config.scoring_keys import Keys, scoring_keys
from deciban.envelope import Format, Migration
from deciban.errors import StoredDataError
from deciban.events.paths import covers
from deciban.events.private import privacy_of
from deciban.model import snapshot
from deciban.model.learner import Learner
from deciban.saving import write_whole

_LEARNER_ALONE = b"deciban\x00modl"  # how such a file starts


class MadeWith(Struct, frozen=True, omit_defaults=True):
    """The keys of `fields` that a model carries with it."""

    entities: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    due: str | None = None
    weight: str | None = None
    missing: dict[str, tuple[str, ...]] = {}
    time_formats: dict[str, str] = {}
    # The rest are not followed, but checked.
    key_check: bytes | None = None  # tells one fields.private_key from another
    private: tuple[str, ...] = ()  # an earlier release stored only the check
    spelled: tuple[str, ...] = ()  # the fields inside those whose names are not hashed

    @classmethod
    def of(cls, config: Config) -> Self:
        fields, privacy = config.fields, privacy_of(config)
        return cls(
            **{name: getattr(fields, name) for name in CARRIED},
            key_check=privacy.fingerprint if fields.private else None,
            private=tuple(sorted(privacy.names)),
            spelled=tuple(sorted(privacy.spelled.values())),
        )

    def needs_concealing(self, config: Config) -> bool:
        """Whether what was stored so may hold what this config hashes."""
        now = self.of(config)
        return bool(now.private) and not (
            set(now.private) <= set(self.private) and now.spelled == self.spelled
        )

    def newly_private(self, config: Config) -> frozenset[str]:
        if self.key_check is not None and not self.private:
            return frozenset()
        return frozenset(
            name for name in self.of(config).private if not covers(frozenset(self.private), name)
        )

    def carried(self) -> dict[str, Any]:
        """Those that are set."""
        return {name: value for name in CARRIED if (value := getattr(self, name))}


CARRIED = MadeWith.__struct_fields__[: MadeWith.__struct_fields__.index("key_check")]


class ReplayPoint(Struct):
    """What a daemon needs to go on from a history whose last cases were still open."""

    start: float  # the time from which to replay, in Unix seconds
    end: float  # the history's latest time
    settled: bytes = b""  # 8-byte hashes of ids whose records are passed over
    open: dict[bytes, bytes] = {}  # by such hashes, what is saved of the open cases
    # Earlier records are the history's, whatever their ids. Format 1 has no such time.
    known_before: float | None = None
    earlier: bytes | None = None  # the model file to start the replay from, if that is not this one
    endings: bytes = b""  # how each of the settled ids closed
    turns: bytes | None = None  # the delays that were measured


class ModelFile(Struct):
    learner: Learner
    made_with: MadeWith = MadeWith()
    histories: list[bytes] = []  # the parts of their snapshot
    replay: ReplayPoint | None = None
    config: Keys | None = None
    cases: dict[bytes, bytes] = {}  # a partition's rows
    lineage: bytes = b""


class _Stored(Struct):
    learner: bytes
    made_with: MadeWith
    histories: list[bytes]
    replay: ReplayPoint | None
    config: Keys | None = None
    cases: dict[bytes, bytes] = {}
    lineage: bytes = b""


_FORMAT = Format("model", b"file", _Stored, Migration(_Stored, lambda old: old))  # 1 ended at `replay`


def dump(model: ModelFile) -> bytes:
    learner, *rest = structs.astuple(model)
    return _FORMAT.seal(_Stored(snapshot.dump(learner), *rest))


def load(sealed: bytes) -> ModelFile:
    if sealed.startswith(_LEARNER_ALONE):
        return ModelFile(snapshot.load(sealed))
    learner, *rest = structs.astuple(_FORMAT.unseal(sealed))
    return ModelFile(snapshot.load(learner), *rest)


def keys_of(model: ModelFile) -> Keys:
    """Its config. If it has none, what its learner knows of that."""
    if model.config is not None:
        return model.config
    return scoring_keys(Config(model=Model(**structs.asdict(model.learner.settings))))


def write(path: str | os.PathLike[str], model: ModelFile) -> None:
    """A failure leaves what was at `path` as it was."""
    write_whole(Path(path), dump(model))


def read(path: str | os.PathLike[str]) -> ModelFile:
    return load(Path(path).read_bytes())


def read_named(path: str, role: str) -> ModelFile:
    """As `read`, for a command, whose errors say which file they are about."""
    try:
        return read(path)
    except OSError as error:
        raise StoredDataError(f"cannot read {role} {path}: {error.strerror}") from None
    except StoredDataError as error:
        raise StoredDataError(f"{role} {path}: {error}") from None


def read_made_with(path: str) -> MadeWith:
    content = Path(path).read_bytes()
    return MadeWith() if content.startswith(_LEARNER_ALONE) else _FORMAT.unseal(content).made_with


def written(value: object) -> str:
    """Settings or fields, as a config takes them."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def read_bare(path: str | os.PathLike[str]) -> Learner:
    """The learner, for a caller that makes its own features."""
    model = read(path)
    if keys := {name: value for name, value in model.made_with.carried().items() if name != "weight"}:
        warnings.warn(
            f"{path} was made with fields {written(keys)}, and an AgreementClassifier "
            "derives no features from them, so its scores of raw events would be wrong: "
            "open it with Scorer.load",
            stacklevel=3,
        )
    return model.learner
