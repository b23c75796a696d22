"""Faults that overlap, on three brokers, under groups of three workers that mix both drivers.

Each worker is struck again as soon as it has committed since its last fault, while the brokers have theirs.
Workers lose their disks and get old ones back, and the events and the labels overtake each other.
"""

import argparse
import contextlib
import faulthandler
import itertools
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter

from tests.broker.proxy import REQUESTS, Mishap
from tests.broker.replicated import BROKERS, Brokers
from tests.faults.fleet import SESSION_TIMEOUT, SHAPES, WORKERS, Fleet
from tests.faults.group import DRIVERS
from tests.faults.launcher import COMMIT_STEPS
from tests.faults.trial import at_once
from tests.registry.server import Gate, running_registry

STRIKE_SECONDS = 20  # for the step or request that a fault waits for. If none comes, it does not count


class WorkerFaults:
    """One place in a group. Each fault returns its name, or None if it found nothing to strike."""

    def __init__(self, fleet, number, seed):
        self._fleet, self._random = fleet, random.Random(seed)
        self._drivers = itertools.islice(itertools.cycle(DRIVERS), number, None)
        self._disk, self._old_disk = (fleet.folder / f"{name}-{number}" for name in ("disk", "old-disk"))
        self._start()
        self.plan = [self.kill_in_commit, self.kill_at_random, self.roll, *[self.freeze] * 3]
        self.plan += [*[self.cut] * 5, *[self.delay] * 2, self.drop, self.isolate]
        self.plan += [self.lose_disk, self.revert_disk]

    @property
    def subject(self):
        return self._worker.driver

    def recover(self):
        while not self._fleet.commits(self._worker):
            self._start()

    def kill_in_commit(self):
        step = self._random.choice(COMMIT_STEPS)
        if not self._fleet.strike(self._worker, f"kill:after:{step}:1", STRIKE_SECONDS):
            self._worker.kill()
            step = None
        self._start()
        return "worker killed within a commit" if step else "worker killed at a random moment"

    def kill_at_random(self):
        time.sleep(self._random.random())
        self._worker.kill()
        self._start()
        return "worker killed at a random moment"

    def roll(self):
        self._worker.stop()
        self._start()
        return "worker rolled"

    def lose_disk(self):
        self._worker.kill()
        shutil.rmtree(self._disk)
        self._start()
        return "worker's disk lost"

    def revert_disk(self):
        """To what an earlier kill left, which the group has since gone on from."""
        if not self._old_disk.exists():
            self._worker.kill()
            shutil.copytree(self._disk, self._old_disk)
            self._start()
            self.recover()
        self._worker.kill()
        newer = self._disk.rename(self._disk.with_suffix(".newer"))
        self._old_disk.rename(self._disk)
        newer.rename(self._old_disk)
        self._start()
        return "worker's disk stale"

    def freeze(self):
        step = self._random.choice(COMMIT_STEPS)
        long = self._random.random() < 0.4
        if not self._fleet.strike(self._worker, f"freeze:before:{step}:1", STRIKE_SECONDS):
            self._worker.freeze()
        time.sleep(SESSION_TIMEOUT * (self._random.uniform(1.2, 2) if long else self._random.random()))
        self._worker.wake()
        return "worker frozen past its session" if long else "worker frozen briefly"

    def cut(self):
        mishap = Mishap("cut", self._random.choice(list(REQUESTS)), delivered=self._random.random() < 0.5)
        return self._befall(
            mishap, f"connection cut before {'an answer' if mishap.delivered else 'a request'}"
        )

    def drop(self):
        mishap = Mishap("drop", self._random.choice(list(REQUESTS)), delivered=self._random.random() < 0.5)
        return self._befall(mishap, "connection silently dropped")

    def isolate(self):
        mishap = Mishap(self._random.choice(["cut", "drop"]), seconds=self._random.uniform(1, 6))
        return self._befall(
            mishap, f"all connections {'cut' if mishap.action == 'cut' else 'silently dropped'}"
        )

    def delay(self):
        mishap = Mishap("delay", seconds=2, delay=self._random.uniform(0.2, 3))
        return self._befall(mishap, "connections delayed")

    def _befall(self, mishap, name):
        mishaps, client = self._fleet.cluster.proxy.mishaps, self._worker.client_id
        mishaps[client] = mishap
        with contextlib.suppress(TimeoutError):
            self._fleet.wait(lambda: mishap.struck_at, name, STRIKE_SECONDS)
            time.sleep(mishap.seconds)
        del mishaps[client]
        return mishap.struck_at and name

    def _start(self):
        self._worker = self._fleet.start_on(next(self._drivers), self._disk)


