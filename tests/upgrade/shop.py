"""A second story, from version 3 of the formats on. It is told by posts, so its cases have receipts.

Payment n happens at minute n, and has its own value of `row`, so the counts show how often it was learned.
Every tenth is risky, and so large that any model blocks it. Every fifth gets a yes ten minutes later, and
silence for an hour is a no. The starting model has leaves.
"""

import random
from collections import Counter

from tests.upgrade.story import at

UPGRADE = 90
DELAY = 10
SILENT, RISKY, EARLY = 91, 109, 110  # they come after the upgrade, but the last one's yes before
END = 180  # minutes, by which every payment's window has passed
CORRECTED = 11  # it has expired by the upgrade, and then gets a yes
PAYMENTS = [*range(UPGRADE), SILENT, RISKY, EARLY]
CARDS = 13  # few payments each, since a count past 10 is rounded
SECTIONS = {
    "output": {"decisions": {"review": {"share": "10%"}, "block": {"expected_value": 200}}, "copy": ["card"]},
    "fields": {
        "features": ["row", "abroad", "device", "amount", "email"],
        "entities": ["card"],
        "value": "amount",
        "private": ["email"],
        "private_key": "a-key-for-the-fixtures",
    },
    "labels": {"window": "1h", "on_expiry": "negative"},
}
CORNERS = [{"abroad": abroad, "device": device} for abroad in (False, True) for device in ("known", "new")]


def is_odd(x):
    return x["abroad"] != (x["device"] == "new")


def schooling():
    """The starting model's lessons. Neither feature says anything alone."""
    draw = random.Random(0)
    for _ in range(60):
        yield from ((x, is_odd(x)) for x in draw.sample(CORNERS, len(CORNERS)))


def is_risky(number):
    return number % 10 == 9


def is_yes(number):
    return number % 5 == 0


def card(number):
    return f"c{number % CARDS}"


def payment(number):
    corner = [x for x in CORNERS if is_odd(x) == is_risky(number)][number % 2]
    amount = 10**9 if is_risky(number) else 1 + number * 37 % 101
    features = {"row": f"r{number}", "amount": amount, "email": f"{number % 3}@example.com"}
    return {"id": f"p{number}", "time": at(number), "card": card(number), **corner, **features}


def yes(number, minute):
    return {"id": f"p{number}", "time": at(minute), "label": True}


def before():
    for minute in range(UPGRADE):
        yield payment(minute)
        if minute >= DELAY and is_yes(minute - DELAY):
            yield yes(minute - DELAY, minute)


def early_yes():
    return yes(EARLY, UPGRADE - 1)


def soon_after():
    """With no label."""
    return [payment(SILENT), *time_passing(SILENT, RISKY)]


def later():
    waiting = [number for number in range(UPGRADE - DELAY, UPGRADE) if is_yes(number)]
    yeses = [yes(number, RISKY) for number in [*waiting, CORRECTED]]
    return [*yeses, payment(RISKY), payment(EARLY), *time_passing(EARLY, END)]


def time_passing(start, end):
    return [{"id": f"t{n}", "time": at(n / 4), **CORNERS[0]} for n in range(4 * start, 4 * end)]


def check_published(published):
    """All that both releases wrote."""
    expected = [(f"p{n}", "score", None) for n in PAYMENTS] + [(f"p{CORRECTED}", "correction", True)]
    expected += [
        (f"p{n}", "outcome" if is_yes(n) else "expired", is_yes(n)) for n in PAYMENTS if not is_risky(n)
    ]
    published = [each for each in published if each["id"].startswith("p")]
    assert Counter((each["id"], each["kind"], each.get("label")) for each in published) == Counter(expected)

    scores = {each["id"]: each for each in published if each["kind"] == "score"}
    blocked = {name for name, score in scores.items() if score["decision"] == "block"}
    assert blocked == {f"p{n}" for n in PAYMENTS if is_risky(n)}
    for closing in (each for each in published if each["kind"] != "score"):
        for key in "probability", "reasons", "time", "decision", "copied":
            assert closing[key] == scores[closing["id"]][key]


def final_counts():
    """The yeses and noes of each value of `row`."""
    return {f"r{n}": (1, 0) if is_yes(n) or n == CORRECTED else (0, 1) for n in PAYMENTS if not is_risky(n)}
