"""A case from its score, and the scores that it keeps beside that one."""

from typing import Any

import msgspec

from deciban.histories import Visit
from deciban.model.bounds import probability
from deciban.model.row import Row
from deciban.scoring.records import Score
from deciban.scoring.state.case import Case
from deciban.scoring.state.entries import Details, KeptReason, OtherScore, pack

# A case keeps its first score and the latest, so that a flood of evidence costs no more with each piece.
MOST_OTHER_SCORES, MOST_OTHER_BYTES = 19, 64 << 10
_SHARED = OtherScore.__struct_fields__[3:]  # with Details


def as_case(score: Score, inputs: bytes, row: Row, start: float, visit: Visit | None) -> Case:
    time = score.time
    if isinstance(time, int) and time.bit_length() > 63:
        time = float(time)
    reasons = [
        KeptReason(it.feature, it.value, it.log_odds, it.text if type(it.feature) is list else None)
        for it in score.reasons
    ]
    case = Case(start, row, inputs, score.log_odds, score.model_version)
    case.unpacked = Details(
        time,
        score.prior,
        score.revision,
        reasons,
        score.model_id,
        visit,
        score.decision or None,
        score.let_through,
        score.previous_probability,
        None if score.copied is None else msgspec.json.encode(score.copied),
    )
    return case


def mark_revision(score: Score, case: Case) -> None:
    """Make a score the one that follows the last that was published for a case."""
    revision, log_odds = case.details.rescored or (case.details.revision, case.log_odds)
    score.kind, score.revision, score.previous_probability = "revision", revision + 1, probability(log_odds)


def others_with(case: Case, scored: Case) -> list[OtherScore]:
    """A case's other scores, with that of `scored` among them."""
    names = [name for reason in scored.details.reasons for name in _names(reason.feature)]
    features = {name: scored.features[name] for name in names if name in scored.features}
    shared = [getattr(scored.details, name) for name in _SHARED]
    added = OtherScore(features, scored.log_odds, scored.model_version, *shared)
    others = sorted([*(case.details.others or ()), added], key=lambda it: it.revision)
    while len(others) > MOST_OTHER_SCORES or (len(others) > 2 and len(pack(others)) > MOST_OTHER_BYTES):
        del others[1]
    return others


def _names(feature: Any) -> list[Any]:
    return list(feature) if isinstance(feature, (list, tuple)) else [feature]
