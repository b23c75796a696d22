"""The README's way from raw payments to a daemon runs as it is written, in an empty folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.broker.cluster import DEADLINE, unique, wait_until
from tests.broker.server import free_ports
from tests.web.harness import Client

README = (Path(__file__).parents[2] / "README.md").read_text()
WALK = README.split("\n## From raw payments to a daemon\n")[1].split("\n## ")[0]


def test_from_raw_payments_to_a_daemon(broker, tmp_path):
    walk = WALK.replace('"127.0.0.1:9092"}', f'"127.0.0.1:9092", group: {unique("readme")}}}')
    walk = walk.replace("127.0.0.1:9092", broker.bootstrap).replace("8080", str(*free_ports(1)))
    for name in "events", "labels", "scores", "rejects":  # the broker is shared
        walk = re.sub(rf'(?<=: ){name}\b|(?<="){name}(?=")', broker.create_topic(name), walk)
    *prepare, open_shop, post, serve, send = re.findall("```sh\n(.*?)```", walk, re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    place = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}

    def shell(script, timeout=None):
        done = subprocess.run(["bash", "-ec", script], capture_output=True, timeout=timeout, **place)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "A budget of 1%" in shell("".join(prepare))
    assert "window: 6d" in (tmp_path / "config.yaml").read_text()

    def beside(start, script):
        log, command = (
            tmp_path / "daemon.log",
            ["bash", "-ec", start.replace("deciban run", "exec deciban run")],
        )
        with log.open("w") as stderr, subprocess.Popen(command, stderr=stderr, **place) as daemon:
            try:
                wait_until(lambda: "/\n" in log.read_text() or daemon.poll(), "the daemon")
                assert daemon.poll() is None, log.read_text()
                Client(re.search(r"serving (\S+)", log.read_text())[1]).await_readiness()
                return list(map(json.loads, shell(script, 2 * DEADLINE).splitlines()))
            finally:
                daemon.terminate()

    answer, charged_back, case = beside(open_shop, post)
    assert (case["scores"], case["label"], charged_back["kind"]) == ([answer], True, "outcome")
    first, outcome, second = beside(serve, send)
    assert answer | {"model_id": first["model_id"]} == first
    assert [record["kind"] for record in (first, outcome, second)] == ["score", "outcome", "score"]
    assert second["probability"] > first["probability"] > 0.01
    assert (outcome["label"], second["decision"]) == (True, "review")
    assert any(
        "first time with this country for this card" in reason.get("text", "") for reason in first["reasons"]
    )
