"""How fast `POST /v1/events` answers, against a bare aiohttp handler that makes the same body durable.

    python -m benchmarks.checkout

For a folder the handler does as the daemon does: it appends the body to a file, flushes that to the disk, and
then commits it to SQLite. For Kafka it commits a transaction with the same client and settings. Requests that
wait share a commit.

With an idle stream, one client sends its next request as soon as it has an answer. With a busy one, requests
are due at a fixed rate and timed from then, and the daemon works through a backlog during both sides' turns.
The payments are simulated. Every figure is the median of several rounds.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import os
import selectors
import socket
import sqlite3
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from aiohttp import web

from benchmarks.http_load import is_whole, medians, request, stream_rate_during
from deciban.demo.payments import simulate
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.settings import KafkaSettings
from tests.broker.cluster import unique
from tests.broker.server import long_run_cluster
from tests.faults.group import DRIVERS
from tests.web.harness import Daemon

RATE = 200
PARTITIONS = 4
BACKLOG_A_SECOND = 15_000  # more than a worker takes
FIELDS = {"entities": ["card", "device", "merchant"], "value": "amount"}
DECISIONS = {"review": {"share": "1%"}, "hold": {"expected_value": 25}}
PAYMENTS = simulate(days=20)
NUMBERS = itertools.count()
HEADING = """\
                          idle stream, ms     busy stream, 200 a second, ms  its records a second
                     median   bare  ratio      median     p99   bare  ratio  with posts   without"""


def payments(count, labelled=False):
    """Each has a new id, and its arrival for a time."""
    for number in itertools.islice(NUMBERS, count):
        payment = PAYMENTS[number % len(PAYMENTS)]
        yield payment.event(number) | {"time": None, "label": bool(payment.fraud) if labelled else None}


def into_a_folder(folder):
    database = sqlite3.connect(Path(folder, "bare.db"), check_same_thread=False)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE posts (body)")

    output = os.open(Path(folder, "bare.jsonl"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def store(bodies):
        os.write(output, b"\n".join([*bodies, b""]))
        os.fsync(output)
        with database:
            database.executemany("INSERT INTO posts VALUES (?)", [(body,) for body in bodies])

    return store


def into_kafka(servers, driver, topic):
    settings = KafkaSettings(bootstrap_servers=servers, driver=driver)
    writer = load_driver(settings).writer(settings, unique("bare"))

    def store(bodies):
        writer.begin()
        writer.publish(topic, PARTITIONS, [(0, json.loads(it)["id"].encode(), it, None) for it in bodies])
        writer.flush()
        writer.commit()

    return store


def serve_bare(listener, make_store, *arguments):
    store, waiting, lock = make_store(*arguments), [], asyncio.Lock()

    async def post(request):
        waiting.append(body := await request.read())
        async with lock:
            if body in waiting:
                bodies, waiting[:] = waiting[:], []
                await asyncio.to_thread(store, bodies)
        return web.json_response({"stored": True})

    application = web.Application()
    application.router.add_post("/v1/events", post)
    web.run_app(application, sock=listener, access_log=None, print=None)


@contextmanager
def bare(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=serve_bare, args=[listener, *arguments])
        process.start()
        try:
            yield listener.getsockname()
        finally:
            process.kill()


def ask(address, seconds, rate=None):
    """The median and the 99th percentile, in milliseconds."""
    waits, asked, idle = [], {}, []
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        due = started = time.perf_counter()
        while asked or due < started + seconds:
            if due <= time.perf_counter() and due < started + seconds and (rate or not asked):
                if not idle:
                    idle.append(stack.enter_context(socket.create_connection(address)))
                    selector.register(idle[0], selectors.EVENT_READ)
                message, connection = request("/v1/events", *payments(1)), idle.pop()
                asked[connection] = due if rate else time.perf_counter(), bytearray()
                connection.sendall(message)
                due = due + 1 / rate if rate else time.perf_counter()
            is_paced = rate and due < started + seconds
            for key, _ in selector.select(max(due - time.perf_counter(), 0) if is_paced else None):
                since, answer = asked[key.fileobj]
                answer += key.fileobj.recv(1 << 16)
                if is_whole(answer):
                    assert answer.startswith(b"HTTP/1.1 200"), answer
                    waits.append(time.perf_counter() - since)
                    del asked[key.fileobj]
                    idle.append(key.fileobj)
    percentiles = statistics.quantiles(waits, n=100, method="inclusive")
    return 1e3 * percentiles[49], 1e3 * percentiles[98]


def compare(name, daemon, peer, keep_busy, args):
    daemon.await_readiness()
    for _ in range(5):
        assert daemon.post(list(payments(1000, labelled=True))).status == 200
    for address in daemon.address, peer:  # the broker's JIT, too, needs a while
        ask(address, args.seconds)
    rows = []
    for _ in range(args.rounds):
        (ours, _), (its, _) = ask(daemon.address, args.seconds), ask(peer, args.seconds)
        rows.append((ours, its, ours / its))
    print("{:<17}{:>10.2f}{:>7.2f}{:>7.2f}".format(name, *medians(rows)), end="", flush=True)
    keep_busy()
    rows = []
    for _ in range(args.rounds):
        rate, (median, ours) = stream_rate_during(daemon, ask, daemon.address, args.seconds, RATE)
        alone, (_, its) = stream_rate_during(daemon, ask, peer, args.seconds, RATE)
        assert daemon.metrics().get("deciban_lag_records", 1), "the backlog ran out"
        rows.append((median, ours, its, ours / its, rate - RATE, alone))
    print("{:>12.1f}{:>8.1f}{:>7.1f}{:>7.2f}{:>12,.0f}{:>10,.0f}".format(*medians(rows)))


def keep_feeding(daemon):
    """From a process of its own, so as not to hold up the clients."""
    with suppress(BrokenPipeError):
        while True:
            lines = [json.dumps(it | {"id": f"piped-{it['id']}"}) + "\n" for it in payments(200)]
            os.write(daemon.process.stdin.fileno(), "".join(lines).encode())


def on_a_folder(folder, args):
    sections = {"input": {"file": "-", "http": True}, "state": {"dir": f"{folder}/state"}, "fields": FIELDS}
    output = {"file": f"{folder}/scores.jsonl", "decisions": DECISIONS}
    with Daemon(Path(folder), **sections, output=output) as daemon, bare(into_a_folder, folder) as peer:
        feeder = multiprocessing.get_context("fork").Process(target=keep_feeding, args=[daemon], daemon=True)
        compare("a folder", daemon, peer, feeder.start, args)


def on_kafka(folder, cluster, driver, args):
    events, stored = (cluster.create_topic(partitions=PARTITIONS) for _ in range(2))
    sections = {
        "kafka": {"bootstrap_servers": cluster.bootstrap, "group": unique("checkout"), "driver": driver},
        "input": {"topic": events, "http": True},
        "output": {"topic": unique("scores"), "decisions": DECISIONS},
        "fields": FIELDS,
    }

    def add_a_backlog():
        count = int(BACKLOG_A_SECOND * args.seconds * (2 * args.rounds + 2))
        cluster.produce(events, payments(count), key=lambda event: event["id"])

    with (
        Daemon(Path(folder), **sections) as daemon,
        bare(into_kafka, cluster.bootstrap, driver, stored) as peer,
    ):
        compare(driver, daemon, peer, add_a_backlog, args)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    parser.add_argument("--only", choices=("folder", *DRIVERS))
    args = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        if args.only in (None, "folder"):
            on_a_folder(folder, args)
        if args.only != "folder":
            with long_run_cluster() as cluster:
                for driver in [args.only] if args.only else DRIVERS:
                    on_kafka(folder, cluster, driver, args)


if __name__ == "__main__":
    main()
