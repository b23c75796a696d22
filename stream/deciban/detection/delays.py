"""The `labels` section: a window that fits the delays, and what silence means."""

import math
from collections.abc import Mapping
from itertools import compress

from deciban.config.scalars import written_duration
from deciban.detection.outcomes import Outcomes
from deciban.detection.proposal import Proposal, Verbatim

_UNITS = (86400, 3600, 60)  # seconds
_MARGIN = 1.2  # later labels may be slower than the sample's
_SHORTEST_WINDOW = 600.0  # seconds; a slow producer of labels must not lose them
_WILD = 10  # a delay of so many times the 99th percentile is a placeholder date
_FEW_TIMED = 0.1  # of the noes, if no more than this share have a time, they are only the lack of a yes


def silence_is_no(outcomes: Outcomes, meanings: Mapping[str, bool | None]) -> bool:
    """Whether only the yeses are ever reported."""
    cases = outcomes.cases
    noes = [case for case in cases if case.label is not None and meanings.get(case.label) is False]
    if True not in meanings.values() or outcomes.keys.time is None:
        return False
    if False not in meanings.values():
        return any(case.label is None for case in cases)
    timed = sum(case.label_time is not None for case in noes)
    turns_later = outcomes.has_inserts and any(
        case.label_time for case in cases if meanings.get(case.label or "")
    )
    return bool(noes and (outcomes.label_time or turns_later)) and timed <= _FEW_TIMED * len(noes)


def propose_labels(proposal: Proposal, outcomes: Outcomes, meanings: Mapping[str, bool | None]) -> None:
    negative = silence_is_no(outcomes, meanings)
    delays = outcomes.delays(value for value, it in meanings.items() if it or not negative)
    window = proposal.window
    if delays and delays[-1] > 0:
        window = proposal.window = _propose_window(proposal, outcomes, delays, all_wait=negative)
    else:
        why = "how long an event waits for its label; the sample shows no delays"
        proposal.set("labels.window", Verbatim(duration(window)), why)
    if negative:
        why = "only yeses are reported, so no label within the window is a no"
        proposal.set("labels.on_expiry", "negative", why)
    else:
        proposal.suggest("labels.on_expiry", "negative", "if only the yeses will be reported")
    if negative or any(delays):
        _propose_rate(proposal, outcomes, meanings, window if negative else None)


def _propose_window(proposal: Proposal, outcomes: Outcomes, delays: list[float], *, all_wait: bool) -> float:
    """Where every case waits out the window, the last 1% are not worth the room: they come as corrections."""
    usual, slow = delays[len(delays) // 2], delays[math.ceil(0.99 * len(delays)) - 1] or delays[-1]
    longest = max(delay for delay in delays if delay <= _WILD * slow)
    window = _rounded_up(max(slow * 1.01 if all_wait else longest * _MARGIN, _SHORTEST_WINDOW))
    seen = f"half of the labels came within {duration(usual)}, 99% within {duration(slow)}"
    proposal.set("labels.window", Verbatim(duration(window)), seen)
    times = [case.time for case in outcomes.cases if case.time is not None]
    span = outcomes.latest - min(times, default=-math.inf)
    if outcomes.keys.label_time is None and span < 2 * longest:
        proposal.warnings.append(
            f"the sample spans only {duration(span)}, so it cannot show the slowest labels: "
            "labels.window may be too short"
        )
    return window


def _propose_rate(
    proposal: Proposal, outcomes: Outcomes, meanings: Mapping[str, bool | None], silent_after: float | None
) -> None:
    cases = outcomes.cases
    if silent_after is None:
        cases = [case for case in cases if meanings.get(case.label or "") is not None]
    else:  # the newest have not had the time for a yes
        cases = [it for it in cases if it.time and it.time + silent_after <= outcomes.latest] or cases
    written = (case.event.get(outcomes.keys.config.fields.weight or "") for case in cases)
    weights = [it if isinstance(it, (int, float)) else 1.0 for it in written]
    yeses, events = sum(compress(weights, (meanings.get(it.label or "") for it in cases))), sum(weights)
    if 0 < yeses < events:
        rate = min(float(f"{yeses / events:.2g}"), 0.99)
        why = f"scores start here until labels come: {yeses:,.0f} of {events:,.0f} events were a yes"
        proposal.set("labels.expected_rate", Verbatim(f"{rate:.8f}".rstrip("0")), why)


def _rounded_up(seconds: float) -> float:
    unit = next((unit for unit in _UNITS if seconds >= 2 * unit), 60)
    return max(math.ceil(seconds / unit), 1) * unit


def duration(seconds: float) -> str:
    """Rounded up, as a config writes it."""
    return written_duration(_rounded_up(seconds))
