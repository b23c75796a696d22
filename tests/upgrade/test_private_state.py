"""A folder of 9c58e95 in which `card` was made private, and kept its plain copies, beside a private object.

Event n has the card `card-zebulon-{n % 4}` and the contact `quux-{n % 4}`. Those before 12 have a label.
"""

import json
import shutil
import subprocess
from pathlib import Path

from deciban.cli import main
from tests.upgrade.story import DECIBAN

FIXTURE = Path(__file__).parents[1] / "fixtures" / "private-v2"


def test_it_opens_whole_and_keeps_no_plain_value(tmp_path, monkeypatch, capsys):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    state, scores = Path("state/state.db"), Path("scores.jsonl")
    assert b"zebulon" in state.read_bytes() and b"quux" in state.read_bytes()
    published = scores.stat().st_size
    with Path("events.jsonl").open("a") as events:
        events.writelines(json.dumps({"id": f"p{n}", "label": n % 4 == 0}) + "\n" for n in range(12, 20))
        events.write(json.dumps({"id": "p20", "contacts": {"quux-0": "friend"}, "label": True}) + "\n")

    assert main(["run", "config.yaml"]) == 0
    assert main(["inspect", "config.yaml", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["weights"]
    counts = [(row["positives"], row["negatives"]) for row in rows if row["feature"][:9] == "contacts."]
    assert sorted(counts) == [(0, 5), (0, 5), (0, 5), (6, 0)]
    seen = scores.read_bytes()[published:] + b"".join(path.read_bytes() for path in state.parent.iterdir())
    assert seen.count(b'"outcome"') == 9 and b"zebulon" not in seen and b"quux" not in seen


def test_the_first_start_leaves_nothing_of_a_state_with_lessons_behind_its_snapshot(tmp_path):
    folder = shutil.copytree(FIXTURE.with_name("upgrade-v2") / "drop" / "folder", tmp_path / "folder")
    config = json.loads((folder / "config.yaml").read_text())
    config["fields"] |= {"private": ["email"], "private_key": "a-key-for-the-tests"}
    (folder / "config.yaml").write_text(json.dumps(config))
    done = subprocess.run([*DECIBAN, "run", "config.yaml"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, "The old state is gone" in done.stderr) == (0, True), done.stderr
