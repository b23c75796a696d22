"""What each scored event says beside its score: its value, and the score that the user has today."""

import math
from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.config.schema import Config
from deciban.events.numbers import read_number
from deciban.events.paths import both_spellings, find
from deciban.events.rejects import Rejected
from deciban.monitor.exact import Floats, Predictions, score_key
from deciban.scoring.fates import Fate


class Entries(NamedTuple):
    """For each of some predictions. NaN where the event had no number."""

    places: NDArray[np.intp]  # in the order of time
    values: Floats
    rivals: Floats


class Ledger:
    """It keeps 24 bytes of each event, and nothing if neither field is named."""

    def __init__(self, config: Config, against: str | None) -> None:
        self._decimal = config.input.decimal
        self._names = [
            sorted(both_spellings([it], config.fields)) if it else [] for it in (config.fields.value, against)
        ]
        self._keys, self._numbers = array("q"), array("d")

    def note(self, fates: Iterable[Fate]) -> None:
        for fate in fates if any(self._names) else ():
            if fate.score is not None and fate.record is not None:
                self._keys.append(score_key(fate.id, fate.score.model_version))
                # More evidence need not repeat what the case has.
                places = fate.record.decoded.fields, fate.inputs.features() if fate.inputs else {}
                self._numbers.extend(self._number(names, places) for names in self._names)

    def of(self, predictions: Predictions) -> Entries:
        keys = np.array(self._keys)
        order = np.argsort(keys, kind="stable")
        places = order[np.searchsorted(keys, predictions.keys, "right", order) - 1]
        return Entries(places, *np.array(self._numbers).reshape(-1, 2)[places].T)

    def _number(self, names: list[str], places: Iterable[dict[str, Any]]) -> float:
        found = (it for fields in places for name in names if (it := find(fields, name)) is not None)
        try:
            number = read_number("", next(found, None), self._decimal)
            return float(number) if number is not None and math.isfinite(number) else math.nan
        except (Rejected, OverflowError):
            return math.nan
