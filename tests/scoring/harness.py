"""An engine fed by hand, and simulated streams."""

import heapq
import json
import random

from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban.scoring.concealment import conceal
from deciban.scoring.state.watermark import QUORUM
from deciban_connectors.contract import Batch, Record
from deciban_connectors.disk import scratch
from deciban_connectors.disk.table import Extent


class Daemon:
    """Keeps all that an engine publishes and stores. Keyword arguments are sections of the config,
    with the window in seconds."""

    def __init__(self, partitions=1, stored=False, owned=None, cache_bytes=None, **sections):
        state = {"dir": "unused"} if stored else {}
        sections = {"input": {"file": "-"}, "state": state | sections.pop("state", {}), **sections}
        if "window" in sections.get("labels", {}):
            sections["labels"] = sections["labels"] | {"window": f"{sections['labels']['window']}s"}
        self.config = load_config(None, sections)
        self.partitions, self.cache_bytes = partitions, cache_bytes
        self.owned = range(partitions) if owned is None else owned
        self.database = scratch.Connection(":memory:", isolation_level=None, check_same_thread=False)
        self.snapshots, self.changelogs, self.extents = {}, {}, {}
        self._attach()
        self.engine.start()
        self._assign()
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
        self.engine.decode(records)
        alone = len(self.owned) == self.partitions
        return self._keep(*self.engine.process(Batch(records, caught_up, alone), now))

    def peek(self, event):
        return self.engine.scorer.peek(json.dumps(event).encode())

    def finish(self):
        return self._keep(*self.engine.finish())

    def pass_time(self, time, **place):
        """Enough events without an id to move the watermark, however far."""
        published = self.send(*[{"time": time, "tick": 1}] * QUORUM, **place)
        return [record for record in published if record["id"] is not None]

    def model_snapshot(self):
        return list(self.engine.shared["model"].snapshot())

    def snapshot(self):
        """Start the changelogs anew. Both are kept by store, and a partition's only in formats 1 and 2."""
        self.snapshots = {name: list(store.snapshot()) for name, store in self.engine.shared.items()}
        self.changelogs = {name: [] for name in self.snapshots}
        self._commit_rows()

    def restart(self, check_fit=True):
        self._attach(check_fit)
        for name, store in self.engine.shared.items():
            store.restore(self.snapshots.get(name, []))
            for change in self.changelogs.setdefault(name, []):
                store.apply(change)
        self._assign()

    def conceal(self):
        """Write the state anew, as a daemon does that finds it stored with other private fields."""
        self.restart(check_fit=False)
        conceal(self.state, self.state.model.made_with)
        self.state.model.note_concealed()
        self.snapshot()

    def take_over(self, other):
        """Go on from what another has stored."""
        other.database.backup(self.database)
        self.snapshots, self.extents = dict(other.snapshots), dict(other.extents)
        self.changelogs = {name: list(changes) for name, changes in other.changelogs.items()}
        self.restart()

    def hear(self, other):
        """Take what another worker's last commit changed in the shared stores."""
        for name, data in other.last_commit.changes:
            self.engine.shared[name].apply(data)
            self.changelogs[name].append(data)

    @property
    def state(self):
        return self.engine.scorer.state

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
        return self.state.learner.labels

    def _attach(self, check_fit=True):
        self.engine = Engine(self.config, lambda name: name or "events", check_fit=check_fit)
        self.rows = {}
        for name, store in self.engine.shared.items():
            if store.rows is not None:
                self._attach_rows(name, store.rows)

    def _attach_rows(self, name, rows):
        if self.state.stored:
            rows.attach(self.database, name, self.extents.get(name, Extent()), "a test", "start again")
            self.rows[name] = rows

    def _assign(self):
        for partition in self.owned:
            store = self.engine.prepare(partition, self.partitions)
            self._attach_rows(f"cases_{partition}", store.rows)
            for change in self.changelogs.pop(partition, []):
                store.apply(change)
            self.engine.assign(partition, self.partitions)

    def _commit_rows(self):
        for name, rows in self.rows.items():
            if name in self.engine.shared:
                self.snapshots[name], self.changelogs[name] = list(self.engine.shared[name].snapshot()), []
            if self.cache_bytes is not None:
                rows.cache_bytes = self.cache_bytes
            rows.commit()
            self.extents[name] = rows.extent

    def _keep(self, commit, results):
        self.last_commit, self.last_results = commit, results
        self.raw_scores += [output[:3] for output in commit.outputs["scores"]]
        self.raw_rejects += [output[:3] for output in commit.outputs["rejects"]]
        for name, data in commit.changes:
            self.changelogs.setdefault(name, []).append(data)
        self.committed_bytes = sum(rows.pending_bytes for rows in self.rows.values())
        self._commit_rows()
        self.probabilities += results.probabilities
        self.answers += results.answers
        for name, count in results.counts().items():
            self.counts[name] = self.counts.get(name, 0) + count
        return [json.loads(output[2]) for output in commit.outputs["scores"]]


def unnamed(records):
    """Without `model_id`, which differs between runs that differ only in their config or their lineage."""
    return [record | {"model_id": None} for record in records]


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
            wild = rng.random() < 0.02 or 1500 < number < 1520 or 2200 < number < 2600
            record["time"] = 4e9 if wild else time + rng.randint(-9, 9)
        if rng.random() < 0.4:
            record["label"] = rng.choice([True, False, False, False, "pending"])
        if "label" not in record or rng.random() < 0.2:
            record[rng.choice("abc")] = rng.choice([rng.random(), "x", True, ["p", "q"]])
            record |= {"card": number % 17, "due": time + number % 7 * 20, "w": number % 3}
        yield record
