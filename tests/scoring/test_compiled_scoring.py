"""The scoring part gives the same bytes, compiled or not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import deciban
import deciban_connectors
from deciban.model import COMPILED

SCRIPT = """
from deciban.scoring import batch
from tests.scoring.harness import Daemon, untidy_stream
print(batch.__file__.endswith(".py"))
for on_expiry, max_open in ("drop", 10_000), ("negative", 40):
    daemon = Daemon(stored=True, labels={"window": 60, "on_expiry": on_expiry, "max_open": max_open})
    daemon.send(*untidy_stream(0))
    print(daemon.raw_scores, daemon.raw_rejects, daemon.changelogs, daemon.counts)
"""


def run(folder):
    paths = [folder, Path(deciban_connectors.__file__).parents[1], Path(__file__).parents[2]]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    return subprocess.check_output([sys.executable, "-P", "-c", SCRIPT], env=environment).split(b"\n", 1)


@pytest.mark.long
@pytest.mark.skipif(not COMPILED, reason="the core is not compiled, so there is nothing to compare")
def test_plain_python_publishes_and_stores_the_same_bytes(tmp_path):
    package = Path(deciban.__file__).parent
    shutil.copytree(package, tmp_path / "deciban", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    plain, compiled = run(tmp_path), run(package.parent)
    assert (plain[0], compiled[0]) == (b"True", b"False")
    same = plain[1] == compiled[1]  # pytest would take minutes to show how they differ
    assert same
