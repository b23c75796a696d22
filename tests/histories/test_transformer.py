"""`HistoryTransformer`, in river's loops and beside the daemon."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from river import evaluate, metrics

from deciban import AgreementClassifier, HistoryTransformer
from deciban.demo.payments import records, simulate
from tests.scoring.harness import Daemon

ENTITIES = ["card", "device", "merchant"]
PAYMENTS = simulate(days=12, cards=150, seed=1)
EVENTS = [payment.event(number) for number, payment in enumerate(PAYMENTS)]


def test_it_gives_the_daemon_s_features():
    fields = {"entities": ENTITIES, "times": ["time"]}
    daemon, transformer = Daemon(fields=fields, labels={"window": 30 * 86400}), HistoryTransformer(**fields)
    events = {event["id"]: event for event in EVENTS}
    for record in records(PAYMENTS, noes=True):
        daemon.send(record)
        if "label" in record:
            transformer.learn_one(events[record["id"]], record["label"])
        else:
            case = daemon.state.partitions[0].cases.entry(record["id"])
            assert transformer.transform_one(record) == case.features


@pytest.mark.parametrize("with_id", [True, False])
def test_in_a_pipeline_a_late_lesson_has_the_features_of_its_score(with_id):
    scored, learned = [], []

    class Spy(AgreementClassifier):
        def predict_proba_one(self, x):
            scored.append(x)
            return super().predict_proba_one(x)

        def learn_one(self, x, y):
            learned.append(x)

    events = [event if with_id else {k: v for k, v in event.items() if k != "id"} for event in EVENTS]
    dataset = [(event, bool(payment.fraud)) for event, payment in zip(events, PAYMENTS, strict=True)]
    model = HistoryTransformer(ENTITIES) | Spy()
    evaluate.progressive_val_score(dataset, model, metrics.LogLoss(), moment="time", delay=2 * 86400)
    assert len(scored) == len(EVENTS)
    assert learned == scored


def payment(number, **more):
    return {"id": number, "time": 60 * number, "card": "c", "amount": 10, **more}


def test_a_label_ahead_of_its_lesson_acts_at_once_and_counts_once():
    early, corrected, plain = (HistoryTransformer(["card"]) for _ in range(3))
    for transformer in early, corrected, plain:
        transformer.transform_one(payment(1))
    early.label_one(payment(1), True)
    assert early.transform_one(payment(2))["card:yes_run"] == 1
    assert "card:yes_run" not in early.transform_one(payment(1))
    early.learn_one(payment(1), True)
    assert early.transform_one(payment(3))["card:yes_run"] == 1

    corrected.label_one(payment(1), True)
    for transformer in corrected, plain:
        transformer.learn_one(payment(1), False)
    assert corrected.transform_one(payment(2)) == plain.transform_one(payment(2))
    with pytest.raises(ValueError, match="waits for no label"):
        plain.label_one(payment(1), True)


def test_a_pickle_goes_on_alike_and_a_clone_starts_anew():
    transformer = HistoryTransformer(ENTITIES)
    first = [transformer.transform_one(event) for event in EVENTS[:500]]
    copy = pickle.loads(pickle.dumps(transformer))
    assert [copy.transform_one(event) for event in EVENTS[:500]] == first
    assert copy.transform_one(EVENTS[500]) == transformer.transform_one(EVENTS[500])
    assert transformer.clone().transform_one(EVENTS[499]) != first[499]


def test_past_max_open_the_oldest_event_waits_no_more():
    transformer = HistoryTransformer(["card"], max_open=2)
    for number in range(3):
        transformer.transform_one(payment(number))
    transformer.label_one(payment(1), True)
    with pytest.raises(ValueError, match="waits for no label"):
        transformer.label_one(payment(0), True)


@pytest.mark.parametrize(
    "time",
    [
        datetime(2025, 1, 1, 9, tzinfo=UTC),
        np.datetime64("2025-01-01T09:00", "ns"),
        pd.Timestamp("2025-01-01 09:00"),
    ],
)
def test_python_s_and_numpy_s_values_are_read_as_json_s(time):
    plain = {"id": 1, "time": "2025-01-01T09:00Z", "card": 7, "items": [{"price": 2.5}], "paid": True}
    other = {"id": np.int64(1), "time": time, "card": np.int64(7), "items": ({"price": np.float32(2.5)},)}
    other |= {"paid": np.True_, "note": pd.NA, "sent": pd.NaT}
    ours, theirs = (HistoryTransformer(["card"], times=["time"]).transform_one(x) for x in (other, plain))
    assert ours == theirs


@pytest.mark.parametrize(
    ("arguments", "event", "message"),
    [
        ({"entities": "card"}, {}, "entities"),
        ({"max_open": 0}, {}, "max_open"),
        ({"entities": ["card"]}, {"card": "c", "time": "soon"}, "soon"),
        ({"entities": ["card"]}, {"card": ["c", "d"]}, "card"),
    ],
)
def test_mistakes_are_named(arguments, event, message):
    with pytest.raises(ValueError, match=message):
        HistoryTransformer(**arguments).transform_one(event)
