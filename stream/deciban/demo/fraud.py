"""`deciban demo fraud`: simulated card payments, with late chargebacks, through the daemon's loop."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from deciban.config import load_config
from deciban.daemon.run import run
from deciban.demo.payments import Payment, records, simulate
from deciban.demo.replay import Replay
from deciban.demo.summary import reason_line
from deciban.monitor.exact import Predictions
from deciban.monitor.live import Monitor
from deciban.scoring.records import Score
from deciban.web.server import serving

DAYS, CARDS = 60, 1000
RECORDS_PER_SECOND = 200.0
REVIEWED_SHARE = 0.01

ENTITIES = ["card", "device", "merchant"]
SETTINGS: dict[str, dict[str, Any]] = {
    "input": {"file": "-"},
    "labels": {"window": "7d", "on_expiry": "negative", "expected_rate": 0.01},
    "output": {"kinds": ["score", "revision"]},
}


def rows() -> list[dict[str, Any]]:
    """As a team would export them: a row for each payment, with the time of its chargeback if one came."""
    return [
        payment.event(number)
        | {"fraud": bool(payment.fraud), "reported_at": payment.label_time if payment.fraud else None}
        for number, payment in enumerate(simulate(DAYS, CARDS))
    ]


def run_demo(port: int | None) -> None:
    """With a port, the stream is paced and the page is served until Ctrl-C."""
    payments = simulate(DAYS, CARDS)
    stream = [msgspec.json.encode(record) for record in records(payments)]
    print(f"Is it fraud? {len(payments):,} simulated card payments over {DAYS} days; none is real.")
    print(
        "Only a fraud gets a label, days later. The config names the entities: " + ", ".join(ENTITIES) + "."
    )
    if port is not None:
        print(f"The first half is a backlog, and the rest arrive at {RECORDS_PER_SECOND:g} a second.")
        print("Open the address below; Ctrl-C stops.")
    print(flush=True)

    monitor = Monitor()
    monitor.about = "Simulated card payments. A yes means fraud, and is reported days later."
    replay = Replay(stream, monitor, None if port is None else RECORDS_PER_SECOND, len(stream) // 2)
    remembering = {
        "fields": {"entities": ENTITIES, "times": ["time"]},
        "output": SETTINGS["output"] | {"rescore": True, "decisions": {"review": 0.25}},
        "http": {"port": port},
    }
    run(load_config(None, SETTINGS | remembering), connector=replay, monitor=monitor, serve=serving)
    published = _decoded(replay)
    scores = [record for record in published if record.kind == "score"]
    if len(scores) == len(payments):  # and not stopped on the way
        print("\nOnce more without the entities, to compare.\n", flush=True)
        plain = Replay(stream, Monitor())
        run(load_config(None, SETTINGS), connector=plain)
        print(*_comparison(payments, _decoded(plain), scores), sep="\n")
    print(*_examples(payments, published), sep="\n")
    print("\nNext: `deciban demo fraud --serve` for the live page, or `deciban init YOUR.csv --label NAME`.")


def _decoded(replay: Replay) -> list[Score]:
    return list(map(msgspec.json.Decoder(Score).decode, replay.published))


def _comparison(payments: list[Payment], plain: list[Score], remembering: list[Score]) -> Iterator[str]:
    start = len(payments) // 2
    kinds = np.array([payment.fraud or "" for payment in payments[start:]])
    frauds = kinds != ""
    columns = [np.array([score.probability for score in scores[start:]]) for scores in (plain, remembering)]
    yield f"{f'The second half: {frauds.sum():,} frauds':<44}  no entities  with entities"
    rankings = [Predictions(column, frauds, np.ones(len(column))).ranking for column in columns]
    yield "  {:<42}  {:11.2f}  {:13.2f}".format(
        "average precision", *(ranking.average_precision() for ranking in rankings)
    )
    yield f"  caught by reviewing the top {REVIEWED_SHARE:.0%} of scores"
    reviewed = [column > np.quantile(column, 1 - REVIEWED_SHARE) for column in columns]
    for kind, count in zip(*np.unique(kinds[frauds], return_counts=True), strict=True):
        caught = (flags[kinds == kind].mean() for flags in reviewed)
        yield "    {:<40}  {:11.0%}  {:13.0%}".format(f"{kind} ({count})", *caught)


def _examples(payments: list[Payment], published: list[Score]) -> Iterator[str]:
    """The latest record of each sort that took a fraud for one."""
    truth = {payment.event(number)["id"]: payment for number, payment in enumerate(payments) if payment.fraud}
    latest = {}
    for record in published:
        if record.id in truth and record.probability > 0.5 > (record.previous_probability or 0.0):
            latest[truth[record.id].fraud if record.kind == "score" else ""] = record
    for _, record in sorted(latest.items(), key=lambda item: item[0] or "", reverse=True):
        fraud = truth[record.id]
        if record.kind == "score":
            yield f"\n{record.id} ({fraud.fraud}) scored {record.probability:.0%} at the checkout:"
        else:
            yield (
                f"\n{record.id} ({fraud.fraud}) was revised from {record.previous_probability:.0%} "
                f"to {record.probability:.0%}, after another payment's chargeback:"
            )
        yield from map(reason_line, record.reasons)
