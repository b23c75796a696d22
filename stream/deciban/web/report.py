"""`deciban evaluate --report`: the live page, with its data inside it."""

from pathlib import Path

from deciban.model.learner import Learner
from deciban.monitor.exact import ExactMonitor
from deciban.web.learned import describe, summarise
from deciban.web.page import render_page


def write_report(path: str, title: str, monitor: ExactMonitor, learner: Learner, notes: list[str]) -> None:
    view, model = monitor.view(), summarise(learner)
    overview = {
        "counts": view.counts,
        "rejects": view.rejects,
        "quality": view.overall,
        "history": view.history,
        "model": model,
        "report": {
            "title": _encodable("standard input" if title == "-" else title),
            "notes": list(map(_encodable, notes)),
            "metrics": monitor.metrics(),
            "thresholds": monitor.thresholds(),
            "details": [
                describe(row.feature, row.kind, learner.weights(row.feature)) for row in model.features
            ],
        },
    }
    Path(path).write_bytes(render_page(overview))


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="backslashreplace").decode()
