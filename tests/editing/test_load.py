"""`deciban load` replaces the model, and nothing else."""

import subprocess
from collections import Counter
from unittest.mock import ANY

import pytest

from tests.editing.conftest import labels, payments
from tests.upgrade.story import DECIBAN


def rolls_back(daemon):
    daemon.configure(fields={"entities": ["card"]})
    daemon.run(payments(range(100)))
    monday, weights = daemon.export("monday.model"), daemon.stored()["weights"]
    wrong = [each | {"label": True, "card": each["card"] + "b"} for each in payments(range(100, 140))]
    daemon.run([*wrong, *payments(range(140, 160), labelled=False)])
    before = daemon.stored()

    assert "a model of 140 labels" in daemon.command("load", monday)
    after = daemon.stored()
    assert (after["labels"], after["weights"]) == (100, weights)
    for kept in {"open_cases", "histories", "offsets", "input_lines"} & set(before):
        assert after[kept] == before[kept]
    assert (after["open_cases"], after["histories"]) == (20, 40)

    daemon.run(labels(range(140, 160)))
    assert daemon.counts("email")["customer07@example.com"] == (6, 0)
    assert daemon.stored()["labels"] == 120 and len(daemon.published()) == 180

    daemon.command("load", monday)
    daemon.run(payments(range(160, 170)))
    assert sorted(Counter(score["model_id"] for score in daemon.published()).values()) == [10, 20, 160]


def test_a_folder_rolls_back(daemon):
    rolls_back(daemon)


def test_a_group_rolls_back(kafka_daemon):
    rolls_back(kafka_daemon)


def test_it_rolls_forward_to_other_settings_fields_and_histories(daemon, new_daemon):
    better = new_daemon("better")
    better.configure(model={"decorrelate": False}, fields={"entities": ["card"]})
    better.run(payments(range(100)))
    path = better.export("better.model")
    daemon.run([*payments(range(10)), *payments([10], labelled=False)])

    assert "model.decorrelate" in daemon.command("load", path, status=1)
    daemon.configure(model={"decorrelate": False})
    assert "20 histories" in daemon.command("load", path)
    for each in daemon, better:
        each.run(payments([100]))
    assert daemon.published()[-1] | {"model_id": ANY} == better.published()[-1]
    assert daemon.stored()["open_cases"] == 1


@pytest.mark.parametrize("made_with", ["state", "file"])
def test_another_key_is_refused_and_the_state_stays(daemon, new_daemon, made_with):
    other = new_daemon("other")
    for each, key in (daemon, "state"), (other, "file"):
        each.configure(fields={"private": ["card"], "private_key": key})
        each.run(payments(range(len(key))))
    daemon.configure(fields={"private": ["card"], "private_key": made_with})
    assert "another fields.private_key" in daemon.command("load", other.export("m"), status=1)
    assert daemon.stored()["labels"] == len("state")


def test_a_damaged_or_missing_file_and_missing_state_are_named(daemon, new_daemon):
    daemon.run(payments(range(10)))
    path = daemon.folder / "m"
    assert "No such file" in daemon.command("load", path, status=1)
    daemon.export("m")
    assert "state" in new_daemon("empty").command("load", path, status=1)
    path.write_bytes(path.read_bytes()[:-1])
    assert "damaged" in daemon.command("load", path, status=1)
    assert daemon.stored()["labels"] == 10


def test_it_waits_for_a_running_worker_and_takes_a_folder_from_the_command_line(daemon):
    daemon.run(payments(range(10)))
    path, folder = daemon.export("m"), daemon.folder / "piped"
    daemon.config_file.write_text("")
    command = [*DECIBAN, "run", "--input", "-", "--state", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(b'{"shop": "web", "label": true}\n')
        worker.stdin.flush()
        assert worker.stdout.readline()
        for arguments in ("load", path), ("forget", "shop", "web"):
            assert "in use" in daemon.command(*arguments, "--state", folder, status=1)
    assert "a model of 1 labels" in daemon.command("load", path, "--state", folder)
    assert "keeps no state" in daemon.command("load", path, status=1)
