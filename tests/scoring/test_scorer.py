"""`deciban.Scorer`, beside `deciban run`."""

import copy
import json
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import yaml

from deciban import AgreementClassifier, Scorer
from deciban.cli import main
from deciban.demo.payments import records, simulate
from tests.files.helpers import write_lines
from tests.scoring.harness import unnamed, untidy_stream
from tests.upgrade import story

KEY = "a-secret-of-some-length"
PAYMENTS = records(simulate(days=14, cards=100, seed=4))
FRAUD = {
    "fields": {"entities": ["card", "device"], "times": ["time"], "private": ["card"], "private_key": KEY},
    "labels": {"window": "5d", "on_expiry": "negative", "expected_rate": 0.01},
    "output": {"decisions": {"review": 0.02}, "copy": ["card"], "rescore": True, "name": "a"},
}
UNTIDY = list(untidy_stream(2, 2000))
STREAMS = {
    "fraud": (FRAUD, PAYMENTS),
    "held back": ({"labels": {"window": "100s"}, "fields": {"entities": ["card"]}}, UNTIDY),
    "sampled": (
        {
            "fields": {"due": "due", "weight": "w"},
            "labels": {"window": "90.5s", "void": ["pending"], "corrections": True, "max_open": 40},
            "model": {"pairs": None, "half_life": 300},
        },
        UNTIDY,
    ),
}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(config, stream):
    """What a daemon with a state folder publishes and rejects."""
    write_lines(Path("in.jsonl"), stream)
    output = config.get("output", {}) | {"file": "out.jsonl", "rejects": "rejects.jsonl"}
    files = {"input": {"file": "in.jsonl"}, "output": output, "state": {"dir": "state"}}
    Path("config.yaml").write_text(yaml.safe_dump(config | files))
    assert main(["run", "config.yaml"]) == 0
    return [
        list(map(json.loads, Path(name).read_text().splitlines())) for name in ("out.jsonl", "rejects.jsonl")
    ]


def play(scorer, stream):
    published, errors = [], []
    for record in stream:
        try:
            published += scorer.process(record)
        except ValueError as error:
            errors.append((error.cause, str(error)))
    return published, errors


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.long
def test_it_gives_what_a_daemon_publishes_and_rejects(name, caplog):
    config, stream = STREAMS[name]
    published, rejects = run(config, stream)
    own = [
        (it["cause"], f"{it['cause']}: {it['message']}") for it in rejects if it["cause"] != "unmatched_label"
    ]
    assert bool(own) == (name == "held back")
    for source in config, "config.yaml", Path("config.yaml"):
        caplog.clear()
        assert play(Scorer(source), stream) == (published, own)
        assert caplog.text.count("unmatched_label") == len(rejects) - len(own)


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.long
def test_saved_and_loaded_it_goes_on_alike(name):
    config, stream = STREAMS[name]
    scorer, published = Scorer(config), []
    for start in range(0, len(stream), 400):
        published += play(scorer, stream[start : start + 400])[0]
        scorer.save("a.model")
        assert KEY.encode() not in Path("a.model").read_bytes()
        scorer = Scorer.load("a.model", {"fields": {"private_key": KEY}} if config is FRAUD else None)
    assert unnamed(published) == unnamed(play(Scorer(config), stream)[0])


def test_copies_go_on_alike_and_apart():
    config, stream = STREAMS["held back"]
    scorer = Scorer(config)
    play(scorer, stream[:500])
    copies = copy.deepcopy(scorer), pickle.loads(pickle.dumps(scorer))
    expected = play(scorer, stream[500:])
    assert [play(each, stream[500:]) for each in copies] == [expected] * 2


def test_the_private_key_is_never_saved_and_must_be_the_same():
    scorer = Scorer(FRAUD)
    play(scorer, PAYMENTS[:50])
    scorer.save("a.model")
    assert KEY.encode() not in pickle.dumps(scorer) and b"card-" not in Path("a.model").read_bytes()
    for copied in copy.copy(scorer), copy.deepcopy(scorer):
        assert copied.preview(PAYMENTS[50]) == scorer.preview(PAYMENTS[50])
    with pytest.raises(ValueError, match=r"give Scorer\.load the config"):
        Scorer.load("a.model")
    with pytest.raises(ValueError, match=r"another fields\.private_key"):
        Scorer.load("a.model", {"fields": {"private_key": "another"}})


