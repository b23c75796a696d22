"""`run` on a file that is out of order keeps every yes, or stops."""

import json
import random
from tempfile import mkdtemp

import pytest

from tests.evaluation.exports import DAY, rewritten, simulate, without
from tests.files.helpers import write_lines

ROWS = list(simulate(900))
EVENTS = rewritten(ROWS, "label", "known")
LABELS = sorted(
    ({"id": it["id"], "time": it["known"], "label": 1} for it in ROWS if it["label"]),
    key=lambda it: it["time"],
)
ORDERS = {
    "newest first": lambda rows: rows[::-1],
    "by card": lambda rows: sorted(rows, key=lambda it: it["id"] % 60),
    "shuffled": lambda rows: random.Random(1).sample(rows, len(rows)),
    "months swapped": lambda rows: rows[:200] + rows[450:700] + rows[200:450] + rows[700:],
}


@pytest.fixture(params=["in memory", "stored"])
def run(command, tmp_path, request):
    """The yeses that stand at the end, or the error."""

    def run(events, labels=None):
        state = f"state: {{dir: {mkdtemp(dir=tmp_path)}}}" * (request.param == "stored")
        (tmp_path / "c.yaml").write_text("labels: {on_expiry: negative, window: 4d}\n" + state)
        files = ["--input", write_lines(tmp_path / "events.jsonl", events)]
        files += ["--labels", write_lines(tmp_path / "labels.jsonl", labels)] if labels else []
        status, output, errors = command("run", tmp_path / "c.yaml", *files)
        last = {it["id"]: it["label"] for it in map(json.loads, output.splitlines()) if "label" in it}
        return errors.splitlines()[-1] if status else sum(last.values())

    return run


@pytest.mark.parametrize("order", ORDERS)
def test_yeses_do_not_become_noes(run, order):
    stream = sorted(EVENTS + LABELS, key=lambda it: it["time"])
    for result in run(ORDERS[order](EVENTS), LABELS), run(ORDERS[order](stream)):
        assert result == len(LABELS) or "sort the file by time" in str(result)


def test_labels_apart_from_all_events_or_with_no_time_stop_the_run(run):
    assert "sort the file" in run(EVENTS + LABELS) and "sort the file" in run(LABELS + EVENTS)
    assert "labels have no time" in run(EVENTS, [without(it, "time") for it in LABELS])


def test_wrong_clocks_and_stray_labels_do_not(run):
    events = rewritten(EVENTS, time=lambda it: it["time"] - 365 * DAY * (it["id"] % 20 == 0))
    strays = [it | {"id": f"old {it['id']}"} for it in LABELS[:30]]
    assert run(events, LABELS + strays) == len(LABELS)
