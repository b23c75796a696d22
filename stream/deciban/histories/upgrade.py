"""Format 1 kept no outcomes for all time, nor those of pairs. An entity's start from its last 30 days."""

import math

from deciban.histories.counts import Counts
from deciban.histories.outcomes import columns, stamp
from deciban.histories.scales import LONG, OUTCOMES_KEPT
from deciban.histories.table import KEY

# Until `start_outcomes`, these cells hold the times of the two latest noes.
RENAMED = {"no_time_0": "outcome_0", "no_time_1": "outcome_1"}


def start_outcomes(counts: Counts) -> None:
    entities, yeses = counts.entities, counts.yeses
    share = 1.0 / max(1, len(counts.places))  # an event is in the row of each of its entities
    for key, table, field, row in counts.scan():
        if table is entities:
            own = dict(zip(entities.columns, row, strict=True))
            stored = counts.rows.get(KEY.pack(key, yeses.number, 0)) or yeses.encoded({})
            own |= _outcomes(own, dict(zip(yeses.columns, yeses.decoded(stored), strict=True)))
            counts.all_events += own["events"] * share
            counts.all_yeses += own["yeses"] * share
            counts.all_noes += own["noes_30d"] * share
            counts.rows.put(KEY.pack(key, entities.number, field), entities.encoded(own))
            counts.rows.relieve()


def _outcomes(entity: dict[str, float], yeses: dict[str, float]) -> dict[str, float]:
    no_times = [entity[name] for name in RENAMED.values()]
    # How the older yeses lay among the noes is not known.
    yes_times = [time for name, time in yeses.items() if name.startswith("yes_time") and time > no_times[-1]]
    latest = [stamp(time, True) for time in yes_times if math.isfinite(time)]
    latest += [stamp(time, False) for time in no_times if math.isfinite(time)]
    faded = yeses["yeses_30d"] * math.exp(min(0.0, yeses["last"] - entity["last"]) / LONG)
    blank = columns(OUTCOMES_KEPT)
    return blank | dict(
        zip(blank, (entity["events_30d"], faded, *sorted(latest, reverse=True)), strict=False)
    )
