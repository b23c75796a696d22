"""Which features and weights the page is given."""

import random

from deciban.events.derived import Derivations
from deciban.web.learned import FEATURES_SHOWN, VALUES_SHOWN


def values(detail, part="values"):
    return [value for value, *_ in detail[part]]


def test_a_number_is_a_curve_and_its_other_values_are_not(server):
    for n in range(90):
        server.state.learner.learn({"size": [n % 2, "none", [7, "big"]][n % 3]}, n % 2 == 0)
    detail = server.client.get("/page/feature?feature=size&kind=number").json
    assert values(detail, "curve") == [0, 1]
    assert set(values(detail)) == {"none", 7, "big"}


def test_small_risky_merchants_come_before_busy_ordinary_ones_and_before_flukes(server):
    draw = random.Random(0)
    for n in range(40_000):
        if n % 50 == 0:
            merchant, rate = f"risky {draw.randrange(20)}", 0.35
        elif n % 5 == 0:
            merchant, rate = f"seen once {n}", 0.01
        else:
            merchant, rate = f"shop {draw.randrange(100)}", 0.004
        server.state.learner.learn({"merchant": merchant}, draw.random() < rate)
    detail = server.client.get("/page/feature?feature=merchant").json
    toward_yes = [value for value, _, _, log_odds in detail["values"] if log_odds > 0]
    assert set(toward_yes[:20]) == {f"risky {n}" for n in range(20)}
    assert len(detail["values"]) == 2 * VALUES_SHOWN and detail["value_count"] == 120 + 7_200


def test_search_reaches_every_feature_and_value(server):
    for n in range(30_000):
        server.state.learner.learn({"user": f"User {n}", f"f{n % 200}": n % 2}, n % 2 == 0)
    detail = server.client.get("/page/feature?feature=user&search=uSER%2029999").json
    assert (values(detail), detail["matches"], detail["value_count"]) == (["User 29999"], 1, 30_000)
    assert len(server.client.get("/page/features").json["features"]) == FEATURES_SHOWN
    found = server.client.get("/page/features?search=F19").json["features"]
    names = {row["feature"] for row in found if row["kind"] != "pair"}
    assert names == {"f19", *(f"f19{n}" for n in range(10))}


def test_a_derived_number_says_what_its_values_mean(server):
    server.state.derivations = Derivations(["card"])
    for n in range(90):
        server.state.learner.learn({"card:since_last": [180.0, 7200.0][n % 2]}, n % 2 == 0)
    detail = server.client.get("/page/feature?feature=card:since_last&kind=number").json
    assert [row[-1] for row in detail["curve"]] == [
        "this card was last seen 3 minutes ago",
        "this card was last seen 2 hours ago",
    ]