@pytest.mark.parametrize("target", ["config.yaml", "state"])
@pytest.mark.long
def test_a_daemons_export_scores_as_the_daemon_does(target):
    """Under its own names, with a code, an ignored field and decisions: the file alone must know them."""
    names = {"id": "ref", "time": "at", "label": "fraud"}
    stream = [
        {names.get(name, name): value for name, value in record.items()}
        | ({} if "label" in record else {"zip": 1000 + len(record["card"]) * 7 + n % 5, "noise": n})
        for n, record in enumerate(PAYMENTS)
    ]
    fields = names | {"entities": ["card", "device"], "categorical": ["zip"], "ignore": ["noise"]}
    config = {
        "fields": fields,
        "labels": FRAUD["labels"],
        "output": {"decisions": {"a": 0.001}, "reasons": 50},
    }
    before, _ = run(config, stream[:-1])
    assert main(["inspect", target, "--export", "a.model"]) == 0
    expected = run(config, stream)[0][len(before)]
    assert unnamed(Scorer.load("a.model").process(stream[-1])) == unnamed([expected])
    assert {"zip", "card:count_30d"} < {str(reason["feature"]) for reason in expected["reasons"]}
    assert len(Scorer.load("a.model", {"output": {"reasons": 2}}).preview(stream[-1])["reasons"]) == 2


def test_an_estimators_file_opens_with_its_arguments():
    model = AgreementClassifier(symmetric=True, pairs=None, half_life=20)
    for number in range(40):
        model.learn_one({"a": number % 2 == 0}, number % 4 != 1)
    model.save("a.model")
    assert (
        Scorer.load("a.model").preview({"a": True})["probability"]
        == model.predict_proba_one({"a": True})[True]
    )


@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
def test_a_released_model_file_opens_with_its_histories_and_says_what_it_lacks(on_expiry, caplog):
    path = Path(__file__).parents[1] / "fixtures" / "upgrade-v2" / on_expiry / "history.model"
    for config in story.sections(on_expiry, 2), None:
        scorer = Scorer.load(path, config)
        scorer.process(story.event(story.UPGRADE)[1])
        assert scorer.case(story.UPGRADE)["inputs"]["card:count_30d"] == story.UPGRADE // 30
        assert ("holds no config" in caplog.text) == (config is None)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"id": "p", "time": "soon", "a": 1}, "bad_time"),
        ({"id": "pay-3", "label": "maybe"}, "bad_label"),
        ({"id": ["p"], "a": 1}, "bad_id"),
        ({"id": "p"}, "empty"),
        ({"id": "p", "time": 4e9, "card": ["a", "b"]}, "bad_feature"),
        ({"id": "pay-3", "note": "x" * 1_000_001}, "too_large"),
        ({"id": "p", "a": object()}, "not_json"),
        ({"id": "p", ("a", "b"): 1}, "not_json"),
        ([1], "not_object"),
        ({"id": "p", "a": json.loads('{"a":' * 40 + "1" + "}" * 40)}, "too_deep"),
    ],
)
def test_a_reject_is_an_error_and_changes_nothing(record, cause):
    scorer = Scorer(FRAUD)
    play(scorer, PAYMENTS[:30])
    before = pickle.dumps(scorer)
    for call in scorer.process, scorer.preview:
        with pytest.raises(ValueError, match=cause) as caught:
            call(record)
        assert pickle.loads(pickle.dumps(caught.value)).cause == cause
    assert pickle.dumps(scorer) == before


def test_a_preview_is_the_score_and_changes_nothing():
    scorer = Scorer(FRAUD)
    play(scorer, PAYMENTS[:-1])
    before, previewed = pickle.dumps(scorer), scorer.preview(PAYMENTS[-1])
    assert pickle.dumps(scorer) == before
    assert previewed == scorer.process(PAYMENTS[-1])[0]


def test_a_case_from_its_score_to_its_label():
    private = {"private": ["id"], "private_key": KEY}
    scorer = Scorer({"fields": private, "output": {"decisions": {"review": 0.5}}})
    assert scorer.case(7) is None
    [first] = scorer.process({"id": 7, "a": "x"})
    [revision] = scorer.process({"id": "7", "b": 2})
    story = {"inputs": {"a": "x", "b": 2}, "scores": [first, revision], "decision": "review", "label": None}
    story |= {"label_time": None, "ending": None}
    assert scorer.case(np.int64(7)) == {"id": revision["id"], "status": "open", **story}
    scorer.process({"id": 7, "label": False})
    scorer.process({"id": 8, "label": True})
    assert [(scorer.case(id)["status"], scorer.case(id)["label"]) for id in (7, 8)] == [
        ("closed", False),
        ("early_label", True),
    ]


