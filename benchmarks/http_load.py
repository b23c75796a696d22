"""What busy HTTP clients cost the stream, and how fast they are answered.

    python -m benchmarks.http_load

One daemon reads a pipe that is never empty. Its rate beside each kind of client is set against its rate
with none. Each client sends its next request as soon as it has an answer.
"""

import argparse
import asyncio
import json
import os
import statistics
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import aiohttp

from tests.web.harness import Daemon, payments

EVENTS = [{"features": event["features"], "label": event["label"]} for event in payments(1000)]
ONE, THOUSAND = json.dumps(EVENTS[0]), json.dumps(EVENTS)
LOADS = {  # clients, path, body
    "1 client scoring events": (1, "v1/score", ONE),
    "32 clients scoring events": (32, "v1/score", ONE),
    "32 clients scoring lists of 1,000": (32, "v1/score", THOUSAND),
    "32 clients polling the page": (32, "page/overview", None),
}


def keep_feeding(daemon: Daemon) -> None:
    block = "".join(json.dumps(event) + "\n" for event in EVENTS).encode() * 20
    with suppress(BrokenPipeError, ValueError):  # the daemon has been stopped
        while True:
            os.write(daemon.process.stdin.fileno(), block)


async def ask(url: str, clients: int, body: str | None, seconds: float) -> list[float]:
    """The seconds that each answer took."""
    waits, end = [], time.monotonic() + seconds

    async def client(session: aiohttp.ClientSession) -> None:
        while (started := time.monotonic()) < end:
            async with session.request("POST" if body else "GET", url, data=body) as response:
                await response.read()
            waits.append(time.monotonic() - started)

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(asyncio.sleep(seconds), *(client(session) for _ in range(clients)))
    return waits


def measure(daemon: Daemon, clients: int, path: str, body: str | None, seconds: float) -> tuple[float, str]:
    """The stream's rate, and the clients' columns."""
    before, started = daemon.metrics()["deciban_events_total"], time.monotonic()
    waits = asyncio.run(ask(daemon.url + path, clients, body, seconds))
    elapsed = time.monotonic() - started
    rate = (daemon.metrics()["deciban_events_total"] - before) / elapsed
    return rate, f"{len(waits) / elapsed:>12,.0f}{1000 * statistics.median(waits or [0]):>12,.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    seconds = parser.parse_args().seconds
    print(f"{'stream':<8}{'clients':<36}{'requests/s':>12}{'median ms':>12}{'stream rate':>13}")
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder), output={"file": os.devnull}) as daemon:
        daemon.feed(EVENTS)
        for name, load in LOADS.items():
            print(f"{'idle':<8}{name:<36}{measure(daemon, *load, seconds)[1]}")
        threading.Thread(target=keep_feeding, args=[daemon], daemon=True).start()
        for name, load in LOADS.items():
            alone, _ = measure(daemon, 0, "", None, seconds)
            rate, columns = measure(daemon, *load, seconds)
            print(f"{'busy':<8}{name:<36}{columns}{rate / alone:>13.2f}")


if __name__ == "__main__":
    main()
