"""An engine fed by hand, and simulated streams."""

import heapq
import json
import random

from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban_connectors.contract import Batch, Record


class Daemon:
    """Keeps all that an engine publishes and stores. Keyword arguments are sections of the config,
    with the window in seconds."""

    def __init__(self, shards=1, stored=False, **sections):
        state = {"dir": "unused"} if stored else {}
        sections = {"input": {"file": "-"}, "state": state | sections.pop("state", {}), **sections}
        if "window" in sections.get("labels", {}):
            sections["labels"] = sections["labels"] | {"window": f"{sections['labels']['window']}s"}
        self.config = load_config(None, sections)
        self.shards = shards
        self.engine = self._empty_engine()
        self.engine.load_model(None)
        self.raw_scores, self.raw_rejects, self.probabilities, self.answers = [], [], [], []
        self.counts = {}
        self.offset = 0
        self.snapshot()

    def send(self, *values, now=None, caught_up=(), **place):
        """Process one batch, and return the records that it published."""
        records = []
        for value in values:
            self.offset += 1
            if not isinstance(value, Record):
                encoded = json.dumps(value).encode() if isinstance(value, dict) else value
                value = Record(encoded, self.offset, **place)
            records.append(value)
        return self._keep(*self.engine.process(Batch(records, caught_up), now))

    def finish(self):
        return self._keep(*self.engine.finish())

    def pass_time(self, time):
        """Enough events without an id to move the clock."""
        published = self.send(*[{"time": time, "tick": 1}] * 3)
        return [record for record in published if record["id"] is not None]

    def snapshot(self):
        self.model, self.lessons = self.engine.dump_model(), []
        self.cases = [(shard, part) for shard in range(self.shards) for part in self.engine.dump_cases(shard)]

    def restart(self):
        self.engine = self._empty_engine()
        self.engine.load_model(self.model)
        for entry in self.lessons:
            self.engine.learn(entry)
        for shard, entry in self.cases:
            self.engine.load_cases(shard, entry)

    @property
    def scores(self):
        return [json.loads(value) for _, _, value in self.raw_scores]

    @property
    def rejects(self):
        return [json.loads(value) for _, _, value in self.raw_rejects]

    @property
    def causes(self):
        return [reject["cause"] for reject in self.rejects]

    @property
    def learned(self):
        return self.engine.learner.labels

    def _empty_engine(self):
        engine = Engine(self.config, lambda from_labels: "labels" if from_labels else "events")
        engine.reset(range(self.shards), self.shards)
        return engine

    def _keep(self, commit, results):
        self.last_commit = commit
        self.raw_scores += commit.scores
        self.raw_rejects += commit.rejects
        self.lessons += commit.lessons
        self.cases += commit.case_changes
        self.probabilities += results.probabilities
        self.answers += results.answers
        for name, count in results.counts().items():
            self.counts[name] = self.counts.get(name, 0) + count
        return [json.loads(value) for _, _, value in commit.scores]


CLICK_RATES = {"poor": 0.01, "plain": 0.04, "good": 0.10}  # 5% over all


def clicks(gaps, window, noes=False, seed=1):
    """Impressions `gaps` apart, in time order with their clicks. With `noes`, the others get a late no."""
    rng = random.Random(seed)
    time, labels = 0.0, []
    for number, gap in enumerate(gaps):
        time += gap
        while labels and labels[0][0] <= time:
            due, case_id, label = heapq.heappop(labels)
            yield {"id": case_id, "time": due, "label": label}
        slot = rng.choice(list(CLICK_RATES))
        yield {"id": number, "time": time, "slot": slot, "browser": rng.choice("abcd")}
        if rng.random() < CLICK_RATES[slot]:
            heapq.heappush(labels, (time + min(rng.expovariate(20 / window), window / 2), number, True))
        elif noes:
            heapq.heappush(labels, (time + window * rng.uniform(0.8, 0.9), number, False))


def untidy_stream(seed, count=3000):
    """Revisions; early, late, repeated and stray labels; jitter, gaps, busy spells and wild times."""
    rng = random.Random(seed)
    time = 0.0
    for number in range(count):
        time += rng.choice([0, 0, 1, 3]) * (0.1 if 500 < number < 1000 else 1) + 300 * (rng.random() < 0.002)
        record = {"id": number // 2 + rng.randint(-25, 5)}
        if number > 10 and rng.random() < 0.95:
            wild = rng.random() < 0.02 or 1500 < number < 1520
            record["time"] = 4e9 if wild else time + rng.randint(-9, 9)
        if rng.random() < 0.4:
            record["label"] = rng.choice([True, False, False, False, "pending"])
        if "label" not in record or rng.random() < 0.2:
            record[rng.choice("abc")] = rng.choice([rng.random(), "x", True, ["p", "q"]])
        yield record
