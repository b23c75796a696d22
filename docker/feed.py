"""Send river's Shuttle readings to an events topic, round and round, and each label a little later."""

import argparse
import collections
import contextlib
import itertools
import json
import time
import uuid

from kafka import KafkaProducer
from river import datasets


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="example: python docker/feed.py 127.0.0.1:9092"
    )
    parser.add_argument("bootstrap", help="a broker's host:port")
    parser.add_argument("--events", default="events", metavar="TOPIC")
    parser.add_argument("--labels", default="labels", metavar="TOPIC")
    parser.add_argument("--rate", type=float, default=100, help="events a second (default: %(default)s)")
    parser.add_argument("--delay", type=float, default=5, help="seconds to a label (default: %(default)s)")
    arguments = parser.parse_args()

    producer = KafkaProducer(bootstrap_servers=arguments.bootstrap)

    def send(topic: str, case_id: str, **fields: object) -> None:
        # The id is the key, so that an event and its label reach the same partition number.
        record = {"id": case_id, "time": time.time(), **fields}
        producer.send(topic, key=case_id.encode(), value=json.dumps(record).encode())

    labels_to_come: collections.deque[tuple[float, str, bool]] = collections.deque()
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(producer):
        for features, anomaly in itertools.cycle(datasets.Shuttle()):
            case_id = uuid.uuid4().hex[:16]
            send(arguments.events, case_id, features=features)
            labels_to_come.append((time.monotonic() + arguments.delay, case_id, bool(anomaly)))
            while labels_to_come and labels_to_come[0][0] <= time.monotonic():
                _, labelled_id, label = labels_to_come.popleft()
                send(arguments.labels, labelled_id, label=label)
            time.sleep(1 / arguments.rate)


if __name__ == "__main__":
    main()
