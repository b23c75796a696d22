"""Writes the fixture of the state folder's format: `python -m tests.files.state_fixture`."""

import shutil
from pathlib import Path

from tests.files.helpers import deciban, payments, write_lines, write_table

FIXTURE = Path(__file__).parents[1] / "fixtures" / "state-folder-v1"
INPUTS = {"lines": "events.jsonl", "table": "events.csv"}  # each has its own kind of position
CONFIG = "output: {file: scores.jsonl, rejects: rejects.jsonl, reasons: 0}\nstate: {dir: state}\n"


def run(folder):
    return deciban("run", "config.yaml", "--input", INPUTS[folder.name], cwd=folder, check=True)


def main():
    rows = list(payments(12))  # nine labels, two open cases and a reject
    rows[9]["label"] = rows[10]["label"] = None
    rows[11]["label"] = "pending"
    shutil.rmtree(FIXTURE, ignore_errors=True)
    for kind, write in ("lines", write_lines), ("table", write_table):
        folder = FIXTURE / kind
        folder.mkdir(parents=True)
        (folder / "config.yaml").write_text(CONFIG)
        write(folder / INPUTS[kind], rows)
        run(folder)


if __name__ == "__main__":
    main()