class ClusterFaults:
    """One broker at a time, which three replicas must survive."""

    subject = "cluster"

    def __init__(self, brokers, gate, fleets, seed):
        self._brokers, self._gate, self._fleets, self._random = brokers, gate, fleets, random.Random(seed)
        self._roles = itertools.cycle(["transaction coordinator", "group coordinator", "broker"])
        self.plan = [self.kill, self.pause, self.roll, self.stop_registry]

    def recover(self):
        self._brokers.await_health()
        for fleet in self._fleets:
            fleet.advance()

    def kill(self):
        role, node = self._victim()
        self._brokers.kill(node)
        self._brokers.start(node)
        time.sleep(10)  # until the controller has noticed
        return f"{role} killed"

    def pause(self):
        role, node = self._victim()
        self._brokers.freeze(node)
        time.sleep(self._random.uniform(2, 15))
        self._brokers.wake(node)
        return f"{role} paused"

    def roll(self):
        role, node = self._victim()
        self._brokers.stop(node)
        self._brokers.start(node)
        return f"{role} rolled"

    def stop_registry(self):
        self._gate.fault = self._random.choice([503, "drop"])
        time.sleep(5)
        self._gate.fault = None
        return "registry down"

    def _victim(self):
        role, group = next(self._roles), self._random.choice(self._fleets).name
        if role == "broker":
            node = self._random.choice(BROKERS)
        elif role == "group coordinator":
            node = self._brokers.coordinator("group", group)
        else:
            node = self._brokers.coordinator("transaction", f"{group}-0")
        return (role, node) if node in BROKERS else self._victim()


def torment(sources, seed, enough, report):
    """Strike from all sources side by side, each through its plan in a new order every round."""
    faults, failed, lock = Counter(), threading.Event(), threading.Lock()

    def follow(number):
        source, rng = sources[number], random.Random(seed + number)
        try:
            source.recover()
            while True:
                for fault in rng.sample(source.plan, len(source.plan)):
                    with lock:
                        if failed.is_set() or enough(faults):
                            return
                    subject, name = source.subject, fault()
                    source.recover()
                    if name:
                        with lock:
                            faults[name, subject] += 1
                            report(f"{faults.total()}: {name} ({subject})")
        except BaseException as error:
            failed.set()
            report(f"failed: {error}")
            raise

    at_once(follow, range(len(sources)))
    return faults


def run(brokers, registry, folder, seed, enough, report=lambda _: None):
    """The faults by (name, subject), and for each shape of group its count of records and its problems."""
    with contextlib.ExitStack() as stack:
        gate = stack.enter_context(Gate(registry))
        fleets = [stack.enter_context(Fleet(brokers, gate, folder, shape, seed)) for shape in SHAPES]
        places = enumerate(fleet for fleet in fleets for _ in range(WORKERS))
        sources = [WorkerFaults(fleet, number, f"{seed}-{number}") for number, fleet in places]
        faults = torment([*sources, ClusterFaults(brokers, gate, fleets, seed)], seed, enough, report)
        found = at_once(Fleet.problems, fleets)
    answered = sum(len(it) for each in fleets if each.shop for it in each.shop.answers.values())
    report(f"{answered:,} posts were answered")
    return faults, {
        each.shape: (len(each.payments.records), it) for each, it in zip(fleets, found, strict=True)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog='example: make faults ARGS="--seed 7"')
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="strike for no longer")
    parser.add_argument("--seed", type=int, default=0, help="of the records and the order of faults")
    arguments = parser.parse_args()

    def minutes():
        return (time.monotonic() - started) / 60

    def enough(faults):
        return faults.total() >= arguments.faults or minutes() > arguments.minutes

    def report(line):
        print(f"{time.strftime('%T')} {line}", flush=True)

    faulthandler.enable()  # a crash in a client library would otherwise end the run in silence
    started, folder = time.monotonic(), tempfile.mkdtemp(prefix="deciban-faults-")
    print(f"The logs are in {folder}, and stay there if the run fails.", flush=True)
    with running_registry() as registry, Brokers() as brokers:
        try:
            faults, groups = run(brokers, registry, folder, arguments.seed, enough, report)
        finally:
            for log in brokers.folder.glob("*.log"):
                shutil.copy(log, folder)
    for (name, subject), count in sorted(faults.items()):
        print(f"{count:5}  {name} ({subject})")
    for shape, (records, problems) in groups.items():
        print(f"{shape}: {records:,} records: {problems or 'nothing lost, doubled or learned twice'}")
    passed = not any(problems for _, problems in groups.values())
    print(f"{'Passed' if passed else 'FAILED'}: {faults.total():,} faults in {minutes():.0f} minutes")
    if not passed:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
