"""Use the installed command as a user would, and print the scores. It reads nothing from the checkout."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from river import datasets

import deciban

COMMAND = Path(sys.executable).with_name("deciban")


def run(*arguments: str, text: str = "") -> str:
    return subprocess.run(
        [COMMAND, *arguments], input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


assert Path(deciban.__file__).is_relative_to(sys.prefix), deciban.__file__
assert Path(deciban.__file__).with_name("py.typed").exists()
rows = [x | {"label": y} for x, y in datasets.Phishing()]

# A table needs the table reader, and a report needs the page's files.
with Path("table.csv").open("w", newline="") as table:
    writer = csv.DictWriter(table, rows[0])
    writer.writeheader()
    writer.writerows(rows)
summary = json.loads(run("evaluate", "table.csv", "--json", "--report", "report.html"))
assert summary["events"] == len(rows) and "<script" in Path("report.html").read_text()

rows += [x | {"label": y} for x, y in datasets.Bananas().take(500)]
scores = run("run", "--input", "-", "--output", "-", text="".join(f"{json.dumps(row)}\n" for row in rows))
assert scores.count("\n") == len(rows)
print(scores, end="")
