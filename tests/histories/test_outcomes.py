"""The lifts of entities and of pairs, against their definition, and through all that changes a history."""

import math
import random
from pathlib import Path

import pytest

from deciban import Scorer, model_file
from deciban.histories import Histories, sentence, sweeps
from deciban.histories.outcomes import stamp
from deciban.histories.snapshot import FORMAT
from tests.histories.test_derived_features import DAY, count, stream
from tests.scoring.harness import Daemon

ENTITIES = ["card", "device", "country"]
GROUPS = [
    ("card",),
    ("device",),
    ("country",),
    ("card", "device"),
    ("card", "country"),
    ("device", "country"),
]


def lifts(inputs):
    return {name: value for name, value in inputs.items() if ":yes_lift" in name}


def decibans(yeses, others, rate):
    """As a ratio of likelihoods, smoothed as the model's counts are."""
    smoothing = 0.5 / (rate * (1 - rate))
    return round(10 * math.log10((yeses / rate + smoothing) / (others / (1 - rate) + smoothing)))


def defined(event, earlier):
    """By docs/histories.md. A label of None has not come."""
    labels = [label for _, _, label in earlier]
    of_events = (labels.count(True) + 0.5) / (len(labels) + 1)
    of_outcomes = (labels.count(True) + 0.5) / (len(labels) - labels.count(None) + 1)
    features = {}
    for first, *second in GROUPS if any(labels) else ():
        own = [label for _, it, label in earlier if all(it[name] == event[name] for name in (first, *second))]
        latest = [label for label in reversed(own) if label is not None][: 5 if second else 10]
        yeses, noes = (sum(0.75**n for n, it in enumerate(latest) if it is y) for y in (True, False))
        whole = decibans(own.count(True), len(own) - own.count(True), of_events)
        features[":".join([first, "yes_lift", *second])] = whole
        features[":".join([first, "yes_lift_latest", *second])] = decibans(yeses, noes, of_outcomes)
    return {name: value for name, value in features.items() if value}


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("told", [1.0, 0.6])
def test_lifts_follow_their_definition(timed, told):
    histories, earlier, rng, names = Histories(ENTITIES, None), [], random.Random(0), set()
    for time, event, label in stream(1):
        label = label if rng.random() < told else None
        found = lifts(count(histories, time if timed else None, event, label).inputs)
        assert found == defined(event, earlier)
        earlier.append((time, event, label))
        names.update(found)
    assert len(names) == 2 * len(GROUPS)


def test_many_noes_say_more_than_one_up_to_a_limit():
    histories = Histories(["card"], None)
    for card, length, label in (
        ("yeses", 1000, True),
        ("one", 1, False),
        ("some", 19, False),
        ("many", 980, False),
    ):
        for time in range(length):
            count(histories, time, {"card": card}, label)
    found = [histories.read({"card": card}, 1000).inputs["card:yes_lift"] for card in ("one", "some", "many")]
    assert found == [round(-10 * math.log10(2)), round(-10 * math.log10(20)), -20]


