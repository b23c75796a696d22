"""The model as a store that all workers share: a snapshot, and the lessons learned since."""

import logging
from collections.abc import Callable, Iterable
from hashlib import blake2b

import msgspec
from msgspec import Struct, structs

from deciban import model_file
from deciban.config.schema import Config
from deciban.config.scoring_keys import Keys, scoring_keys
from deciban.envelope import Format, Migration
from deciban.errors import NONSENSE, NeedsConcealing, damaged
from deciban.model import snapshot
from deciban.model.learner import Learner
from deciban.model.row import Row, Slots
from deciban.model_file import MadeWith, ModelFile
from deciban.scoring import fit, lessons
from deciban.scoring.lock import ModelLock
from deciban.scoring.state.store import CasesStore

log = logging.getLogger(__name__)


class _Stored(Struct):
    learner: bytes
    made_with: MadeWith
    lent: MadeWith = MadeWith()  # the keys that came from a model file, since the config was silent
    features: str | tuple[str, ...] | None = None  # fields.features, by which the histories name entities
    keys: Keys | None = None  # of the config, for an export; not before format 3
    lineage: bytes = b""


class _StoredV1(Struct, array_like=True):
    learner: bytes
    key_check: bytes | None


FORMAT = Format(
    "stored model",
    b"STAT",
    _Stored,
    Migration(_StoredV1, lambda old: _Stored(old.learner, MadeWith(key_check=old.key_check))),
    Migration(_Stored, lambda old: old),
)


class ModelStore:
    """`configure` is told the config under which the model runs, once that is known.

    With `check_fit` off, a stored model is taken as it is, whatever the config says.
    """

    rows = None

    def __init__(
        self, config: Config, lock: ModelLock, check_fit: bool, configure: Callable[[Config], None]
    ) -> None:
        self.config = self._given = config
        self.made_with = MadeWith.of(config)
        self.scoring_keys: Keys | None = scoring_keys(config)
        self._lent = MadeWith()
        self._name(b"")
        self._lock = lock
        self._check_fit = check_fit
        self._configure = configure
        self._is_first = True
        self._ignored: fit.Ignored | None  # None until the learner has been conformed
        self.learner: Learner
        self._take(Learner(config.model.settings))

    @property
    def followed(self) -> Config:
        """The config under which it runs. Without `check_fit`, that is not `config`."""
        return self._given.lent(self._lent.carried())

    def start(self, model: ModelFile) -> None:
        self._lent, self._is_first = MadeWith(), False
        self.replace(model)
        self._name(model.lineage)

    def branch(self, cause: bytes) -> None:
        """The learner has changed by other than a lesson, so its versions may have been used before."""
        self._name(blake2b(self.lineage + cause, digest_size=16).digest())

    def replace(self, model: ModelFile) -> None:
        """Take a model file's learner, and its `fields` where the config is silent."""
        self._follow(self._lent.carried() | model.made_with.carried())
        self.made_with, self.scoring_keys = MadeWith.of(self.config), scoring_keys(self.config)
        fit.conform_model(model.learner, self.config)
        self._take(model.learner)

    def note_concealed(self) -> None:
        """No plain name or value of a private field is left in any store."""
        now = MadeWith.of(self.followed)
        self.made_with = structs.replace(
            self.made_with, key_check=now.key_check, private=now.private, spelled=now.spelled
        )

    def restore(self, parts: Iterable[bytes]) -> None:
        for part in parts:
            stored = FORMAT.unseal(part)
            learner, self.made_with, self.scoring_keys = (
                snapshot.load(stored.learner),
                stored.made_with,
                stored.keys,
            )
            if self._check_fit:
                fit.check_state(learner, stored.made_with, self.config)
                self._follow(stored.lent.carried())
                if stored.made_with.needs_concealing(self.config):
                    raise NeedsConcealing("the state was stored with other private fields")
                self._note_unused_file()
            else:
                self._lent = stored.lent
                self._set_config(_as_stored(self._given, stored))
            self._take(learner)
            self._name(stored.lineage)

    def apply(self, change: bytes) -> None:
        unsealed = lessons.FORMAT.unseal(change)
        slots = Slots(unsealed.names)
        with self._lock:
            for lesson in unsealed.lessons:
                row = Row(None, slots, lesson.row)
                try:
                    # In a rolling restart, some workers still have the old config.
                    if self._ignored is not None and self.config.fields.ignore:
                        row = Row(self._ignored.without(row.features()))
                    self.learner.teach(row, lesson.yeses, lesson.events, lesson.inputs, lesson.whole)
                except NONSENSE as error:
                    raise damaged(lessons.FORMAT.name, error) from None
                self._lock.give_way()

    def snapshot(self) -> Iterable[bytes]:
        learner = snapshot.dump(self.learner)
        features, keys = self.config.fields.features, self.scoring_keys
        return [FORMAT.seal(_Stored(learner, self.made_with, self._lent, features, keys, self.lineage))]

    def keys(self, change: bytes) -> Iterable[bytes]:
        return ()

    def conform(self, restored: CasesStore) -> bool:
        """Bring the model, and a partition just restored, into line with the config. True if any changed."""
        if not self._check_fit:
            return False
        changed = fit.conform_cases(restored, self.config)
        if self._ignored is None:
            fit.refuse_plain_model(self.learner, self.config)
            changed |= fit.conform_model(self.learner, self.config)
            made_with, self.made_with = self.made_with, MadeWith.of(self.config)
            fit.log_changes("fields", made_with.carried(), self.made_with.carried())
            keys, self.scoring_keys = self.scoring_keys, scoring_keys(self.config)
            changed |= (made_with, keys) != (self.made_with, self.scoring_keys)
            self._ignored = fit.Ignored(self.config.fields)
        return changed

    def _follow(self, carried: dict[str, object]) -> None:
        lent = {name: value for name, value in carried.items() if self._given.is_silent_on(name)}
        if lent and lent != self._lent.carried():
            log.info(
                "the config is silent on these fields, so the model's hold: %s", model_file.written(lent)
            )
        self._lent = structs.replace(MadeWith(), **lent)
        self._set_config(fit.following(self._given, lent))

    def _set_config(self, config: Config) -> None:
        if config != self.config:
            self.config = config
            self._configure(config)
            self._name(self.lineage)

    def _name(self, lineage: bytes) -> None:
        keys = msgspec.json.encode(scoring_keys(self.config), order="sorted")
        self.lineage, self.id = lineage, blake2b(lineage + keys, digest_size=6).hexdigest()

    def _note_unused_file(self) -> None:
        if self._is_first and (path := self.config.state.initial_model):
            log.info(f"state.initial_model {path} is ignored, since there is state: see `deciban load`")
        self._is_first = False

    def _take(self, learner: Learner) -> None:
        if self._check_fit:
            learner.expect(self.config.labels.expected_rate)
        self._ignored = None
        with self._lock:
            self.learner = learner


def _as_stored(config: Config, stored: _Stored) -> Config:
    """The config under which the histories are restored whole."""
    fields = structs.replace(config.fields, entities=stored.made_with.entities, features=stored.features)
    return structs.replace(config, fields=fields, model=structs.replace(config.model, max_entities=None))
