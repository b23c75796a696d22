"""A group on three brokers, with histories, rescoring, late labels, a registry and requests over HTTP."""

import contextlib
import http.client
import json
import re
import threading
from collections import Counter

import msgspec

from deciban import model_file
from tests.faults import checker, lifecycles
from tests.faults.group import DRIVERS, Group
from tests.faults.launcher import STRUCK
from tests.faults.shop import Shop, request
from tests.faults.traffic import Feeder
from tests.registry.writers import Writers

WORKERS, PARTITIONS = 3, 6
SESSION_TIMEOUT, STALL_TIMEOUT = 4, 8
PATIENCE = 360  # seconds for a worker to commit again, while the others go on being struck
SKEW_SECONDS = 8
SHAPES = {
    "held lessons, two topics, posts": {},
    "corrections, silence is no": {"corrections": True, "on_expiry": "negative"},
}


class Fleet(Group):
    """A context manager, within which the traffic flows."""

    def __init__(self, brokers, gate, folder, shape, seed):
        self.shape, corrections = shape, "corrections" in SHAPES[shape]
        super().__init__(brokers, folder, DRIVERS[0], PARTITIONS, labels_topic=not corrections)
        self.configure(**lifecycles.CONFIG)
        timeouts = {"session_timeout": f"{SESSION_TIMEOUT}s", "stall_timeout": f"{STALL_TIMEOUT}s"}
        self.configure(
            kafka=timeouts,
            input={"schema_registry": {"url": gate.url}, "http": not corrections},
            labels=SHAPES[shape],
            http={"port": 0},
        )
        write_avro = Writers(gate.registry).avro(lifecycles.AVRO)
        unset = {"due", "weight", "piece", "label", "features"}
        encoders = [msgspec.json.encode, lambda record: write_avro(dict.fromkeys(unset) | record)]
        self.payments = lifecycles.Payments(seed, encoders, corrections=corrections)
        self._feeder = Feeder(
            brokers,
            iter(self.payments),
            self.events,
            self.labels,
            20,
            0.7,
            backlog=3000,
            skew=SKEW_SECONDS if self.labels else 0,
        )
        self._starting, self._ending = threading.Lock(), threading.Event()
        self._caller = threading.Thread(target=self._call_workers, daemon=True)
        self._statuses, self._most_held, self._addresses = Counter(), 0.0, {}
        self.shop = (
            None
            if corrections
            else Shop(self, self._serving, lambda: self.payments.records[-1]["time"], seed)
        )

    def __enter__(self):
        self._feeder.start()
        self._caller.start()
        if self.shop:
            self.shop.start()
        return self

    def __exit__(self, *error):
        self._ending.set()
        if self.shop:
            self.shop.stop()
        super().__exit__(*error)
        self._feeder.stop()

    def start_on(self, driver, disk):
        """A worker behind the proxy, which knows it by its client id."""
        with self._starting:
            client_id = f"{self.name}-{len(self.workers)}"
            options = {"client_id" if driver == "kafka-python" else "client.id": client_id}
            kafka = {"bootstrap_servers": self.cluster.proxied, "driver": driver, "options": options}
            config_file = self.folder / f"{len(self.workers)}.yaml"
            own = {"kafka": self.config["kafka"] | kafka, "state": {"dir": str(disk)}}
            config_file.write_text(json.dumps(self.config | own))
            worker = self.start("none", config_file)
            worker.driver, worker.client_id = driver, client_id
        return worker

    def strike(self, worker, fault, seconds):
        """Plant a fault in a running worker, and say whether it struck in time."""
        before = worker.log.count(STRUCK)
        worker.plant(fault)
        with contextlib.suppress(TimeoutError):
            self.wait(lambda: worker.log.count(STRUCK) > before, f"the fault {fault}", seconds, 0.2)
        if worker.log.count(STRUCK) == before and worker.alive:
            worker.plant("none")
            return False
        return True

    def commits(self, worker):
        """Wait for a transaction that begins from now on. False: the worker refused to start."""
        before = worker.log.count(STRUCK)
        # Posts make commits of their own, before the input's first fetch is in.
        worker.plant(f"report:after:commit:{8 if self.shop else 2}")
        self.wait(
            lambda: worker.log.count(STRUCK) > before or not worker.alive,
            f"a commit of {worker.log_file}",
            PATIENCE,
            0.25,
        )
        return worker.alive

    def exited_rightly(self, worker):
        """One that cannot check its topics at the start says so and exits, to be started again."""
        if super().exited_rightly(worker):
            return True
        log = worker.log
        refused = re.search(r"^deciban: cannot (reach Kafka|.* at 127\.0\.0\.1:)", log, re.MULTILINE)
        return worker.process.returncode == 1 and refused and not re.search("Traceback|restor", log)

    def problems(self):
        """End the traffic, pass every deadline, and check everything."""
        if self.shop:
            self.shop.stop()
        self._feeder.stop()
        self._ending.set()
        self._caller.join()
        self.catch_up(PATIENCE)
        closing = list(self.payments.closing())
        for partition in range(PARTITIONS):
            self.cluster.produce(self.events, closing, partition=partition)
        self.catch_up(PATIENCE)
        for partition in range(PARTITIONS):
            last = self.payments.last_label(f"last-{partition}")
            self.cluster.produce(self.labels or self.events, [last], partition=partition)
        scores = self.cluster.read_json(self.scores)
        posted = self.shop.records({score["id"] for score in scores}) if self.shop else []
        cases = lifecycles.lives(self.payments.records + posted, "on_expiry" in SHAPES[self.shape])
        self._await_expiry(cases)
        found = checker.problems_with_lives(self, cases, unnamed=len(closing) * PARTITIONS)
        found["failed requests"] = [item for item in self._statuses.items() if item[0] != 200]
        found["tracebacks"] = [worker.log_file for worker in self.workers if "Traceback" in worker.log]
        tried = {"requests": self._statuses, "aborted input": self._feeder.aborted}
        tried["labels under other keys"] = self.payments.label_keys
        if self.shop:
            found |= self.shop.problems(self.cluster.read_json(self.scores))
            tried["retried posts"] = any(len(answers) > 1 for answers in self.shop.answers.values())
        if self.labels:
            delayed = self._feeder.delayed
            tried |= {
                "held lessons": self._most_held,
                "late events": delayed[False],
                "late labels": delayed[True],
            }
        found["never tried"] += [name for name, happened in tried.items() if not happened]
        return {kind: (len(examples), examples[:3]) for kind, examples in found.items() if examples}

    def _await_expiry(self, cases):
        """If some never end or are never learned, the checker says which."""
        endings, labels = sum(len(life.endings) for life in cases.values()), lifecycles.lessons(cases)[0]

        def is_over():
            kinds = [score["kind"] for score in self.cluster.read_json(self.scores)]
            ended = sum(kind not in ("score", "revision") for kind in kinds)
            return ended >= endings and model_file.read(self.export()).learner.labels >= labels

        with contextlib.suppress(TimeoutError):
            self.wait(is_over, "expiry", interval=2)
        self.catch_up(PATIENCE)

    def _serving(self):
        return [self._addresses[worker] for worker in self.running() if worker in self._addresses]

    def _call_workers(self):
        """A worker that has answered once must never refuse. One that is frozen or gone cannot answer."""
        addresses, answered = self._addresses, set()
        while not self._ending.wait(1):
            for worker in self.running():
                if worker not in addresses and (found := re.search(r"serving http://(\S+)/", worker.log)):
                    addresses[worker] = found[1]
                with contextlib.suppress(KeyError, OSError, http.client.HTTPException):
                    status, _ = request(addresses[worker], "/v1/score", '{"features": {"card": "k1"}}')
                    if status == 200 or worker in answered:
                        answered.add(worker)
                        self._statuses[status] += 1
                    if self.labels and not self._most_held:
                        held = re.search(r"(?m)^deciban_held_lessons\S* (\S+)", request(addresses[worker])[1])
                        self._most_held = float(held[1]) if held else 0.0