def test_order_ties_and_corrections_leave_no_trace():
    direct, corrected, updates = Histories(ENTITIES, None), Histories(ENTITIES, None), []
    mistaken = []
    for number, (time, event, label) in enumerate(stream(2)):
        seen = count(direct, time // DAY * DAY, event, label)
        if is_wrong := number % 7 == 0 and not label:
            mistaken.append(seen.visit)
        updates += [seen.update, seen.visit.labelled(label or is_wrong)]
    random.Random(0).shuffle(updates)
    for update in updates:
        corrected.apply(update)
    for visit in mistaken:
        corrected.apply(visit.taken_back(True))
        corrected.apply(visit.labelled(False))
    for _, event, _ in stream(3, 100):
        assert lifts(corrected.read(event, time).inputs) == lifts(direct.read(event, time).inputs)


def filled():
    histories = Histories(ENTITIES, None)
    for time, event, label in stream(4):
        count(histories, time, event, label)
    return histories, time, event


def test_an_event_that_is_scored_again_does_not_count_itself():
    histories, time, event = filled()
    for _, event, _ in stream(5, 30):
        first = count(histories, time, {"card": event["card"]})
        whole = histories.read(event, time, first.inputs, first.visit)
        histories.apply(whole.update)
        assert lifts(histories.refreshed(whole.inputs, whole.visit)) == lifts(whole.inputs)
        assert lifts(first.inputs).items() <= lifts(whole.inputs).items()


def test_a_pair_is_forgotten_with_either_value():
    for field in "card", "country":
        histories, _, event = filled()
        key = histories.key(field, event[field])
        histories.forget({key: field}, lambda *_: False)
        parts = [FORMAT.unseal(part) for part in histories.dump()][1:]
        assert any(part.table == "pairs" for part in parts)
        assert not any(key.to_bytes(8, "little") in part.keys for part in parts)


def test_pairs_come_under_the_cap(monkeypatch):
    monkeypatch.setattr(sweeps, "MIN_BYTES", 0)
    histories = Histories(["card", "shop"], 100)
    for number in range(1600):
        count(histories, number, {"card": number % 40, "shop": number // 40}, number % 3 == 0)
    stored = [FORMAT.unseal(part) for part in histories.dump()]
    assert len(histories) == 80 and stored[0].rows["pairs"] > 0
    assert sum(len(part.keys) + len(part.cells) for part in stored[1:]) <= 100 * sweeps.BYTES_PER_ENTITY


def test_a_late_event_is_learned_without_a_no_from_its_future():
    histories = Histories(["card", "shop"], None)
    count(histories, 0, {"card": "other"}, True)
    event = {"card": "c", "shop": "s"}
    histories.apply(count(histories, 0, event).visit.labelled(False), known_at=9 * DAY)
    late = histories.read(event, DAY)
    assert "card:yes_lift_latest:shop" in late.inputs and not lifts(late.known)
    assert histories.read(event, 9 * DAY).known is None


def test_a_preview_of_a_labelled_case_lacks_its_own_label():
    daemon = Daemon(fields={"entities": ["card", "shop"]}, labels={"window": DAY, "corrections": True})
    daemon.send(*[{"time": n, "card": n // 5, "shop": n % 2, "label": n // 5 % 3 == 0} for n in range(300)])
    event = {"card": 59, "shop": 1}
    daemon.send(event | {"id": "own", "time": 300}, {"id": "own", "label": True})
    case = daemon.state.partitions[0].entry("own")
    assert "card:yes_lift_latest:shop" in case.features
    assert lifts(daemon.state.histories.preview(event, 300, case)) == lifts(case.features)


def test_a_scorer_learns_what_only_a_pair_tells():
    """Each card is risky at two of its four shops, and no card or shop is riskier than another."""
    scorer, rng, losses = Scorer({"fields": {"entities": ["card", "shop"]}}), random.Random(0), []
    for number in range(4000):
        card, side = rng.randrange(100), rng.randrange(4)
        label = rng.random() < (0.9 if side % 2 else 0.1)
        event = {"time": 3600 * number, "card": f"c{card}", "shop": f"s{(card + side) % 100}", "label": label}
        said = scorer.process(event)[0]["probability"]
        losses.append(-math.log(said if label else 1 - said))
    entropy = -0.9 * math.log(0.9) - 0.1 * math.log(0.1)
    assert sum(losses[2000:]) / 2000 < entropy + 0.1


def test_outcomes_of_the_first_format_start_from_their_last_30_days():
    parts = model_file.read(Path(__file__).parents[1] / "fixtures/upgrade-v2/drop/history.model").histories
    histories = Histories(["card"], None)
    histories.load(parts)
    (_, *old), (head, *new) = ([FORMAT.unseal(part) for part in it] for it in (parts, histories.dump()))

    def column(tables, table, name):
        [part] = [it for it in tables if it.table == table]
        return sorted(memoryview(part.cells).cast("d")[part.columns.index(name) :: len(part.columns)])

    assert column(new, "entities", "events") == column(old, "entities", "events_30d")
    faded = [sum(column(old, *it)) for it in [("yeses", "yeses_30d"), ("entities", "noes_30d")]]
    assert head.totals[1:] == pytest.approx(faded, rel=0.01) and min(faded) > 0
    latest = [it for rank in range(10) for it in column(new, "entities", f"outcome_{rank}") if it > -math.inf]
    noes = [it for rank in range(2) for it in column(old, "entities", f"outcome_{rank}") if it > -math.inf]
    assert sorted(it for it in latest if it % 2) == sorted(stamp(time, False) for time in noes) != []


@pytest.mark.parametrize(
    ("feature", "value", "words"),
    [
        ("card:yes_lift", 4, "2.5 times the usual odds of a yes in the whole record of this card"),
        ("card:yes_lift_latest", None, "nothing unusual in the latest outcomes of this card"),
        (
            "card:yes_lift_latest:shop",
            -10,
            "0.1 times the usual odds of a yes in the latest outcomes of this card with this shop",
        ),
    ],
)
def test_lifts_in_words(feature, value, words):
    assert sentence(feature, value) == words
