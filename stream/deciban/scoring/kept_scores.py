"""A case from its score, and the scores that it keeps beside that one."""

from typing import Any

import msgspec

from deciban.histories import Visit
from deciban.model.bounds import probability
from deciban.model.row import Row
from deciban.scoring.records import Score
from deciban.scoring.state.entries import Case, KeptReason, OtherScore, pack

# A case keeps its first score and the latest, so that a flood of evidence costs no more with each piece.
MOST_OTHER_SCORES, MOST_OTHER_BYTES = 19, 64 << 10
_SHARED = OtherScore.__struct_fields__[1:]  # with Case


def as_case(score: Score, inputs: bytes, row: Row, start: float, visit: Visit | None) -> Case:
    time = float(score.time) if isinstance(score.time, int) and score.time.bit_length() > 63 else score.time
    reasons = [
        KeptReason(it.feature, it.value, it.log_odds, it.text if type(it.feature) is list else None)
        for it in score.reasons
    ]
    case = Case(start, row, inputs, time, score.log_odds, score.prior, score.revision, reasons)
    case.model_version, case.model_id, case.visit = score.model_version, score.model_id, visit
    case.decision, case.let_through = score.decision or None, score.let_through
    case.previous_probability = score.previous_probability
    if score.copied is not None:
        case.copied = msgspec.json.encode(score.copied)
    return case


def mark_revision(score: Score, case: Case) -> None:
    """Make a score the one that follows the last that was published for a case."""
    revision, log_odds = case.rescored or (case.revision, case.log_odds)
    score.kind, score.revision, score.previous_probability = "revision", revision + 1, probability(log_odds)


def others_with(case: Case, scored: Case) -> list[OtherScore]:
    """A case's other scores, with that of `scored` among them."""
    names = [name for reason in scored.reasons for name in _names(reason.feature)]
    features = {name: scored.features[name] for name in names if name in scored.features}
    added = OtherScore(features, *[getattr(scored, name) for name in _SHARED])
    others = sorted([*(case.others or ()), added], key=lambda it: it.revision)
    while len(others) > MOST_OTHER_SCORES or (len(others) > 2 and len(pack(others)) > MOST_OTHER_BYTES):
        del others[1]
    return others


def _names(feature: Any) -> list[Any]:
    return list(feature) if isinstance(feature, (list, tuple)) else [feature]
