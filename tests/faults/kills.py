"""The long run of the fault suite: several groups side by side, until workers have been killed 200 times."""

import argparse
import contextlib
import faulthandler
import functools
import itertools
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter

from tests.broker.server import Broker
from tests.faults.group import DRIVERS
from tests.faults.trial import KILL_POINTS, Trial, at_once

SHAPES = {
    "one worker": {},
    "one worker, cases expire": {"expiry": True},
    "three workers, two topics": {"partitions": 6, "labels_topic": True},
}
KILLS_PER_BROKER_KILL = 100


def kills(faults):
    return sum(count for fault, count in faults.items() if fault.startswith("kill -9"))


def faults_in_turn(trial):
    """Every kind of fault, in a new order each round."""
    faults = [functools.partial(trial.kill_at, point) for point in KILL_POINTS]
    faults += [trial.kill_at_random] * 4 + [trial.kill_in_restore] * 2 + [trial.kill_at_snapshot, trial.leave]
    points = ["before:begin", "before:send_offsets", "before:publish", "before:flush", "before:commit"]
    faults.append(lambda: trial.freeze_at(trial.random.choice(points)))
    if trial.partitions > 1:
        faults.remove(trial.kill_at_snapshot)  # only one of the workers snapshots often
        faults.append(trial.rebalance_in_restore)
    while True:
        yield from trial.random.sample(faults, len(faults))


def torment(trials, plans, wanted):
    """Follow each trial's plan, all side by side, until so many workers have been killed in all."""
    failed = threading.Event()

    def follow(trial):
        try:
            while not failed.is_set() and sum(kills(each.faults) for each in trials) < wanted:
                next(plans[trial])()
        except BaseException:
            failed.set()
            raise

    at_once(follow, trials)


def kill_broker(broker, trials):
    """Under running workers only: one that starts while the broker is away exits, as it should."""
    joined = at_once(Trial.join, trials)
    broker.restart()
    at_once(Trial.advance, trials)
    at_once(lambda workers: workers[0].stop(), joined)


def run(broker, folder, wanted, seed):
    """Returns the faults by kind, and whether every group came through."""
    cases, faults = list(itertools.product(SHAPES, DRIVERS)), Counter()
    with contextlib.ExitStack() as stack:
        trials = [
            stack.enter_context(Trial(broker, folder, driver, seed=seed + number, rate=200, **SHAPES[shape]))
            for number, (shape, driver) in enumerate(cases)
        ]
        plans = {trial: faults_in_turn(trial) for trial in trials}
        at_once(lambda trial: trial.join(3 if trial.partitions > 1 else 1)[0].stop(), trials)
        for done in range(KILLS_PER_BROKER_KILL, wanted, KILLS_PER_BROKER_KILL):
            torment(trials, plans, done)
            print(f"{done} kills so far; killing the broker", flush=True)
            kill_broker(broker, trials)
            faults["broker killed"] += 1
        torment(trials, plans, wanted)
        found = at_once(Trial.problems, trials)
    for (shape, driver), trial, problems in zip(cases, trials, found, strict=True):
        records = sum(1 for topic in trial.inputs for _ in broker.messages(topic))
        verdict = problems or "nothing lost or doubled"
        print(f"{driver}, {shape}: {records:,} records, {kills(trial.faults)} kills: {verdict}")
    return sum((trial.faults for trial in trials), faults), not any(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog='example: make faults ARGS="--seed 7"')
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the records and the order of faults")
    arguments = parser.parse_args()

    faulthandler.enable()  # a crash in a client library would otherwise end the run in silence
    started, folder = time.monotonic(), tempfile.mkdtemp(prefix="deciban-faults-")
    print(f"The logs are in {folder}, and stay there if the run fails.", flush=True)
    with Broker() as broker:
        try:
            faults, passed = run(broker, folder, arguments.kills, arguments.seed)
        finally:
            shutil.copy(broker.log_file, folder)
    for fault, count in sorted(faults.items()):
        print(f"{count:5}  {fault}")
    print(f"{'Passed' if passed else 'FAILED'}: {kills(faults)} kills in {time.monotonic() - started:.0f} s")
    if not passed:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
