"""A label that was in time by its own clock counts, however it was delivered. No case learns its future."""

import pytest

from deciban.daemon.patience import LABEL_DELAY_SECONDS
from tests.scoring.harness import Daemon

DAY = 86_400
LATE = {"id": "late", "time": 90_000 - 7200, "card": "c"}
TOPICS = {
    "kafka": {"bootstrap_servers": "unused:1"},
    "input": {"topic": "events", "labels_topic": "labels"},
    "output": {"topic": "scores"},
}


def on_topics(on_expiry, **labels):
    return Daemon(**TOPICS, labels={"window": 100, "on_expiry": on_expiry, **labels})


def events(numbers):
    return [{"id": number, "time": number, "a": number % 3} for number in numbers]


def yeses(numbers):
    return [{"id": number, "time": number + 50, "label": True} for number in numbers]


def ids(daemon, kind):
    return [int(record["id"]) for record in daemon.scores if record["kind"] == kind]


@pytest.mark.parametrize("keep", ["0s", "100s"])
@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.long
def test_labels_count_when_a_backlog_of_one_topic_comes_most_of_a_minute_before_the_other(
    labels_first, on_expiry, keep
):
    daemon, charged = on_topics(on_expiry, keep=keep), range(10, 2000, 10)
    daemon.send(*events(range(5)), now=0.0)
    backlogs = [(events(range(5, 2000)), "events"), (yeses(charged), "labels")]
    for now, (records, topic) in zip((1.0, 59.0), backlogs[:: -1 if labels_first else 1], strict=True):
        for start in range(0, len(records), 100):
            daemon.send(*records[start : start + 100], input=topic, arrival=1e6, now=now)
    for now in range(60, 300):
        daemon.send(now=float(now), caught_up=[0])
    assert (ids(daemon, "outcome"), daemon.rejects, daemon.counts["corrections"]) == (list(charged), [], 0)
    assert daemon.counts["expired"] == 2000 - len(charged)
    assert len(ids(daemon, "score")) == 2000


def test_expiry_waits_a_minute_for_silent_labels_and_not_at_all_for_those_that_have_passed():
    daemon = on_topics("negative")
    daemon.send(*events(range(400)), now=0.0)
    assert daemon.send(*events([400]), now=LABEL_DELAY_SECONDS - 1) and ids(daemon, "expired") == []
    daemon.send(*yeses([200]), input="labels", now=LABEL_DELAY_SECONDS - 1)
    assert ids(daemon, "expired") == list(range(151))
    daemon.send(*events([401]), now=LABEL_DELAY_SECONDS)
    assert ids(daemon, "expired") == [number for number in range(298) if number != 200]


def test_the_minute_does_not_count_while_another_worker_has_a_backlog_from_before():
    quick, slow = (Daemon(2, owned=[number], **TOPICS, labels={"window": 100}) for number in range(2))
    slow.send(*events(range(5)), partition=1, now=0.0)
    quick.hear(slow)
    quick.send(*events(range(5, 1000)), now=0.0)
    slow.send(*events([-1]), partition=1, now=1000.0)
    quick.hear(slow)
    quick.send(now=1000.0, caught_up=[0])
    assert quick.counts["expired"] == 0
    slow.send(*yeses([10]), partition=1, input="labels", caught_up=[1], now=1000.0)
    quick.hear(slow)
    for now in 1001.0, 1010.0:
        quick.send(now=now, caught_up=[0])
    assert (ids(quick, "outcome"), quick.counts["expired"]) == ([10], 892)


def test_a_label_that_is_in_time_but_out_of_order_reopens_a_dropped_case():
    daemon = Daemon(labels={"window": 100})
    daemon.send(
        *events(range(150)), {"id": 1, "time": 101, "label": True}, {"id": 2, "time": 103, "label": True}
    )
    assert (ids(daemon, "outcome"), daemon.causes, daemon.learned) == ([1], ["late_label"], 1)
    assert daemon.counts["labels"] == 1


@pytest.mark.parametrize(("later", "kept"), [("a yes", {"card:count_30d"}), ("an event", set())])
def test_a_case_from_a_late_partition_is_learned_without_its_future(later, kept):
    daemon = Daemon(partitions=2, fields={"entities": ["card", "shop"]}, labels={"window": 90 * DAY})
    daemon.send(*[{"id": number, "time": 0, "card": "c", "shop": "s"} for number in range(3)], partition=0)
    daemon.pass_time(54 * DAY, partition=0)
    if later == "a yes":
        daemon.send({"id": 0, "time": 54 * DAY, "label": True}, partition=0)
    else:
        daemon.send({"id": 4, "time": 54 * DAY, "card": "c"}, partition=0)
    daemon.send({"id": "late", "time": DAY, "card": "c", "shop": "new"}, partition=1)
    inputs = daemon.state.partitions[1].entry("late").features
    assert inputs.keys() & {"card:count_30d", "card:yes_run", "card:days_from_yes"} == kept
    assert inputs["card"] == "c" and inputs["shop:count_30d"] == 0

    daemon.send({"id": "timely", "time": 54 * DAY, "card": "c"}, partition=0)
    assert ("card:yes_run" in daemon.engine.scorer.case("timely")["inputs"]) == (later == "a yes")


