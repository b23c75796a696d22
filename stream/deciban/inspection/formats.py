"""Weights as a table, JSON or CSV. Features and values are users' text, and stay text in each."""

import csv
import heapq
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from deciban.errors import DecibanError
from deciban.model.learner import Learner
from deciban.model.weights import Weight
from deciban.terminal import inert, printable

_FEATURES_SHOWN = 15
_VALUES_SHOWN = 6
_WIDEST_CELL = 40


def chosen_weights(learner: Learner, name: str | None) -> Iterator[Weight]:
    if name is None:
        return learner.weights()
    features = {_plain(feature): feature for feature, _, _ in learner.strengths()}
    parts = tuple(features.get(part) for part in name.split(" & "))
    if name not in features and len(parts) > 1 and None not in parts:
        return learner.weights(parts)  # of leaves that are not among the strongest
    if name not in features:
        known = ", ".join(map(repr, itertools.islice(features, 50))) or "none"
        raise DecibanError(f"the model has no feature {name!r}; its strongest are {known}")
    return learner.weights(features[name])


def write_json(out: BinaryIO, summary: dict[str, Any], weights: Iterable[Weight]) -> None:
    """One object, written a weight at a time, since there may be millions."""
    out.write(msgspec.json.encode(summary)[:-1] + b',"weights":[')
    for number, weight in enumerate(weights):
        out.write((b",\n" if number else b"\n") + msgspec.json.encode(weight._asdict()))
    out.write(b"\n]}\n")


def write_csv(out: BinaryIO, weights: Iterable[Weight]) -> None:
    # Excel reads UTF-8 only after a byte-order mark. Quotes keep a semicolon from starting a new cell.
    text = io.TextIOWrapper(out, "utf-8-sig", "backslashreplace", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(Weight._fields) + "\r\n")
    writer.writerows(map(_spreadsheet_cell, weight) for weight in weights)
    text.detach()


def summary_lines(summary: dict[str, Any]) -> list[str]:
    rows = []
    for name, value in summary.items():
        if isinstance(value, dict):
            text = ", ".join(f"{key}: {json.dumps(item)}" for key, item in value.items())
        else:
            text = value if isinstance(value, str) else f"{value:,.0f}"
        rows.append(f"{name.replace('_', ' '):<14}{printable(text)}")
    return rows


def weight_lines(learner: Learner, weights: Iterable[Weight] | None) -> list[str]:
    """These weights, or else a few of each of the strongest features."""
    if weights is not None:
        return _table(weights)
    strongest = learner.strengths()
    shown = [_telling(learner.weights(feature)) for feature, _, _ in strongest[:_FEATURES_SHOWN]]
    footer = (
        f"The strongest {len(shown)} of {len(strongest):,} features; --feature, --json and --csv show more."
    )
    return [*_table(itertools.chain.from_iterable(shown)), "", footer]


def _telling(weights: Iterator[Weight]) -> list[Weight]:
    """The values that moved scores most in all, in the model's own order."""
    chosen = heapq.nlargest(
        _VALUES_SHOWN,
        enumerate(weights),
        key=lambda item: abs(item[1].log_odds) * (item[1].positives + item[1].negatives),
    )
    return [weight for _, weight in sorted(chosen, key=lambda item: item[0])]


def _table(weights: Iterable[Weight]) -> list[str]:
    rows = [("feature", "value", "positives", "negatives", "log-odds")]
    for feature, value, positives, negatives, log_odds in weights:
        rows.append(
            (_cell(feature), _cell(value), f"{positives:,.0f}", f"{negatives:,.0f}", f"{log_odds:+.3f}")
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>>", widths, strict=True))
        for row in rows
    ]


def _cell(value: Any) -> str:
    text = printable(_plain(value))
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def _plain(value: Any) -> str:
    if isinstance(value, tuple):
        return " & ".join(map(_plain, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _spreadsheet_cell(value: Any) -> str | float:
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return value
    return inert(_plain(value))
