# cython: boundscheck=False, wraparound=False, cdivision=True
"""The outcomes of an entity or a pair, as cells of its row: its events, their yeses, and the latest few.

`at` is the position of the first of those cells, and `kept` is how many of the latest there are.
"""

import math

from deciban.histories import scales
from deciban.histories.table import Table

NEVER = float("-inf")
EVENTS, YESES, LATEST = 0, 1, 2
STEPS_A_SECOND = 2.0**14  # tells apart events that have no time, and leaves a float room for the year 9999
KEPT_BY_RANK, PRIOR_OUTCOMES, MOST_DECIBANS = scales.KEPT_BY_RANK, scales.PRIOR_OUTCOMES, scales.MOST_DECIBANS


def columns(kept: int) -> dict[str, float]:
    return {"events": 0.0, "yeses": 0.0} | {f"outcome_{rank}": NEVER for rank in range(kept)}


def stamp(time: float, label: bool) -> float:
    """An outcome as one number that sorts by time. A no is odd, so at a tie it is the later."""
    return 2.0 * math.floor(time * STEPS_A_SECOND) + (0.0 if label else 1.0)


def count(table: Table, at: int, kept: int, time: float, label: bool, taken_back: bool) -> None:
    if label:
        table.cells[at + YESES] = max(0.0, table.cells[at + YESES] + (-1.0 if taken_back else 1.0))
    rank(table, at + LATEST, kept, stamp(time, label), taken_back)


def rank(table: Table, start: int, length: int, time: float, taken_back: bool) -> None:
    """Put a time into a list that has the latest first, or take it out, leaving the list shorter."""
    end = start + length
    if not taken_back:
        for cell in range(start, end):
            if time > table.cells[cell]:
                table.cells[cell], time = time, table.cells[cell]
        return
    for cell in range(start, end):
        if table.cells[cell] == time:
            for later in range(cell + 1, end):
                table.cells[later - 1] = table.cells[later]
            table.cells[end - 1] = NEVER
            return


def yes_run(table: Table, at: int, kept: int) -> int:
    run = 0
    while run < kept and _is_yes(table.cells[at + LATEST + run]):
        run += 1
    return run


def lift(table: Table, at: int, is_counted: bool, base_rate: float) -> int:
    """Yeses are set against events, since a no may be told far later than a yes of its age, or never.

    The event that asks is left out if it `is_counted`.
    """
    yeses = table.cells[at + YESES]
    return _decibans(yeses, max(0.0, table.cells[at + EVENTS] - is_counted - yeses), base_rate)


def latest_lift(table: Table, at: int, kept: int, base_rate: float) -> int:
    yeses, noes, weight = 0.0, 0.0, 1.0
    for cell in range(at + LATEST, at + LATEST + kept):
        if _is_yes(table.cells[cell]):
            yeses += weight
        elif table.cells[cell] > NEVER:
            noes += weight
        weight *= KEPT_BY_RANK
    return _decibans(yeses, noes, base_rate)


def _is_yes(stamp: float) -> bool:
    return stamp > NEVER and 2.0 * math.floor(stamp / 2.0) == stamp


def _decibans(yeses: float, noes: float, base_rate: float) -> int:
    """The odds of a yes over those of the base rate, towards which they are shrunk."""
    ratio = (yeses * (1.0 - base_rate) + PRIOR_OUTCOMES) / (noes * base_rate + PRIOR_OUTCOMES)
    return int(math.floor(max(-MOST_DECIBANS, min(10.0 * math.log10(ratio), MOST_DECIBANS)) + 0.5))  # noqa: RUF046
