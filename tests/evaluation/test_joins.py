"""A file of labels is joined by its evidence, and the join is told."""

import hashlib
import json
from pathlib import Path

import pytest

from deciban import Scorer
from deciban.evaluation import evaluate as evaluating
from tests.evaluation.exports import EVENTS, PAYMENTS, PLAIN, YESES, essence, rewritten, spelled
from tests.files.helpers import write_lines

pytestmark = pytest.mark.long

TIMED = [{"id": it["id"], "reported_at": spelled(it["known"])} for it in YESES]


def token(kind, number):
    return f"{kind}_{hashlib.sha1(str(number).encode()).hexdigest()[:10]}"


def outcomes(command):
    status, output, errors = command("run", "config.yaml", "--output", "-")
    assert status == 0 and '"cause"' not in errors
    return [it for it in map(json.loads, output.splitlines()) if it["kind"] == "outcome"]


@pytest.mark.parametrize(
    ("own", "name"),
    [(lambda n: n + 1, "payment_id"), (lambda n: 2 * n + 1, "txn"), (lambda n: 2 * n + 1, "ref")],
)
def test_the_labels_own_ids_are_not_the_events(judged, command, own, name):
    labels = [{"id": own(n), name: it["id"], "reported_at": it["reported_at"]} for n, it in enumerate(TIMED)]
    figures = judged(EVENTS, "--labels", labels)
    assert essence(figures) == essence(judged(EVENTS, "--labels", TIMED))
    assert figures["join"] == {
        "events": ["id"],
        "labels": [name],
        "matched": len(YESES),
        "listed": len(YESES),
    }
    assert f"the labels' {name!r} to the events' 'id': {len(YESES)} of" in figures["notes"][-1]
    judged(EVENTS, "--labels", labels, config=True)
    assert sorted(int(it["id"]) for it in outcomes(command)) == [it["id"] for it in YESES]


def test_with_no_times_a_doubt_between_two_columns_is_refused(judged):
    labels = [{"id": 3 * n + 1, "ref": it["id"]} for n, it in enumerate(YESES)]
    assert "both 'id' and 'ref'" in judged(EVENTS, "--labels", labels)
    assert essence(judged(EVENTS, "--labels", labels, config="input: {labels_id: ref}")) == essence(
        judged(PLAIN)
    )


def test_a_sample_that_ends_early_still_finds_the_column(judged, monkeypatch):
    monkeypatch.setattr(evaluating, "_SAMPLE_CELLS", 300)
    labels = [{"id": n + 1, "payment_id": it["id"]} for n, it in enumerate(YESES)]
    assert judged(EVENTS, "--labels", labels)["join"]["labels"] == ["payment_id"]


def test_labels_may_name_another_of_the_events_ids(judged):
    events = rewritten(EVENTS, id=lambda it: token("ch", it["id"]), intent=lambda it: token("pi", it["id"]))
    labels = [{"id": token("dp", it["id"]), "x": token("pi", it["id"])} for it in YESES]
    figures = judged(events, "--labels", labels)
    assert (figures["join"]["events"], figures["positives"]) == (["intent"], len(YESES))


def test_a_private_id_stays_private_under_the_labels_name(command, tmp_path):
    labels = write_lines(
        tmp_path / "labels.jsonl",
        [{"charge": "secret-1", "label": "perhaps"}, {"charge": "secret-2", "label": 1}],
    )
    events = write_lines(tmp_path / "events.jsonl", [{"id": "secret-2", "amount": 1}])
    (tmp_path / "c.yaml").write_text(
        "{input: {labels_id: charge}, fields: {private: [id], private_key: long-enough-a-key}}"
    )
    _, output, errors = command("run", tmp_path / "c.yaml", "--input", events, "--labels", labels)
    assert '"outcome"' in output and "bad_label" in errors and "secret" not in output + errors


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("floats.csv", "id,reason\n" + "".join(f"{it['id']}.0,x\n" for it in YESES)),
        ("list.csv", "Payment ID\n" + "".join(f"{it['id']}\n" for it in YESES)),
        ("list.txt", "".join(f"{it['id']}\r\n" for it in YESES)),
        ("list.csv", "\n" + "".join(f'"{it["id"]}.0"\n\n' for it in YESES)),
        ("list.jsonl", "".join(f'{{"payment": "{it["id"]}.0"}}\n' for it in YESES)),
    ],
    ids=range(5),
)
def test_floats_and_plain_lists_are_ids(judged, name, text):
    Path(name).write_text(text)
    assert essence(judged(EVENTS, "--labels", name)) == essence(judged(PLAIN))


def test_an_event_that_is_exported_twice_stays_a_yes(judged):
    figures = judged(EVENTS + EVENTS[:100], "--labels", [{"id": it["id"]} for it in YESES])
    assert (figures["labels"], figures["positives"]) == (len(EVENTS), len(YESES))


def test_ids_of_nineteen_digits_keep_every_one(judged):
    events = rewritten(EVENTS, "id", order_id=lambda it: 10**18 + it["id"])
    labels = [{"order_id": 10**18 + it["id"], "why": "x"} for it in YESES]
    assert essence(judged(events, "--labels", labels)) == essence(judged(PLAIN))


