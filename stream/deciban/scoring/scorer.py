"""The scorer: the one owner of the model, the histories and the cases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from deciban.events.decode import Decoder
from deciban.events.rejects import Rejected
from deciban.scoring.batch import BatchScorer, Rules
from deciban.scoring.records import Score
from deciban.scoring.results import Results
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Record


class Scorer:
    def __init__(
        self,
        state: State,
        source_name: Callable[[str], str] = str,
        passes_over: Callable[[str | None, float | None], bool] | None = None,
    ) -> None:
        self.state = state
        self._source_name = source_name
        self._passes_over = passes_over
        self._made_rules = Rules(state.config, source_name, passes_over)

    def read(self, records: list[Record], decoder: Decoder | None = None) -> None:
        """Leave an event and its time on each record, ahead of its batch."""
        self._rules.reader.read_all(records, (decoder or Decoder(self.state.config)).decode(records))

    @contextmanager
    def batch(self, results: Results) -> Iterator[BatchScorer]:
        """The one way to change the state. All that comes of the batch is put in `results`."""
        with self.state.lock:
            yield BatchScorer(self._rules, self.state, results)

    def peek(self, fields: dict[str, Any] | Rejected) -> Score:
        """A decoded event's score, with nothing changed. Raises Rejected."""
        with self.state.lock:
            event = self._rules.reader.read(Record(None, 0), fields)
            return BatchScorer(self._rules, self.state, Results()).preview(event)

    @property
    def _rules(self) -> Rules:
        if self._made_rules.config is not self.state.config:
            self._made_rules = Rules(self.state.config, self._source_name, self._passes_over)
        return self._made_rules