def test_a_case_says_what_closed_it():
    labels = {"window": "100s", "keep": "1h", "on_expiry": "negative", "void": ["unsure"]}
    decisions = {"block": {"expected_value": 1000}}
    scorer = Scorer({"fields": {"value": "a"}, "labels": labels, "output": {"decisions": decisions}})
    for case_id, value in ("label", 1), ("void", 1), ("expired", 1), ("stopped", 1e6):
        scorer.process({"id": case_id, "time": 0, "a": value})
    scorer.process({"id": "label", "time": 1, "label": True})
    scorer.process({"id": "void", "time": 1, "label": "unsure"})
    for time in range(2, 150):
        scorer.process({"id": time, "time": time, "a": 1})
    endings = ["label", "void", "expired", "stopped"]
    assert [scorer.case(it)["ending"] for it in endings] == endings
    assert scorer.case("label")["label_time"] == "1970-01-01T00:00:01Z"


def test_a_record_of_the_labels_topic():
    scorer = Scorer({"input": {"labels_time": "at"}, "labels": {"implied": True}})
    scorer.process({"id": 1, "time": 0, "a": 1})
    [outcome] = scorer.process({"id": 1, "at": 5, "reason": "stolen"}, from_labels=True)
    assert (outcome["kind"], outcome["label"]) == ("outcome", True)


def test_values_of_python_numpy_and_pandas_are_read_as_json_has_them():
    pairs = [
        (np.int64(3), 3),
        (np.float32(0.1), 0.1),
        (np.True_, True),
        (Decimal("1.5"), 1.5),
        (np.array([1, 2]), [1, 2]),
        (("a", "b"), ["a", "b"]),
        ({"b", "a"}, ["a", "b"]),
        (timedelta(minutes=2), 120.0),
        (np.timedelta64(2, "m"), 120.0),
        (date(2025, 3, 1), "2025-03-01"),
        (datetime(2025, 3, 1, 9, tzinfo=UTC), "2025-03-01T09:00:00+00:00"),
        (pd.Timestamp("2025-03-01 09:00"), "2025-03-01T09:00:00"),
        (np.datetime64("2025-03-01T09:00", "ns"), "2025-03-01T09:00:00"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (math.inf, 1e150),
        ("half \ud83d", "half \ufffd"),
        *[(gap, None) for gap in (math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"))],
    ]
    scorer = Scorer()
    scorer.process(pd.Series({"id": 1} | {n: given for n, (given, _) in enumerate(pairs)}, dtype=object))
    assert scorer.case(1)["inputs"] == {str(n): it for n, (_, it) in enumerate(pairs) if it is not None}


def test_what_the_caller_changes_afterwards_is_not_learned():
    scorer, event = Scorer(), {"id": 1, "features": {"a": "x"}}
    scorer.process(event)
    event["features"]["a"] = scorer.case(1)["inputs"]["a"] = "y"
    assert scorer.case(1)["inputs"] == {"a": "x"}


def test_a_dict_is_checked_as_a_file_is_and_what_does_io_is_ignored(monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    io = {
        "kafka": {"sasl": {"password": "${UNSET}"}},
        "input": {"topic": "${UNSET}"},
        "state": {"dir": "state"},
    }
    config = FRAUD | io | {"fields": FRAUD["fields"] | {"private_key": "${KEY}"}}
    config["labels"] = FRAUD["labels"] | {"window": timedelta(days=5)}
    assert play(Scorer(config), PAYMENTS[:900]) == play(Scorer(FRAUD), PAYMENTS[:900])
    assert not list(Path().iterdir())
    for mistake, said in (
        ({"labels": {"windw": "1d"}}, "did you mean"),
        ({"labels": {"window": 7}}, "labels.window"),
    ):
        with pytest.raises(ValueError, match=said):
            Scorer(mistake)


def test_threads_lose_nothing():
    scorer, interval = Scorer({"fields": {"entities": ["card"]}}), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            done = pool.map(
                scorer.process, ({"id": n, "card": n % 9, "label": n % 5 == 0} for n in range(2000))
            )
            assert sorted(outcome["model_version"] for [outcome] in done) == list(range(2000))
    finally:
        sys.setswitchinterval(interval)


def test_it_imports_no_connector_and_reads_no_clock():
    program = """
import sys, time
from deciban import Scorer
time.time = time.monotonic = time.perf_counter = None
scorer = Scorer({"fields": {"entities": ["card"]}})
scorer.process({"id": 1, "time": 0, "card": "c"}), scorer.process({"id": 1, "label": True})
barred = "deciban_connectors.files", "deciban_connectors.kafka", "deciban.daemon", "kafka", "aiohttp", "river"
sys.exit([name for name in sys.modules if name.startswith(barred)] or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