def test_an_id_in_several_parts(judged, command):
    parts = {"store": lambda it: f"S{it['id'] % 3}", "receipt_no": lambda it: it["id"] // 3}
    events, labels = (rewritten(it, "id", **parts) for it in (EVENTS, TIMED))
    whole = (rewritten(it, id=lambda it: f"S{it['id'] % 3}|{it['id'] // 3}") for it in (EVENTS, TIMED))
    assert essence(judged(events, "--labels", labels)) == essence(
        judged(next(whole), "--labels", next(whole))
    )
    judged(events, "--labels", labels, config=True)
    assert judged.config["fields"]["id"] == ["store", "receipt_no"]
    assert {it["id"] for it in outcomes(command)} == {f"S{it['id'] % 3}|{it['id'] // 3}" for it in YESES}


def test_parts_of_an_id_never_run_together():
    scorer = Scorer({"fields": {"id": ["a", "b"]}})
    ids = [
        scorer.process({"a": a, "b": b, "x": 1})[0]["id"]
        for a, b in [("1|", "2"), ("1", "|2"), ("1\\", "|2"), (1, None)]
    ]
    assert len(set(ids)) == 4 and ids[-1] is None
    assert scorer.case(["1|", 2]) == scorer.case(ids[0]) is not None


def test_labels_that_come_before_their_events_are_no_match(judged):
    labels = [{"id": it["id"], "reported_at": spelled(it["time"] - 10**7)} for it in YESES]
    assert "its event before its label" in judged(EVENTS, "--labels", labels)


@pytest.mark.parametrize(
    ("said", "is_yes"),
    [
        ({"is_fraud": False}, False),
        ({"review": {"fraud": "no"}, "by": "x"}, False),
        ({"verdict": "legit", "by": "x"}, False),
        ({"confirmed": 0, "by": "x"}, False),
        ({"cb": 0}, False),
        ({"upset": False, "by": "x"}, False),
        ({"status": "Not Fraud", "by": "x", "team": "y"}, False),
        ({"data": {"review": {"is_fraud": False}}, "by": "x", "team": "y"}, False),
        ({"reason": "product_not_received"}, True),
        ({"is_fraud": True}, True),
        ({"livemode": False, "amount": 0, "country": "NO"}, True),
        ({"flagged": False}, True),
    ],
)
def test_implied_makes_no_yes_of_a_record_that_says_no(said, is_yes):
    scorer = Scorer({"labels": {"implied": True}, "fields": {"ignore": ["flagged"]}})
    scorer.process({"id": 1, "amount": 5})
    if is_yes:
        assert scorer.process({"id": 1} | said, from_labels=True)[0]["label"] is True
    else:
        with pytest.raises(ValueError, match=next(iter(said))):
            scorer.process({"id": 1} | said, from_labels=True)


@pytest.mark.parametrize(
    ("yes", "no"),
    [("stolen", "legit"), ("fraud", "not_fraud"), ("Confirmed", "False Positive"), ("2025-04-01", "")],
)
def test_a_verdict_under_another_name_is_not_read_as_all_yeses(judged, yes, no):
    labels = [{"id": it["id"], "x": yes if it["label"] else no} for it in PAYMENTS]
    assert "'x' in" in judged(EVENTS, "--labels", labels)
    figures = judged(EVENTS, "--labels", labels, "--label", "x", *["--positive", yes] * bool(no), config=None)
    assert "bad_label" not in figures["not_counted"] and "no_label" not in figures["not_counted"]


def test_a_column_of_the_same_name_beats_a_serial_id_and_so_do_several(judged):
    events = rewritten(
        EVENTS, order_id=lambda it: it["id"] + 20, shop=lambda it: it["id"] % 3, no=lambda it: it["id"] // 3
    )
    for names in ["order_id"], ["shop", "no"]:
        labels = [{name: events[it["id"] - 1][name] for name in names} for it in YESES]
        assert judged(events, "--labels", labels)["join"]["events"] == names


def test_own_ids_with_gaps_are_not_the_events(judged):
    labels = [{"id": 1 + n + n // 4, "original": it["id"]} for n, it in enumerate(YESES)]
    assert judged(EVENTS, "--labels", labels)["join"]["labels"] == ["original"]


@pytest.mark.parametrize(
    ("events", "labels"), [("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"), ("%Y%m%d%H", "%Y%m%d%H%M")]
)
def test_each_file_has_its_own_format_under_one_name(judged, events, labels):
    def figures(events, labels, config):
        known = [{"id": it["id"], "time": spelled(it["known"], labels)} for it in YESES]
        return judged(
            rewritten(EVENTS, time=lambda it: spelled(it["time"], events)), "--labels", known, config=config
        )

    for config in None, True:
        found, plain = figures(events, labels, config), figures("%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M", config)
        assert essence(found)[:3] == essence(plain)[:3] and found["not_counted"] == plain["not_counted"]


def test_the_window_fits_the_latest_label_of_each_event_in_any_order(judged):
    labels = [it | {"label": 1} for it in TIMED]
    labels += [{"id": it["id"], "reported_at": spelled(it["time"] + 600), "label": 0} for it in PAYMENTS]
    assert judged(EVENTS, "--labels", labels, config=True)["positives"] == len(YESES)
