"""The records of a file through the daemon's engine, with nothing published or stored."""

import itertools
import time
from collections import Counter
from collections.abc import Iterable

import msgspec

from deciban.config.schema import Config
from deciban.daemon.engine import Engine
from deciban.monitor.exact import ExactMonitor
from deciban.scoring.rejects import Reject
from deciban.scoring.results import Results
from deciban_connectors.contract import Batch, Commit, Record

_BATCH_RECORDS = 5000


class Replay:
    def __init__(self, config: Config) -> None:
        self.engine = Engine(config)
        self.engine.reset([0], 1)
        self.engine.load_model(None)
        self.monitor = ExactMonitor()
        self.first_rejects: dict[str, Reject] = {}  # by cause
        self._expiry_teaches = config.labels.on_expiry == "negative"

    def feed(self, records: Iterable[Record]) -> None:
        records = iter(records)
        while batch := list(itertools.islice(records, _BATCH_RECORDS)):
            started = time.monotonic()
            self._note(*self.engine.process(Batch(batch)), started)

    def finish(self) -> None:
        self._note(*self.engine.finish(), time.monotonic())

    def not_counted(self) -> Counter[str]:
        """The records that are in none of the figures, by cause."""
        view = self.monitor.view()
        causes = Counter(view.rejects)
        for name in "repeated_labels", "resent_events", "unsampled_labels":
            causes[name] = view.counts.get(name, 0)
        causes["expired"] = 0 if self._expiry_teaches else view.counts.get("expired", 0)
        causes["unlabelled"] = view.counts.get("scores", 0) - view.counts.get("labels", 0)
        causes["unlabelled"] -= causes["expired"] + causes["unsampled_labels"]
        causes["expired"] -= causes["late_label"]  # the same cases, told better by their labels
        return +causes

    def _note(self, commit: Commit, results: Results, started: float) -> None:
        seconds = time.monotonic() - started
        self.monitor.record(
            results.counts(), results.causes, results.probabilities, results.answers, (), seconds
        )
        if results.causes.keys() - self.first_rejects.keys():
            for _, _, encoded in commit.rejects:
                reject = msgspec.json.decode(encoded, type=Reject)
                self.first_rejects.setdefault(reject.cause, reject)
