"""State that outgrows its cache gives the same results, and a user's cap loses as little as it can."""

import json
import logging
import random
import re

import pytest

from deciban import Scorer
from deciban.daemon.advice import Advisor
from deciban.daemon.forecast import Forecast
from deciban.histories import Histories, counts, sweeps
from deciban.scoring import batch
from deciban.scoring.state import worker
from deciban_connectors.contract import Batch, Record
from deciban_connectors.disk import rows
from tests.scoring.harness import Daemon, unnamed, untidy_stream

SECTIONS = {"fields": {"entities": ["card"], "due": "due"}, "output": {"rescore": True}}


@pytest.mark.long
@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
def test_a_scorer_with_no_folder_gives_the_same_results_from_its_own_disk(on_expiry, monkeypatch, tmp_path):
    def results(scorer, records):
        for record in records:
            try:
                yield unnamed(scorer.process(record))
            except ValueError as error:
                yield str(error)

    config = SECTIONS | {"labels": {"window": "300s", "on_expiry": on_expiry}}
    records = list(untidy_stream(7))
    expected = list(results(Scorer(config), records))
    monkeypatch.setattr(worker, "CACHE_BYTES", 0)
    monkeypatch.setattr(counts, "CACHE_BYTES", 500)
    monkeypatch.setattr(rows, "RELIEF_ROWS", 20)
    scorer = Scorer(config)
    scorer.state.histories.rows.cache_bytes = 0
    assert list(results(scorer, records[:2000])) == expected[:2000]
    assert scorer.state.histories.rows.on_disk and scorer.state.stores[0].rows.on_disk
    assert scorer.state.gauges()["disk_bytes"] > 50_000
    scorer.save(tmp_path / "model")
    assert list(results(Scorer.load(tmp_path / "model"), records[2000:])) == expected[2000:]


def test_a_case_does_not_hold_its_features_names():
    def size(name):
        daemon = Daemon()
        daemon.send(*[{"id": number, name: 1, "b": "x", "label": number % 2} for number in range(50)])
        daemon.send({"id": "open", name: 1, "b": "x"})
        assert daemon.engine.scorer.case("open")["inputs"] == {name: 1, "b": "x"}
        return daemon.state.room.size

    assert size("a") == size("a" * 100) < size("a" * 200)


def test_cases_are_filed_anew_when_the_config_changes_what_they_wait_for():
    before = Daemon(
        stored=True, cache_bytes=0, fields={"entities": ["card"]}, labels={"on_expiry": "negative"}
    )
    for number in range(400):
        card = f"c{number // 4}"
        before.send({"id": number, "time": number, "card": card}, {"id": number, "label": number // 4 % 2})
    before.send(*[{"id": f"open {number}", "time": 400, "card": "new"} for number in range(3)])
    output = {"rescore": True, "decisions": {f"over {step}": step / 50 for step in range(1, 50)}}
    after = Daemon(stored=True, cache_bytes=0, fields={"entities": ["card"]}, output=output)
    after.take_over(before)
    assert after.state.room.held == 400
    revised = [
        each["id"] for each in after.send({"id": "open 0", "label": True}) if each["kind"] == "revision"
    ]
    assert revised == ["open 1", "open 2"]


@pytest.mark.parametrize(("cap", "reached"), [({"max_open": 50}, 100), ({"max_open_bytes": 30_000}, None)])
def test_a_yes_for_a_case_outside_the_sample_reaches_its_entity_within_the_cap(cap, reached):
    daemon = Daemon(fields={"entities": ["card"]}, labels=cap)
    daemon.send(*[{"id": number, "time": number, "card": f"c{number}"} for number in range(1000)])
    daemon.send(*[{"id": number, "time": 1000, "label": True} for number in range(900, 1000)] * 2)
    histories = daemon.state.histories.histories
    runs = [histories.read({"card": f"c{n}"}, 1000).inputs.get("card:yes_run", 0) for n in range(900, 1000)]
    assert daemon.counts["joined_labels"] < 20 and max(runs) == 1 and daemon.rejects == []
    room = daemon.state.room
    assert room.entries <= room.max_entries and room.size + room.kept_size <= room.max_size
    assert sum(runs) == reached or (reached is None and sum(runs) > daemon.counts["joined_labels"])


def test_a_cap_that_is_lowered_is_reached_in_steps(monkeypatch):
    monkeypatch.setattr(batch, "ENDINGS_AT_ONCE", 100)
    before, after = Daemon(stored=True, cache_bytes=0), Daemon(stored=True, labels={"max_open": 100})
    before.send(*[{"id": number, "a": 1} for number in range(3000)])
    after.take_over(before)
    after.send({"a": 1})
    assert 2500 < after.state.open_cases < 3000
    after.send(*[{"a": 1}] * 200)
    assert 70 < after.state.open_cases <= 100


def test_evictions_from_the_histories_are_counted_and_logged(caplog):
    daemon = Daemon(fields={"entities": ["card"]}, model={"max_entities": 100})
    daemon.send(*[{"time": number, "card": f"c{number}"} for number in range(500)])
    Advisor(daemon.config).note(daemon.last_results, daemon.state, 0.0)
    evicted = 500 - daemon.state.gauges()["entities"]
    assert daemon.counts["evicted_entities"] == evicted >= 400
    assert f"model.max_entities (100): {evicted} entity values were evicted" in caplog.text


def test_a_sweep_of_large_histories_takes_one_stretch_and_spares_the_busy(monkeypatch):
    monkeypatch.setattr(sweeps, "SWEPT_ROWS", 200)
    histories, rng, sizes = Histories(["card"], 2000), random.Random(1), []
    for number in range(10_000):
        for card in f"c{number}", f"busy {number % 100}":
            histories.apply(histories.read({"card": card, "amount": rng.random()}, number).update)
        sizes.append(len(histories))
    assert 1980 <= min(sizes[3000:]) <= max(sizes) == 2000
    assert histories.take_evictions()[0] == 10_100 - len(histories)
    assert all(histories.read({"card": f"busy {n}"}, 1e4).inputs["card:count_30d"] == 100 for n in range(100))


def test_the_forecast_follows_from_the_rate_the_window_and_the_size_of_a_case(caplog):
    daemon = Daemon(labels={"window": 90 * 86_400, "keep": "10d"})
    forecast = Forecast(daemon.config)
    with caplog.at_level(logging.INFO):
        for start in range(0, 3000, 500):
            daemon.send(*[{"id": n, "time": n / 2000, "a": 1} for n in range(start, start + 500)])
            forecast.note(daemon.last_results, daemon.state)
    [said] = caplog.records
    cases, terabytes = re.search(r"about ([\d,]+) cases.*: ([\d.]+) TB of disk", said.message).groups()
    assert int(cases.replace(",", "")) == pytest.approx(2000 * 100 * 86_400, rel=0.03)
    assert 1 < float(terabytes) * 1e12 / (2000 * 100 * 86_400) / (daemon.state.room.size / 3000) < 3


def test_a_batch_that_runs_out_of_time_leaves_its_last_records():
    daemon = Daemon()
    records = [Record(json.dumps({"id": number, "a": 1}).encode(), number) for number in range(5)]
    daemon.engine.decode(records)
    commit, results = daemon.engine.process(Batch(records, caught_up=[0], seconds=-1.0), 0.0)
    assert (commit.left, results.events, len(commit.outputs["scores"])) == (4, 1, 1)
    commit, _ = daemon.engine.process(Batch(records[1:]), 0.0)
    assert (commit.left, daemon.state.open_cases) == (0, 5)
