"""Simulated payments, written plainly, for tests that write them again as exports do."""

import random
from datetime import UTC, datetime

START, HOUR, DAY = 1_740_787_200, 3600, 86_400  # 1 March 2025
CARDS = "fields: {entities: [card]}"


def spelled(seconds, pattern="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)


def simulate(count=300, seed=1):
    """Each on a whole hour of its own. Large amounts and a few cards are riskier, and labels take days."""
    rng, time = random.Random(seed), START
    for number in range(count):
        time += HOUR * rng.randint(1, 5)
        card, amount = rng.randrange(60), round(rng.lognormvariate(3.5, 1), 2)
        yield {
            "id": number + 1,
            "time": time,
            "card": f"c{card}",
            "amount": amount,
            "label": int(rng.random() < 0.08 + 0.4 * (amount > 70) + 0.4 * (card < 6)),
            "known": time + rng.randint(DAY, 3 * DAY),
        }


PAYMENTS = list(simulate())


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def rewritten(rows, *dropped, **made):
    """Each keyword is a function of the row."""
    return [without(row, *dropped) | {name: make(row) for name, make in made.items()} for row in rows]


def essence(figures):
    assert isinstance(figures, dict), figures
    return figures["events"], figures["labels"], figures["positives"], round(figures["log_loss"], 9)


PLAIN = rewritten(PAYMENTS, "known")
EVENTS = rewritten(PAYMENTS, "known", "label")
YESES = [row for row in PAYMENTS if row["label"]]
