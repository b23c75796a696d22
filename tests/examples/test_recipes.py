"""Each recipe in the docs runs as it is written, and does what it says."""

import io
import json
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from statistics import fmean

import pytest

from deciban.cli import main
from deciban.demo.payments import records, simulate

pytestmark = pytest.mark.long

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
STREAM = records(simulate(days=30, cards=100))
EARLIER, LATER = STREAM[:2400], STREAM[2400:]


class Kitchen:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.shell(*commands(PAGE.split("\n## ")[0]))

    def shell(self, *lines):
        python = shlex.quote(sys.executable)
        functions = [f'deciban() {{ {python} -m deciban "$@"; }}', f'python3() {{ {python} "$@"; }}']
        script = "\n".join([*functions, *lines])
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def cook(self, title, **files):
        for name, content in files.items():
            self.write(name.replace("_", "-"), content)
        return self.shell(*commands(PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]))

    def write(self, name, content):
        (self.folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in content))

    def read(self, name):
        return list(map(json.loads, (self.folder / f"{name}.jsonl").read_text().splitlines()))

    def inspect(self, target="fraud.yaml"):
        with chdir(self.folder), redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
            assert main(["inspect", target, "--json"]) == 0
        return json.loads(output.buffer.getvalue())


def commands(section):
    return re.findall("```sh\n(.*?)```", section, re.DOTALL)


def counts(stored, feature):
    return {
        row["value"]: (row["positives"], row["negatives"])
        for row in stored["weights"]
        if row["feature"] == feature
    }


@pytest.fixture
def kitchen(tmp_path):
    return Kitchen(tmp_path / "kitchen")


def test_go_live_from_history(kitchen, tmp_path):
    kitchen.cook("Go live from history", history=EARLIER, payments=STREAM)
    all_along = Kitchen(tmp_path / "all-along")
    all_along.write("payments", STREAM)
    all_along.shell("deciban run fraud.yaml")
    live, expected = kitchen.inspect(), all_along.inspect()
    for key in "labels", "positives", "open_cases", "histories":
        assert live[key] == expected[key] > 0
    assert counts(live, "card") == counts(expected, "card")
    assert len(kitchen.read("scores")) < len(all_along.read("scores"))


def test_route_to_a_review_queue(kitchen):
    assert "The decision 'review' was made" in kitchen.cook(
        "Route to a review queue", history=EARLIER, payments=STREAM
    )
    cards = {record["id"]: record["card"] for record in STREAM if "card" in record}
    scores = [record for record in kitchen.read("scores") if record["kind"] == "score"]
    expected = [f"{each['id']} {cards[each['id']]}" for each in scores if each["decision"] == "review"]
    assert (kitchen.folder / "queue.txt").read_text().splitlines() == expected != []


def test_try_a_challenger(kitchen):
    kitchen.cook("Try a challenger", payments=EARLIER)
    assert {record["name"] for record in kitchen.read("challenger")} == {"with-hours"}
    assert not any("name" in record for record in kitchen.read("scores"))
    kitchen.write("payments", STREAM)
    kitchen.shell("deciban run fraud.yaml", "deciban run challenger.yaml")
    promoted, challenger = kitchen.inspect(), kitchen.inspect("challenger.yaml")
    assert (promoted["fields"], promoted["labels"]) == (challenger["fields"], challenger["labels"])
    assert counts(promoted, "card") == counts(challenger, "card")
    hours_when_loaded = counts(kitchen.inspect("challenger.model"), "time:hour")
    assert {} != hours_when_loaded != counts(promoted, "time:hour")


def test_roll_back(kitchen):
    kitchen.cook("Roll back", payments=EARLIER, tuesday=LATER)
    stored, monday = kitchen.inspect(), kitchen.inspect("monday.model")
    assert stored["weights"] == monday["weights"] != []
    assert stored["input_lines"] == len(STREAM) and stored["open_cases"] > 0


def test_undo_a_batch_of_wrong_labels(kitchen, tmp_path):
    frauds = {record["id"] for record in STREAM if record.get("label")}
    honest = [record["id"] for record in EARLIER[-50:] if record["id"] not in frauds]
    wrong, right = ([{"id": each, "label": label} for each in honest] for label in (True, False))
    unharmed = Kitchen(tmp_path / "unharmed")
    for each, first in (kitchen, wrong), (unharmed, []):
        each.cook("Undo a batch of wrong labels", payments=EARLIER, wrong_labels=first, right_labels=right)
        each.write("later", LATER)
        each.shell("cat later.jsonl >> payments.jsonl", "deciban run fraud.yaml")
    corrected = [record["id"] for record in kitchen.read("scores") if record["kind"] == "correction"]
    assert corrected == honest
    undone, expected = kitchen.inspect(), unharmed.inspect()
    # The cases that are still open may be a turn apart.
    assert counts(undone, "card") == {
        card: (yeses, pytest.approx(noes, abs=4)) for card, (yeses, noes) in counts(expected, "card").items()
    }
    assert fmean(it["probability"] for it in kitchen.read("scores")[-1000:]) < 0.005


def test_erase_a_customer(kitchen):
    assert "Erased" in kitchen.cook("Erase a customer", payments=STREAM)
    assert {"card-7", "card-8"} & set(counts(kitchen.inspect(), "card")) == {"card-8"}


def test_every_recipe_has_a_test():
    titles = re.findall(r"(?m)^## (.+)", PAGE)
    assert all(f"test_{title.lower().replace(' ', '_')}" in globals() for title in titles)
