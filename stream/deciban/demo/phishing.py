"""`deciban demo`: river's phishing pages through the daemon's loop."""

from typing import Any

import msgspec
from river import datasets

from deciban.config import load_config
from deciban.daemon.run import run
from deciban.demo.replay import Replay
from deciban.demo.summary import summary_lines
from deciban.monitor.live import Monitor
from deciban.web.server import serving

EVENTS_PER_SECOND = 10.0


def rows() -> list[dict[str, Any]]:
    return [
        {"id": f"page-{number}", **features, "label": label}  # type: ignore[dict-item]
        for number, (features, label) in enumerate(datasets.Phishing(), 1)
    ]


def run_demo(port: int | None) -> None:
    """With a port, the stream is paced and the page is served until Ctrl-C."""
    events = list(map(msgspec.json.encode, rows()))
    config = load_config(None, {"input": {"file": "-"}, "http": {"port": port}})
    print(f"Is it phishing? {len(events):,} real web pages, each scored before its label is learned.")
    if port is not None:
        print(f"They arrive at {EVENTS_PER_SECOND:g} a second. Open the address below; Ctrl-C stops.")
    print(flush=True)
    monitor = Monitor()
    monitor.about = "Real web pages. A yes means phishing."
    scorer = run(
        config,
        connector=Replay(events, monitor, None if port is None else EVENTS_PER_SECOND),
        monitor=monitor,
        serve=serving,
    )
    print(*summary_lines(monitor.view(), scorer.state.learner), sep="\n")
    print("\nNext: `deciban demo --serve` for the live page, or `deciban evaluate YOUR.csv --label NAME`.")
