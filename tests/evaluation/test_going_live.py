"""`evaluate --save`, then a daemon that replays from the printed time, against one unbroken run."""

import json
from collections import Counter

import pytest
import yaml

from deciban import Scorer, model_file
from deciban.demo.payments import records, simulate
from deciban.events.values import read_time
from tests.files.helpers import write_lines
from tests.scoring.harness import unnamed

pytestmark = pytest.mark.long

PAYMENTS = simulate(days=30, cards=120, seed=4)
DAY = 86400


def seconds(record):
    return read_time(record["time"])


def counts(model):
    """Those of categories, which do not depend on the order of lessons."""
    rows = (row for name in ("merchant", "country", "card") for row in model.learner.weights(name))
    return {(row.feature, row.value): (row.positives, row.negatives) for row in rows}


class Trial:
    def __init__(self, command, folder, on_expiry):
        self._command, self.folder = command, folder
        self.stream = records(PAYMENTS, noes=on_expiry == "drop")
        end = seconds(self.stream[0]) + 20 * DAY
        self.history = [record for record in self.stream if seconds(record) < end]
        self.config = {
            "fields": {"entities": ["card", "merchant"]},
            "labels": {"window": "8d", "on_expiry": on_expiry},
            "model": {"decorrelate": False},
        }

    def call(self, *arguments, **sections):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config | sections))
        status, self.output, self.errors = self._command(*arguments)
        return status

    def save(self, rows):
        path = write_lines(self.folder / "history.jsonl", rows)
        assert self.call("evaluate", path, "--config", "config.yaml", "--save", "start.model", "--json") == 0
        self.figures = json.loads(self.output)
        return self.figures["replay_from"]

    def run(self, rows, name, start="earliest", initial_model=None):
        """Returns what was published, and the model at the end."""
        source = {"file": str(write_lines(self.folder / f"{name}.jsonl", rows)), "start": start}
        state = {"dir": name, "initial_model": initial_model}
        if self.call("run", "config.yaml", input=source, output={"file": f"{name}.out"}, state=state):
            return self.errors
        self.log = self.errors
        assert self._command("inspect", name, "--export", "end.model")[0] == 0
        published = [json.loads(line) for line in (self.folder / f"{name}.out").read_text().splitlines()]
        return published, model_file.read("end.model")


