"""The scorer: the one owner of the model, the histories and the cases."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from deciban import model_file
from deciban.config.loading import ConfigSource, load_scoring_config
from deciban.config.schema import Config
from deciban.errors import StoredDataError
from deciban.events.decode import Decoder
from deciban.events.encode import as_json
from deciban.events.rejects import Rejected
from deciban.model.learner import Learner
from deciban.model_file import ModelFile
from deciban.names import EVENTS, LABELS, POSTED
from deciban.saving import write_whole
from deciban.scoring import fit
from deciban.scoring.batch import BatchScorer, Rules
from deciban.scoring.concealment import conceal
from deciban.scoring.lookup import look_up
from deciban.scoring.posts import Posts
from deciban.scoring.records import Score
from deciban.scoring.results import Results
from deciban.scoring.resume import Resume, replay_point
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Record

log = logging.getLogger(__name__)


class Scorer:
    """All that a daemon does to a record, with no connector and no clock. It is safe to share among threads.

    Parameters
    ----------
    config
        A dict, or the path of a YAML file. Keys that say where records come from and go are ignored.

    Examples
    --------
    >>> from deciban import Scorer
    >>> scorer = Scorer({"fields": {"entities": ["card"]}})
    >>> [score] = scorer.process({"id": "p-1", "time": "2025-03-01T09:00Z", "card": "c7", "amount": 20})
    >>> score["kind"], score["probability"]
    ('score', 0.5)
    >>> [outcome] = scorer.process({"id": "p-1", "time": "2025-03-02T09:00Z", "label": True})
    >>> outcome["kind"], outcome["revised_probability"] > 0.5
    ('outcome', True)
    """

    _made_rules: Rules

    def __init__(self, config: ConfigSource | Config = None) -> None:
        config = config if isinstance(config, Config) else load_scoring_config(config)
        self._start(config, ModelFile(Learner(config.model.settings)))

    def process(self, record: Mapping[str, Any], *, from_labels: bool = False) -> list[dict[str, Any]]:
        """Take an event, evidence or a label, and return the records that a daemon would publish.

        With `from_labels` it is read as a record of the labels topic. One that a daemon would reject raises
        a ValueError that has the reject's `cause`, and changes nothing.
        """
        with _as_value_errors():
            records = [Record(as_json(record), 0, input=LABELS if from_labels else EVENTS)]
            self.read(records)
            with self.batch(results := Results(publishes=True, traces=True)) as scoring:
                scoring.process(records)
            if reject := results.fates[0].reject:
                raise Rejected(reject.cause, reject.message)
        for _, _, reject, _ in results.rejected:  # labels whose event never came
            log.warning("rejected: %s", msgspec.json.encode(reject).decode())
        return [msgspec.json.decode(value or b"") for _, _, value, _ in results.outputs]

    def preview(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """The score that a new event would get, with nothing changed."""
        with _as_value_errors():
            score: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.peek(as_json(event))))
        return score

    def case(self, id: Any) -> dict[str, Any] | None:
        """What is known of one case, or None: its `status`, `inputs`, `scores`, `decision` and label."""
        with _as_value_errors(), self.state.lock:
            case_id = self._rules.reader.read_id(msgspec.json.decode(as_json(id)))
            return None if case_id is None else look_up(case_id, self.state, self._rules.publisher)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file with the config and the open cases. A failure leaves `path` as it was."""
        write_whole(Path(path), self._dump())

    @classmethod
    def load(cls, path: str | os.PathLike[str], config: ConfigSource = None) -> Self:
        """Open any model file. The keys of `config` replace the file's, which lack `fields.private_key`."""
        scorer = cls._of(model_file.read(path), config, str(path))
        scorer.state.model.branch(os.urandom(16))  # the file may be opened again, and learn otherwise
        return scorer

    def __reduce__(self) -> tuple[Any, ...]:
        return self._revive, (self._dump(),)

    def __copy__(self, _: object = None) -> Self:
        return self.copy_under(self.state.config)

    __deepcopy__ = __copy__

    def __dir__(self) -> list[str]:
        """What a notebook offers."""
        return ["case", "load", "preview", "process", "save"]

    # The rest is for the daemon, HTTP and a backtest, and is not public.

    @classmethod
    def around(cls, state: State, source_name: Callable[[str], str], resume: Resume | None) -> Self:
        """For a state that its caller fills, and gives its partitions."""
        scorer = cls.__new__(cls)
        scorer._own(state, source_name, resume)
        return scorer

    def copy_under(self, config: Config) -> Self:
        copied = type(self).__new__(type(self))
        copied._start(config, model_file.load(self._dump()))
        return copied

    def read(self, records: list[Record], decoder: Decoder | None = None) -> None:
        """Leave an event and its time on each record, ahead of its batch."""
        self._rules.reader.read_all(
            records, (decoder or Decoder(None, self.state.config.fields)).decode(records)
        )

    @contextmanager
    def batch(self, results: Results, *, stops: bool = True) -> Iterator[BatchScorer]:
        """The one way for records to change the state. All that comes of them is put in `results`.

        Without `stops` they are past, so no decision can stop an outcome.
        """
        with self.state.lock:
            yield BatchScorer(self._rules, self.state, results, stops)
            self.state.relieve()

    def posts(self, scoring: BatchScorer) -> Posts:
        return Posts(scoring, self._rules, self.state)

    def peek(self, value: bytes) -> Score:
        """The score of an event in JSON, with nothing changed. Raises Rejected."""
        self.read(records := [Record(value, 0, input=POSTED)])
        with self.batch(Results()) as scoring:
            return scoring.preview(records[0].decoded)

    def model_file(self) -> ModelFile:
        """For a daemon to go live from. It holds no raw event."""
        model = self.state.model_file()
        model.replay = replay_point(self.state.partitions[0], self.state.config.fields)
        return model

    @property
    def _rules(self) -> Rules:
        rules, model = self._made_rules, self.state.model
        if rules.config is not model.config or rules.publisher.model_id != model.id:
            self._made_rules = Rules(model.config, model.id, self._source_name, rules.resume)
        return self._made_rules

    def _own(self, state: State, source_name: Callable[[str], str], resume: Resume | None) -> None:
        self.state = state
        self._source_name = source_name
        self._made_rules = Rules(state.config, state.model.id, source_name, resume)

    def _start(self, config: Config, model: ModelFile) -> None:
        state = State(config)
        state.start(model)
        store = state.prepare(0, 1)
        store.load(model.cases)
        if model.replay:
            store.partition.latest_event = model.replay.end
        state.assign(store, 1)
        conceal(state, model.made_with)
        self._own(state, str, None)

    def _dump(self) -> bytes:
        with self.state.lock:
            model = self.model_file()
            model.cases = self.state.stores[0].dump()
            return model_file.dump(model)

    @classmethod
    def _revive(cls, sealed: bytes, config: ConfigSource = None) -> Self:
        """Users' pickles refer to this by name."""
        return cls._of(model_file.load(sealed), config, "the pickle")

    @classmethod
    def _of(cls, model: ModelFile, given: ConfigSource, name: str) -> Self:
        if model.made_with.key_check and given is None:
            raise StoredDataError(
                f"{name} was made with private fields, and does not hold their key: "
                "give Scorer.load the config, or at least its fields.private_key"
            )
        if model.config is None and given is None and model.made_with.carried():
            log.warning(
                f"{name} holds no config but the fields {model_file.written(model.made_with.carried())}: "
                "if its daemon had others, such as fields.time or fields.categorical, pass that config too"
            )
        config = load_scoring_config(given, model_file.keys_of(model))
        fit.check_file(model, config, name)
        scorer = cls.__new__(cls)
        scorer._start(config, model)
        return scorer


class RejectedRecord(ValueError):
    """`Rejected`, as a caller gets it."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause

    def __str__(self) -> str:
        return ": ".join(self.args)


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        raise RejectedRecord(error.cause, str(error)) from None
