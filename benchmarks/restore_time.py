"""Seconds from a kill -9 and an immediate restart to the next committed score, with the default timeouts."""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.kafka_runs import report
from deciban import AgreementClassifier
from tests.broker.server import long_run_cluster
from tests.faults.checker import probe
from tests.faults.group import DRIVERS, Group
from tests.faults.traffic import Feeder, traffic

MODEL_BYTES_A_CASE = 100
MODEL_SETTINGS = {"max_values": 20_000_000}
LESSONS_A_CASE = 0.3  # labels learned since the model's snapshot, which a restore learns again


def small_state(broker, scratch, driver):
    """Under steady traffic, so that most kills leave a transaction open."""
    seconds = []
    with Group(broker, scratch, driver) as group:
        feeder = Feeder(broker, traffic(seed=0), group.events, None, rate=1000)
        feeder.start()
        worker = group.start_together(1)[0]
        for _ in range(3):
            time.sleep(3)
            worker, taken = restart(group, worker)
            seconds.append(taken)
        feeder.stop()
    times = ", ".join(f"{taken:.1f}" for taken in seconds)
    return report(f"{driver}, small state: scores flow again after {times} s", max(seconds) <= 20)


def large_state(broker, scratch, driver, model_file, cases):
    """First with the killed worker's disk, and then without."""
    rng, folder, lessons = random.Random(0), Path(scratch) / f"state-{driver}", round(LESSONS_A_CASE * cases)
    state = {"initial_model": str(model_file), "dir": str(folder)}
    with Group(broker, scratch, driver, state=state, model=MODEL_SETTINGS) as group:
        broker.produce(group.events, ({"id": n, "features": flight(rng)} for n in range(cases)))
        labelled = ({"features": flight(rng), "label": rng.random() < 0.2} for _ in range(lessons))
        broker.produce(group.events, labelled)
        worker = group.start()
        group.catch_up(timeout=1800)
        before = probe(group, {"carrier": "C1"})
        worker, with_disk = restart(group, worker)
        worker, seconds = restart(group, worker, losing=folder)
        memory = psutil.Process(worker.process.pid).memory_info().rss
        print(worker.log, end="")

        assert probe(group, {"carrier": "C1"}) == before, "the restored model differs"
        starts = broker.end_offsets(group.scores)
        broker.produce(group.events, [{"id": n, "label": True} for n in (0, cases - 1)])
        group.catch_up()
        kinds = [json.loads(each.value())["kind"] for each in broker.messages(group.scores, starts=starts)]
        assert kinds == ["outcome", "outcome"], "open cases were lost"
    line = f"{driver}, a {model_file.stat().st_size / 1e6:.0f} MB model, {cases:,} open cases"
    line += f" and {lessons:,} lessons: {with_disk:.1f} s with its disk, {seconds:.1f} s without"
    line += f", {memory / 1e9:.1f} GB resident"
    return report(line, seconds <= 60)


def restart(group, worker, losing=None):
    """The new worker, and how long it took to commit the score of an event that was sent after the kill."""
    worker.kill()
    if losing:
        shutil.rmtree(losing)
    killed = time.monotonic()
    worker = group.start()
    group.cluster.produce(group.events, [{"features": {"colour": "red"}}])
    group.catch_up(timeout=600)
    return worker, time.monotonic() - killed


def flight(rng):
    sizes = {"carrier": 16, "origin": 3, "dest": 100, "flight": 4000, "tailnum": 4000}
    categories = {name: f"{name[0].upper()}{rng.randrange(size)}" for name, size in sizes.items()}
    return categories | {"hour": rng.randrange(24), "distance": rng.randrange(5000), "wind": rng.random()}


def make_large_model(path, least_bytes):
    model, rng, size = AgreementClassifier(**MODEL_SETTINGS), random.Random(0), 0
    while size < least_bytes:
        for _ in range(20_000):
            tokens = [f"{rng.getrandbits(48):012x}" for _ in range(20)]
            model.learn_one(flight(rng) | {"tokens": tokens}, rng.random() < 0.2)
        model.save(path)
        size = path.stat().st_size


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="example: python -m benchmarks.restore_time large"
    )
    parser.add_argument("state", choices=["small", "large"])
    parser.add_argument("--driver", choices=DRIVERS, help="default: one after the other")
    parser.add_argument("--cases", type=int, default=1_000_000, help="of the large state; its model follows")
    arguments = parser.parse_args()

    drivers = [arguments.driver] if arguments.driver else DRIVERS
    with long_run_cluster() as broker, tempfile.TemporaryDirectory() as scratch:
        if arguments.state == "small":
            results = [small_state(broker, scratch, driver) for driver in drivers]
        else:
            make_large_model(
                model_file := Path(scratch) / "large.model", MODEL_BYTES_A_CASE * arguments.cases
            )
            results = [
                large_state(broker, scratch, driver, model_file, arguments.cases) for driver in drivers
            ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
