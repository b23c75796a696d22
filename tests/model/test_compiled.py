import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import deciban
from deciban.model import COMPILED

SCRIPT = """
import json
from deciban.model import COMPILED
from tests.model.streams import draw, mixed
from tests.model.test_late_labels import play_late
stream = [(x | {"twin": x.get("country")}, y, p) for x, y, p in draw(3000, mixed)]
stream = [(x | {"note": "any"} if y or i % 3 else x, y, p) for i, (x, y, p) in enumerate(stream)]  # absence
print(json.dumps([COMPILED, play_late(stream, 0), play_late(stream, 40)]))
"""


def run(*paths):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*paths, Path(__file__).parents[2]]))}
    return json.loads(subprocess.check_output([sys.executable, "-P", "-c", SCRIPT], env=environment))


@pytest.mark.long
@pytest.mark.skipif(not COMPILED, reason="the core is not compiled, so there is nothing to compare")
def test_plain_python_gives_the_same_probabilities(tmp_path):
    package = Path(deciban.__file__).parent
    shutil.copytree(package, tmp_path / "deciban", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    plain, compiled = run(tmp_path), run(package.parent)
    assert (plain[0], compiled[0]) == (False, True)
    assert plain[1:] == compiled[1:]
