"""A state folder of the first release opens whole, and a run goes on from it."""

import json
import shutil

import pytest

from tests.files.helpers import deciban
from tests.files.state_fixture import FIXTURE, INPUTS, run

LATE_LABEL = {"lines": '{"id": "000009", "label": true}\n', "table": "000009,,,,,,True\n"}


@pytest.mark.parametrize(("kind", "lines"), [("lines", 12), ("table", 13)])
def test_the_first_format_is_opened_and_resumed(tmp_path, kind, lines):
    folder = shutil.copytree(FIXTURE / kind, tmp_path / kind)
    scores, rejects = (folder / "scores.jsonl").read_bytes(), (folder / "rejects.jsonl").read_bytes()
    stored = json.loads(deciban("inspect", folder / "state", "--json").stdout)
    assert (stored["labels"], stored["open_cases"]) == (9, 2)
    assert (stored["input_lines"], stored["output_bytes"]) == (lines, len(scores))
    by_postcode = [row for row in stored["weights"] if row["feature"] == "postcode"]
    assert sum(row["positives"] + row["negatives"] for row in by_postcode) == 9

    with (folder / INPUTS[kind]).open("a") as events:
        events.write(LATE_LABEL[kind])
    run(folder)
    *before, outcome = (folder / "scores.jsonl").read_bytes().splitlines(keepends=True)
    assert b"".join(before) == scores and (folder / "rejects.jsonl").read_bytes() == rejects != b""
    outcome = json.loads(outcome)
    assert (outcome["kind"], outcome["id"], outcome["model_version"]) == ("outcome", "000009", 9)
    assert outcome["probability"] == json.loads(before[9])["probability"]
