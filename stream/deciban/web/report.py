"""`deciban evaluate --report`: the live page, with its data inside it."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from deciban.events.derived import Parse
from deciban.model.learner import Learner
from deciban.monitor.decisions import Decided, DecisionSpan
from deciban.monitor.exact import Metrics
from deciban.monitor.quality import Point
from deciban.monitor.tally import Bin
from deciban.scoring.state.worker import State
from deciban.web.learned import FeatureDetail, FeatureReading, FeatureRow, parser, summarise
from deciban.web.page import render_page


class Curve(Struct):
    """What acting on every probability at or above each threshold would have done. The highest is first."""

    thresholds: list[float]
    flagged: list[float]
    caught: list[float]
    labels: float
    positives: float


class Column(Struct):
    name: str
    read_as: str
    note: str = ""


class LeftOut(Struct):
    what: str
    count: int
    rows: list[str]  # the first few


class Finding(Struct):
    tone: str  # good, bad, warn or none
    lead: str
    words: str


class Report(Struct):
    title: str
    counts: dict[str, int]
    history: list[Point]
    periods: Sequence[Struct]  # with the ROC AUC of each
    decisions: dict[str, Decided]
    decision_history: dict[str, list[DecisionSpan]]
    metrics: Metrics  # of the whole file
    events_a_day: float | None
    headline: list[Finding]
    doubts: list[str]
    curve: Curve
    calibration: list[Bin]
    findings: list[str] = []  # what the figures rest on, and the answers to what was asked
    columns: list[Column] = []
    left_out: list[LeftOut] = []
    warmed_up: Metrics | None = None  # without the first `warm_up` labels
    row_word: str = "row"
    warm_up: int = 0


def render_report(report: Report, state: State) -> bytes:
    """It holds every feature and value, so that they can be searched with no server."""
    model, parse = summarise(state, limit=None), parser(state)
    facts = msgspec.structs.asdict(report)
    facts["title"] = _encodable("standard input" if report.title == "-" else report.title)
    for key in "doubts", "findings":
        facts[key] = list(map(_encodable, facts[key]))
    facts["details"] = [_read_whole(state.learner, parse, row) for row in model.features]
    shared = {key: facts.pop(key) for key in ("counts", "history", "decisions", "decision_history")}
    return render_page({**shared, "model": model, "report": facts})


def _read_whole(learner: Learner, parse: Parse, row: FeatureRow) -> FeatureDetail:
    reading = FeatureReading(learner, parse, row.feature, row.kind, limit=None)
    for weight in learner.weights(row.feature):
        reading.add(weight)
    return reading.detail()


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="backslashreplace").decode()