def late_in_a_burst(**output):
    """A card's fifth payment in a row is a fraud. `late` is one, two hours behind."""
    daemon = Daemon(fields={"entities": ["card"]}, labels={"window": 30 * DAY}, output=output)
    for card in range(300):
        burst = range(1 if card % 3 else 5)
        daemon.send(*[{"time": 300 * card + at, "card": card, "label": at == 4} for at in burst])
    daemon.send(*[{"id": at, "time": 90_000 + at, "card": "c"} for at in range(4)])
    [score] = daemon.send(LATE)
    assert score["probability"] > 0.9
    return daemon, score


def test_a_late_case_that_is_sent_again_keeps_its_score_and_still_learns_no_future():
    daemon, score = late_in_a_burst()
    inputs, learned = daemon.engine.scorer.case("late")["inputs"], daemon.state.partitions[0].entry("late")
    assert inputs["card:count_30d"] == 4 and "card:count_30d" not in learned.features
    [revision] = daemon.send(LATE)  # the same evidence, and the same model
    assert (revision["kind"], revision["log_odds"]) == ("revision", pytest.approx(score["log_odds"]))
    revised = daemon.state.partitions[0].entry("late")
    assert (revised.features, revised.inputs) == (learned.features, learned.inputs)
    assert daemon.engine.scorer.case("late")["inputs"] == inputs


@pytest.mark.parametrize("has_own_label", [False, True])
def test_a_yes_does_not_lower_the_revised_probability_of_its_late_case(has_own_label):
    daemon, _ = late_in_a_burst()
    [outcome] = daemon.send((LATE | {"id": "later"} if has_own_label else {"id": "late"}) | {"label": True})
    assert outcome["revised_probability"] > outcome["probability"] - 0.01 > 0.85


def test_a_yes_on_its_card_does_not_clear_a_late_case():
    daemon, _ = late_in_a_burst(rescore=True)
    daemon.send({"id": 3, "time": 90_010, "label": True})
    assert daemon.engine.scorer.case("late")["scores"][-1]["probability"] > 0.9


def test_nothing_is_given_up_while_another_partition_has_no_worker():
    here, away = (Daemon(2, owned=[number], **TOPICS, labels={"window": 100}) for number in range(2))
    away.send(*events(range(5)), partition=1, caught_up=[1], now=0.0)
    here.hear(away)
    here.send(*events(range(5, 10)), *yeses([1]), now=0.0)
    forwarding = here.last_commit
    for now in range(1, 400):
        here.send(now=float(now), caught_up=[0])
    assert (here.rejects, here.counts["expired"]) == ([], 0)
    here.last_commit = forwarding
    away.hear(here)
    away.send(now=400.0, caught_up=[1])
    here.hear(away)
    here.send(now=400.0, caught_up=[0])
    assert (ids(away, "outcome"), here.rejects, here.counts["expired"]) == ([1], [], 5)


@pytest.mark.parametrize("other", [{"input": "events"}, {"input": "labels", "source": 7}])
def test_a_label_from_one_source_does_not_end_the_wait_for_another(other):
    daemon = on_topics("negative", keep="0s")
    daemon.send(*events(range(5)), now=0.0)
    daemon.send(*yeses([1]), input="labels", now=0.0)
    daemon.send(*events(range(5, 400)), now=1.0)
    daemon.send(*yeses([340]), now=1.0, **other)
    daemon.send(*yeses([10]), input="labels", now=4.0)
    assert (ids(daemon, "outcome"), daemon.rejects) == ([1, 340, 10], [])


def test_a_label_outside_its_own_partitions_sample_reaches_a_case_in_anothers():
    labels = {"window": 100, "max_open": 400}
    full, roomy = (Daemon(2, owned=[number], **TOPICS, labels=labels) for number in range(2))
    roomy.send(*[{"id": number, "a": 1} for number in range(20)], partition=1, now=0.0)
    full.hear(roomy)
    full.send(*[{"id": number, "a": 1} for number in range(20, 3000)], now=0.0)
    assert full.state.sampled_share < 0.1
    for number in range(20):
        full.send({"id": number, "label": True}, input="labels", now=0.0)
        roomy.hear(full)
        roomy.send(now=0.0)
        full.hear(roomy)
    assert len(ids(roomy, "outcome")) >= 19  # one may be given up as it comes, if the room is full
