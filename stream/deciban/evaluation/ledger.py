"""What an event says beside its score: its time, its value, and the score that the user has today."""

import math
from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.config.schema import Config
from deciban.events.event import NEVER
from deciban.events.numbers import read_number
from deciban.events.paths import both_spellings, find
from deciban.events.rejects import Rejected
from deciban.histories.scales import DAY
from deciban.monitor.exact import Floats, Predictions, score_key
from deciban.scoring.fates import SCORED, Fate


class Entries(NamedTuple):
    """For each of some predictions. NaN where the event had no number."""

    places: NDArray[np.intp]  # in the order of time
    times: Floats | None  # None if most have none; the others have that of the event before
    values: Floats
    rivals: Floats


class Ledger:
    """It keeps 16 bytes of each event, and 16 more if either field is named."""

    def __init__(self, config: Config, against: str | None) -> None:
        self._decimal = config.input.decimal
        self._names = [
            sorted(both_spellings([it], config.fields)) if it else [] for it in (config.fields.value, against)
        ]
        self._keys, self._times, self._numbers = array("q"), array("d"), array("d")

    def note(self, fates: Iterable[Fate]) -> None:
        has_numbers = any(self._names)
        for fate in fates:
            if fate.score is None or fate.record is None:
                continue
            self._keys.append(score_key(fate.id, fate.score.model_version))
            self._times.append(fate.record.decoded.time if fate.what == SCORED else NEVER)
            if has_numbers:
                # More evidence need not repeat what the case has.
                places = fate.record.decoded.fields, fate.inputs.features() if fate.inputs else {}
                self._numbers.extend(self._number(names, places) for names in self._names)

    def of(self, predictions: Predictions) -> Entries:
        keys = np.array(self._keys)
        order = np.argsort(keys, kind="stable")
        places = order[np.searchsorted(keys, predictions.keys, "right", order) - 1]
        times = np.maximum.accumulate(self._times)[places]
        timed = np.isfinite(times)
        numbers = (
            np.array(self._numbers).reshape(-1, 2)[places]
            if self._numbers
            else np.full((len(places), 2), np.nan)
        )
        known = np.maximum(times, times[timed].min()) if 2 * timed.sum() > len(times) else None
        return Entries(places, known, *numbers.T)

    def events_a_day(self, predictions: Predictions, entries: Entries) -> float | None:
        """Labelled or not, and by weight, while these were scored, or else over the whole file.

        Only whole days count, since nights are quiet. The ends are left out, for wild times.
        """
        if entries.times is None:
            return None
        times = np.array(self._times)
        for span in entries.times, times[np.isfinite(times)]:
            start, end = np.quantile(span, [0.02, 0.98], method="nearest")
            if days := (end - start) // DAY:
                events = np.count_nonzero((start <= times) & (times < start + days * DAY))
                return float(events * predictions.weights.mean() / days)
        return None

    def _number(self, names: list[str], places: Iterable[dict[str, Any]]) -> float:
        found = (it for fields in places for name in names if (it := find(fields, name)) is not None)
        try:
            number = read_number("", next(found, None), self._decimal)
            return float(number) if number is not None and math.isfinite(number) else math.nan
        except (Rejected, OverflowError):
            return math.nan
