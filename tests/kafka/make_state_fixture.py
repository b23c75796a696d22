"""Write tests/fixtures/kafka-state-v1 from a real run: `python -m tests.kafka.make_state_fixture`.

A released fixture is never made again. A new format gets a new folder.
"""

import base64
import contextlib
import json
import os
import tempfile
from pathlib import Path

from tests.broker.cluster import Cluster
from tests.broker.server import Broker
from tests.faults.group import DRIVERS, Group

FOLDER = Path(__file__).parents[1] / "fixtures" / "kafka-state-v1"
TOPICS = {"model": 1, "lessons": 1, "cases": 2}  # with their partitions
CENTURY = {"window": "36500d"}


def event(number):
    return {"id": number, "amount": number * 7 % 50, "country": "NO" if number % 4 else "XX"}


def label(number):
    return {"id": number, "label": number % 4 == 0}


def send(group, records):
    for partition in range(2):
        ours = [record for record in records if record["id"] % 2 == partition]
        group.cluster.produce(group.events, ours, partition=partition)


def main():
    bootstrap = os.environ.get("KAFKA_BOOTSTRAP")
    with (
        contextlib.nullcontext(Cluster(bootstrap)) if bootstrap else Broker() as broker,
        tempfile.TemporaryDirectory() as folder,
        Group(broker, folder, DRIVERS[0], 2, labels=CENTURY) as group,
    ):
        # 20 events with their labels, 20 that open cases, labels for 10 of those, and one early label.
        for records in (
            [event(number) | label(number) for number in range(20)],
            [event(number) for number in range(20, 40)],
            [label(number) for number in (*range(20, 30), 40)],
        ):
            send(group, records)
            worker = group.start()
            group.catch_up()
            worker.stop()
        FOLDER.mkdir(exist_ok=True, parents=True)
        for name in TOPICS:
            with (FOLDER / f"{name}.jsonl").open("w") as file:
                for message in broker.read(f"{group.name}-{name}"):
                    place = {"partition": message.partition(), "offset": message.offset()}
                    content = {
                        "key": message.key().decode(),
                        "value": base64.b64encode(message.value()).decode(),
                    }
                    print(json.dumps(place | content), file=file)


if __name__ == "__main__":
    main()
