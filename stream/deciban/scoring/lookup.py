"""One case, as a caller is told of it."""

from typing import Any

import msgspec

from deciban.events.event import NEVER
from deciban.scoring.publisher import Publisher
from deciban.scoring.resume import written
from deciban.scoring.state.case import Case
from deciban.scoring.state.closed import DROPPED, EXPIRED_AS_NO, NO, STOPPED, VOIDED, YES
from deciban.scoring.state.entries import EarlyLabel
from deciban.scoring.state.worker import State

_LABELS: dict[int | None, bool] = {YES: True, NO: False, EXPIRED_AS_NO: False}
_ENDINGS: dict[int | None, str] = {
    YES: "label",
    NO: "label",
    VOIDED: "void",
    STOPPED: "stopped",
    DROPPED: "expired",
    EXPIRED_AS_NO: "expired",
}


def look_up(case_id: str, state: State, publisher: Publisher) -> dict[str, Any] | None:
    """Past `labels.keep`, a closed case is known by its label alone, while its id is remembered."""
    for partition in filter(None, [state.holder(case_id), *state.partitions.values()]):
        entry, ending = partition.entry(case_id), partition.closed.ending(case_id)
        if entry is None and ending is None:
            continue
        label = _LABELS.get(ending) if ending is not None or entry is None else entry.label
        status = "closed" if ending is not None else "open" if label is None else "labelled"
        scores = publisher.scores(case_id, entry) if isinstance(entry, Case) else []
        story = {
            "id": case_id,
            "status": "early_label" if isinstance(entry, EarlyLabel) else status,
            "inputs": entry.scored_features if isinstance(entry, Case) else None,
            "scores": scores,
            "decision": (scores[-1].decision or None) if scores else None,
            "label": label if isinstance(label, bool) else None,
            "label_time": written(entry.labelled_at) if entry and entry.labelled_at != NEVER else None,
            "ending": _ENDINGS.get(ending),
        }
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(story))
        return plain
    return None
