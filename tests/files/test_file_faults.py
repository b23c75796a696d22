"""The real command under kill -9, a full disk, and pipes that close or stall."""

import gzip
import json
import random
import re
import resource
import select
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from tests.files.helpers import COMMAND, deciban, payments, write_lines, write_table

pytestmark = pytest.mark.long

EXAMPLE = Path(__file__).parents[2] / "config" / "files.yaml"
EVENTS = 12_000


def untidy_stream():
    """Labelled events, late labels, cases that expire, and bad records."""
    late = []
    for number, row in enumerate(payments(EVENTS)):
        row.update(time=1_700_000_000 + 600 * number, note="x" * 400)
        if number % 3:
            label = {"id": row["id"], "label": row.pop("label")}
            late += [label] if number % 30 != 1 else []
        yield row
        if len(late) > 50:
            yield late.pop(0)
        if number % 97 == 0:
            yield ["not an event"]


class Folder:
    def __init__(self, path, events, suffix=""):
        self.path = path
        self.scores, self.rejects = path / f"scores.jsonl{suffix}", path / "rejects.jsonl"
        self.command = [*COMMAND, "run", str(EXAMPLE), "--input", str(events), "--output", str(self.scores)]

    def run(self, **options):
        return subprocess.run(self.command, cwd=self.path, capture_output=True, text=True, **options)

    def start(self):
        return subprocess.Popen(self.command, cwd=self.path, stderr=subprocess.DEVNULL)

    def size(self):
        return self.scores.stat().st_size if self.scores.exists() else 0

    def outputs(self):
        return self.scores.read_bytes(), self.rejects.read_bytes()


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("input") / "events.jsonl", untidy_stream())


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, events):
    folder = Folder(tmp_path_factory.mktemp("undisturbed"), events)
    assert folder.run().returncode == 0
    scores, rejects = folder.outputs()
    assert scores.count(b"\n") > 1.6 * EVENTS and rejects.count(b"not_object") == len(range(0, EVENTS, 97))
    return scores, rejects


def run_through_kills(folder, times):
    rng, kills = random.Random(times), 0
    for _ in range(times):
        before = folder.size()
        with folder.start() as process:
            while process.poll() is None and folder.size() <= before:
                time.sleep(0.001)
            time.sleep(rng.choice([0, 0, 0.003, 0.03]))  # 0: between the write and its commit
            process.kill()
        kills += process.returncode == -signal.SIGKILL
    assert kills and folder.run().returncode == 0


def test_a_table_is_resumed_after_kills_too(tmp_path, tmp_path_factory):
    table = write_table(tmp_path / "events.csv", list(payments(2 * EVENTS)))
    calm, killed = Folder(tmp_path_factory.mktemp("calm"), table), Folder(tmp_path, table)
    assert calm.run().returncode == 0
    run_through_kills(killed, 3)
    assert killed.outputs() == calm.outputs() and calm.outputs()[0].count(b"\n") == 2 * EVENTS


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_killed_again_and_again_it_writes_the_undisturbed_files(tmp_path, events, undisturbed, suffix):
    folder = Folder(tmp_path, events, suffix)
    run_through_kills(folder, 3 if suffix else 6)
    scores, rejects = folder.outputs()
    assert (gzip.decompress(scores) if suffix else scores, rejects) == undisturbed


@pytest.mark.parametrize(
    ("room", "output", "causes"),
    [
        (2_000, "-", ["free space"]),
        (900_000, "-", ["free space"]),
        (400_000, "scores.jsonl", ["cannot write scores.jsonl"]),
        # Later batches are sized by the clock, so either file may fill first.
        (2_500_000, "scores.jsonl", ["cannot write scores.jsonl", "free space"]),
    ],
)
def test_a_full_disk_is_named_and_leaves_the_last_commit(tmp_path, events, undisturbed, room, output, causes):
    folder = Folder(tmp_path, events)
    config = tmp_path / "config.yaml"  # with closed cases kept, the state would always fill the disk first
    config.write_text(EXAMPLE.read_text().replace("\nlabels:\n", "\nlabels:\n  keep: 0\n"))
    folder.command[-5], folder.command[-1] = str(config), output
    full = folder.run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert any(cause in full.stderr.splitlines()[-1] for cause in causes)
    resumed = folder.run()
    assert resumed.returncode == 0
    unnamed = partial(re.sub, rb'"model_id":"\w+"', b"")  # the config differs
    if output == "-":  # a pipe cannot be cut back, so it gets the uncommitted batch twice
        lines = dict.fromkeys(unnamed((full.stdout + resumed.stdout).encode()).splitlines())
        assert list(lines) == unnamed(undisturbed[0]).splitlines()
    else:
        assert list(map(unnamed, folder.outputs())) == list(map(unnamed, undisturbed))


def test_a_pipe_is_scored_line_by_line_and_its_state_is_kept(tmp_path):
    command = [*COMMAND, "run", "--input", "-", "--output", "-", "--state", str(tmp_path)]
    versions = []
    for row in payments(2):
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            process.stdin.write(json.dumps(row).encode() + b"\n")
            assert select.select([process.stdout], [], [], 60)[0]
            versions.append(json.loads(process.stdout.readline())["model_version"])
            process.terminate()
            assert process.wait(60) == 0
    assert versions == [0, 1]


def test_a_closed_output_pipe_ends_the_run_in_one_line(events):
    command = [*COMMAND, "run", "--input", str(events), "--output", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.stdout.close()
        errors = process.stderr.read()
    assert errors.splitlines()[-1] == "deciban: stopped: the reader of standard output has closed it"


def test_standard_output_that_is_the_input_is_refused(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", payments(3))
    with source.open("ab") as appended:
        command = [*COMMAND, "run", "--input", str(source), "--output", "-"]
        result = subprocess.run(command, stdout=appended, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "same file as the input" in result.stderr
    assert deciban("run", "--input", source, "--output", "-").stdout.count("\n") == 3