@pytest.fixture(params=["drop", "negative"])
def trial(request, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Trial(command, tmp_path, request.param)


def outcomes(published, ids):
    return Counter((it["id"], it["kind"], it.get("label")) for it in published if it["id"] in ids)


def test_a_replay_ends_as_one_unbroken_run_does(trial):
    start = trial.save(trial.history)
    unbroken, expected = trial.run(trial.stream, "unbroken")
    published, model = trial.run(trial.stream, "live", start, "start.model")
    assert '"cause"' not in trial.log and "WARNING" not in trial.log

    assert seconds(trial.history[0]) + 10 * DAY < read_time(start) < seconds(trial.history[-1])
    replayed = {it["id"] for it in trial.stream if "amount" in it and seconds(it) >= read_time(start)}
    ids = {it["id"] for it in published}
    # Under negative all those cases were open. Under drop, the labelled ones were if their lessons waited.
    closed = {
        it["id"] for it in trial.history if "label" in it and trial.config["labels"]["on_expiry"] == "drop"
    }
    assert replayed - closed <= ids <= replayed
    assert outcomes(published, ids) == outcomes(unbroken, ids)
    assert (model.learner.labels, model.learner.positives) == (
        expected.learner.labels,
        expected.learner.positives,
    )
    assert counts(model) == counts(expected)


def test_histories_count_no_event_twice(trial):
    start = trial.save(trial.history)
    every_reason = {"file": "-", "reasons": 1000}
    last = []
    for source, state in ({}, {}), ({"start": start}, {"initial_model": "start.model"}):
        source["file"] = str(write_lines(trial.folder / "in.jsonl", trial.stream))
        assert trial.call("run", "config.yaml", input=source, output=every_reason, state=state) == 0
        scores = [it for it in map(json.loads, trial.output.splitlines()) if it["kind"] == "score"][-100:]
        last.append({(it["id"], of["feature"]): of["value"] for it in scores for of in it["reasons"]})
    shared = [key for key in last[0].keys() & last[1].keys() if ":" in key[1]]
    assert len(shared) > 500
    assert [last[1][key] for key in shared] == pytest.approx([last[0][key] for key in shared], rel=1e-3)


def with_evidence(stream):
    """Each payment's merchant comes in a second record."""
    for record in stream:
        yield {name: value for name, value in record.items() if name != "merchant"}
        if "merchant" in record:
            yield {name: record[name] for name in ("id", "time", "merchant")}


@pytest.mark.parametrize("saved_by", ["evaluate", "Scorer"])
@pytest.mark.parametrize("form", [list, with_evidence])
def test_after_the_history_every_score_is_that_of_an_unbroken_run(
    command, tmp_path, monkeypatch, form, saved_by
):
    monkeypatch.chdir(tmp_path)
    trial = Trial(command, tmp_path, "negative")
    trial.config |= {"model": {}, "fields": trial.config["fields"] | {"ignore": ["merchant"]}}
    stream, history = list(form(trial.stream)), list(form(trial.history))
    start = trial.save(history)
    if saved_by == "Scorer":
        scorer = Scorer(trial.config)
        for record in history:
            scorer.process(record)
        scorer.save("start.model")
    runs = trial.run(stream, "unbroken"), trial.run(stream, "live", start, "start.model")
    later = {it["id"] for it in stream} - {it["id"] for it in history}
    unbroken, live = ([it for it in published if it["id"] in later] for published, _ in runs)
    assert len(live) > 1500 and unnamed(live) == unnamed(unbroken)


def test_an_event_at_the_last_moment_that_the_history_lacks_is_new(trial):
    last = [it for it in trial.history if "amount" in it][-1]
    history = trial.history[: trial.history.index(last) + 1]
    published, _ = trial.run([*history, last | {"id": "tie"}], "live", trial.save(history), "start.model")
    assert published[-1]["id"] == "tie"


def test_a_file_without_times_is_saved_with_no_time_to_replay_from(trial):
    assert trial.save([{"id": n, "card": f"c{n % 5}", "label": n % 3 == 0} for n in range(50)]) is None
    assert model_file.read("start.model").learner.labels == 50


def test_a_restart_within_the_replay_changes_nothing(trial):
    start = trial.save(trial.history)
    expected, _ = trial.run(trial.stream, "once", start, "start.model")
    trial.run(trial.history[:-300], "twice", start, "start.model")
    published, _ = trial.run(trial.stream, "twice", start, "start.model")
    assert published == expected and '"cause"' not in trial.log


def test_without_a_replay_the_model_is_the_latest_and_holds_no_event(trial):
    trial.save(
        [*trial.history, {"id": "last", "time": trial.history[-1]["time"], "card": "Quux", "by": "Quux"}]
    )
    learned = model_file.read("start.model").learner.labels
    assert trial.figures["labels"] <= learned <= trial.figures["events"]
    _, model = trial.run([], "live", "latest", "start.model")
    assert model.learner.labels == learned and "are lost: set input.start" in trial.log
    stored = (trial.folder / "start.model").read_bytes()
    assert b"Quux" not in stored
    assert not any(record["id"].encode() in stored for record in trial.history[-200:])


def test_another_start_within_the_history_is_refused(trial):
    start = trial.save(trial.history)
    assert f"set input.start to {start}" in trial.run(
        trial.stream, "live", seconds(trial.history[100]), "start.model"
    )


def test_a_history_with_no_open_case_goes_on_after_its_last_event(trial):
    rows = [
        {"id": n, "time": 1_700_000_000 + n, "country": f"c{n % 5}", "label": n % 7 == 0} for n in range(400)
    ]
    rows[250]["time"] += 70 * 365 * DAY
    trial.config["labels"] = {}
    assert trial.save(rows[:300]) == "2023-11-14T22:18:19.001Z"
    published, model = trial.run(rows, "live", trial.figures["replay_from"], "start.model")
    assert [it["id"] for it in published] == [str(n) for n in range(300, 400)]
    assert model.learner.labels == 400


def minutes(count):
    return [{"id": f"e{n}", "time": 1_700_000_000 + 60 * n, "k": n % 3} for n in range(count)]


def test_an_event_that_comes_late_after_the_history_is_new(trial):
    history = [minutes(1)[0] | {"label": True}, *minutes(500)[1:]]
    late = [history[-50] | {"id": "late"}, {"id": "late", "time": history[-1]["time"] + 60, "label": True}]
    published, _ = trial.run(history + late, "live", trial.save(history), "start.model")
    assert [it["kind"] for it in published if it["id"] == "late"] == ["score", "outcome"]


def test_a_correction_for_a_case_that_the_history_closed_is_rejected_and_a_repeat_is_not(trial):
    rows = [row | {"label": False} for row in minutes(600)]
    start = trial.save(rows[:300])
    assert model_file.read("start.model").learner.labels == 300
    rows.insert(302, {"id": "e299", "time": rows[301]["time"], "label": True})
    rows.insert(302, {"id": "e298", "time": rows[301]["time"], "label": False})
    _, model = trial.run(rows, "live", start, "start.model")
    assert (model.learner.labels, model.learner.positives, trial.log.count('"late_label"')) == (600, 0, 1)


@pytest.mark.parametrize("live_ids", [False, True])
def test_a_history_with_no_ids_is_not_learned_again_though_its_last_event_was_late(trial, live_ids):
    rows = [row | {"label": row["k"] == 0} for row in [*minutes(300), minutes(300)[250] | {"id": "last"}]]
    history = [{name: it for name, it in row.items() if name != "id"} for row in rows]
    published, model = trial.run(rows if live_ids else history, "live", trial.save(history), "start.model")
    assert (published, model.learner.labels) == ([], 301)
