"""What is stored is enough to go on exactly, and what does not fit is refused."""

import random

import pytest

from deciban import AgreementClassifier
from deciban.daemon.engine import Engine
from deciban.errors import StoredDataError
from deciban_connectors.contract import Commit
from tests.scoring.harness import Daemon, untidy_stream


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_open", [40, 10_000])
@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
def test_batches_snapshots_and_restarts_change_no_byte_of_the_output(on_expiry, max_open, seed):
    labels = {"window": 60, "on_expiry": on_expiry, "max_open": max_open}
    records = list(untidy_stream(seed))
    steady, shaken = Daemon(labels=labels), Daemon(labels=labels, stored=True)
    steady.send(*records)
    rng = random.Random(seed)
    while records:
        size = rng.choice([1, 2, 7, 100])
        shaken.send(*records[:size])
        del records[:size]
        if rng.random() < 0.2:
            shaken.snapshot()
        if rng.random() < 0.4:
            shaken.restart()
    assert shaken.raw_scores == steady.raw_scores
    assert shaken.raw_rejects == steady.raw_rejects
    assert shaken.engine.dump_model() == steady.engine.dump_model()
    assert steady.counts["expired"] > 50 < steady.learned


def test_a_commit_holds_what_changed_however_many_cases_are_open():
    sizes = []
    for count in 10, 5000:
        daemon = Daemon(stored=True)
        daemon.send(*[{"id": number, "a": 1} for number in range(count)])
        daemon.send(*[{"id": f"closed {number}", "a": 1, "label": number % 2} for number in range(count)])
        daemon.send({"id": "new", "a": 1}, {"id": 5, "label": True})
        [lessons], [(_, changes)] = daemon.last_commit.lessons, daemon.last_commit.case_changes
        sizes.append(len(lessons) + len(changes))
    assert sizes[1] < 1.2 * sizes[0]


def test_a_run_without_state_builds_none():
    daemon = Daemon()
    daemon.send({"id": 1, "a": 1}, {"id": 2, "a": 1, "label": 1})
    assert daemon.last_commit == Commit(scores=daemon.raw_scores)


def test_a_shorter_window_and_a_lower_cap_apply_to_new_cases_after_a_restart():
    before = Daemon(stored=True, labels={"window": 1000})
    before.send(*[{"id": number, "time": 0, "a": 1} for number in range(100)])
    after = Daemon(stored=True, labels={"window": 10, "max_open": 50})
    after.cases = before.cases
    after.restart()
    after.send(*[{"id": number, "time": 1, "a": 1} for number in range(100, 150)])
    held = after.engine.open_cases
    after.pass_time(20)
    assert 0 < after.engine.open_cases < held <= 50
    after.pass_time(1001)
    assert after.engine.open_cases == 0


def test_damaged_or_misplaced_state_is_refused():
    daemon = Daemon(stored=True)
    daemon.send({"id": 1, "a": 1, "label": 1})
    engine = daemon.engine
    stored = [daemon.model, daemon.lessons[0], daemon.cases[-1][1]]
    loaders = [engine.load_model, engine.learn, lambda entry: engine.load_cases(0, entry)]
    for number, load in enumerate(loaders):
        with pytest.raises(StoredDataError, match="damaged"):
            load(stored[number][:-1] + bytes([stored[number][-1] ^ 1]))
        with pytest.raises(StoredDataError, match="not a"):
            load(stored[number - 1])
    assert daemon.learned == 1


def test_state_of_another_model_is_refused_but_can_be_inspected():
    stored, other = Daemon(model={"half_life": 500}).model, Daemon()
    with pytest.raises(StoredDataError, match=r"model\.half_life: 500.*config gives null.*start anew"):
        other.engine.load_model(stored)
    inspector = Engine(other.config, check_fit=False)
    inspector.load_model(stored)
    assert inspector.learner.settings.half_life == 500


def test_named_pairs_fit_their_own_state():
    daemon = Daemon(model={"pairs": [["a", "b"]]}, stored=True)
    daemon.send({"a": 1, "b": "x", "label": 1})
    daemon.restart()
    assert daemon.learned == 1


def test_a_daemon_starts_from_a_model_file_and_then_needs_it_no_more(tmp_path):
    model, path = AgreementClassifier(), tmp_path / "model"
    for number in range(50):
        model.learn_one({"a": number % 3}, number % 3 == 0)
    model.save(path)
    daemon = Daemon(stored=True, state={"initial_model": str(path)})
    with pytest.raises(StoredDataError, match=r"model\.symmetric"):
        Daemon(state={"initial_model": str(path)}, model={"symmetric": True})
    path.unlink()
    daemon.restart()
    [record] = daemon.send({"a": 0})
    assert (record["probability"], record["model_version"]) == (model.predict_proba_one({"a": 0})[True], 50)
    with pytest.raises(StoredDataError, match=r"cannot read state\.initial_model"):
        Daemon(state={"initial_model": str(path)})
