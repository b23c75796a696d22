"""The walk-through in the docs gives the records that it shows."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "late-labels.md"


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 3))


def test_the_fraud_example(tmp_path):
    section = PAGE.read_text().split("## A fraud example")[1].split("\n## ")[0]
    commands, shown = (re.findall(f"```{kind}\n(.*?)```", section, re.DOTALL) for kind in ("sh", "json"))
    python = shlex.quote(sys.executable)
    functions = [f'deciban() {{ {python} -m deciban "$@"; }}', f'python3() {{ {python} "$@"; }}']
    script = "\n".join([*functions, *commands])
    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
    assert [rounded(line) for line in output.splitlines()] == [rounded(record) for record in shown]
    assert [rounded(record)["kind"] for record in shown] == ["score", "revision", "outcome"]
