"""Run a broker in the foreground until Ctrl-C. Its data goes when it stops."""

import argparse
import contextlib
import signal
import sys

from tests.broker.jars import BrokerUnavailable
from tests.broker.server import Broker


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.broker",
        description=__doc__,
        epilog="example: python -m tests.broker --port 9092 --topics events labels",
    )
    parser.add_argument("--port", type=int, default=9092, help="on 127.0.0.1 (default: %(default)s)")
    parser.add_argument("--topics", nargs="*", default=[], metavar="NAME", help="topics to create")
    parser.add_argument("--partitions", type=int, default=1, help="of each topic (default: %(default)s)")
    arguments = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt), Broker(port=arguments.port, long_run=True) as broker:
            for topic in arguments.topics:
                broker.create_topic(name=topic, partitions=arguments.partitions)
            topics = f" with the topics {', '.join(arguments.topics)}" if arguments.topics else ""
            print(f"Kafka is ready on {broker.bootstrap}{topics}. Ctrl-C stops it.", flush=True)
            sys.exit(broker.process.wait())
    except (BrokerUnavailable, OSError, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
