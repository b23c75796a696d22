# cython: boundscheck=False, wraparound=False, cdivision=True
"""A leaf's conditions in words: as a rule for `weights`, and as they hold of one event for its reason."""

from collections.abc import Callable
from typing import Any

from deciban.model import flat
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.leaves import columns as slots
from deciban.model.leaves import tree as trees
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.tree import Tree
from deciban.model.leaves.walk import Walk
from deciban.model.reasons import Reason

Say = Callable[[Any, Any], str | None]  # a derived feature and its value in words; None for any other
INFINITE = float("inf")
TOKENS_SAID = 3


class Condition:
    """All that the splits above a leaf ask of one column, or of one difference."""

    def __init__(self, column: int, minus: int) -> None:
        self.column, self.minus = column, minus
        self.low, self.high, self.levels, self.takes_missing = -INFINITE, INFINITE, -1, True
        self.text = ""  # its `bounds`, once it is narrowed

    def narrow(self, split: "flat.Leaf", side: int) -> None:
        self.takes_missing = self.takes_missing and split.missing == side
        if split.levels:
            self.levels &= split.levels if side else ~split.levels
        elif side:
            self.low = max(self.low, split.cut)
        else:
            self.high = min(self.high, split.cut)

    def bounds(self) -> str:
        if self.high == INFINITE:
            return "present" if self.low == -INFINITE else f"over {self.low:,.15g}"
        if self.low == -INFINITE:
            return f"up to {self.high:,.15g}"
        return f"over {self.low:,.15g} and up to {self.high:,.15g}"

    def rule(self, columns: Columns) -> str:
        feature, is_number = columns.features[self.column], columns.numbers >> self.column & 1
        if self.levels != -1:
            levels = feature.levels
            ways = [
                _shown(levels[at])
                for at in range(len(levels))
                if self.levels >> at & 1 and levels[at] is not None
            ]
        elif self.low == INFINITE:
            ways = []
        elif self.minus != slots.ZERO:
            ways = [f"minus {columns.features[self.minus].name} {self.text}"]
        else:
            ways = [self.text if is_number else f"evidence {self.text}"]
        return (
            " or ".join(ways + ["missing" if is_number else "new or missing"] * self.takes_missing)
            or "another value"
        )


def conditions(tree: Tree, leaf: int) -> list[Condition]:
    """From the root down. The tree keeps them, since numbers are slow to write."""
    kept: list[Condition] | None = tree.conditions[leaf]
    if kept is not None:
        return kept
    found: dict[int, Condition] = {}
    node = leaf
    while node:
        split = flat.leaf(tree.leaves, tree.leaves[node].parent)
        key = split.column * trees.NODES + split.minus
        condition = found.pop(key, None) or Condition(split.column, split.minus)
        condition.narrow(split, node - split.left)
        found[key], node = condition, tree.leaves[node].parent
    for condition in found.values():
        condition.text = condition.bounds()
    kept = tree.conditions[leaf] = list(found.values())[::-1]
    return kept


def rule(tree: Tree, leaf: int, columns: Columns) -> tuple[str, ...]:
    """What a leaf asks of each of its features, in the model's order."""
    asked: dict[Feature, list[str]] = {}
    seated = columns.features
    for condition in conditions(tree, leaf):
        asked.setdefault(seated[condition.column], []).append(condition.rule(columns))
        if condition.minus != slots.ZERO:
            asked.setdefault(seated[condition.minus], [])
    return tuple([", ".join(asked[it]) or "any" for it in sorted(asked, key=_order)])


def reason(walk: Walk, group: int, readings: Readings, log_odds: float, say: Say | None) -> Reason:
    """It is worded as the group's strongest leaf."""
    visit = flat.visit(walk.visits, walk.strongest(group))
    involved: list[Feature] = []  # in the model's order
    phrases: list[str] = []
    for condition in conditions(walk.trees[visit.leaves[visit.node].tree], visit.node):
        column, minus = condition.column, condition.minus
        number = walk.row[column] - walk.row[minus]
        is_difference = visit.used >> column & visit.used >> minus & 1 and number == number
        for side in range(2):
            slot = minus if side else column
            if not visit.used >> slot & 1:
                continue
            feature = walk.features[slot]
            _involve(feature, involved)
            if is_difference:
                other = walk.features[column]
                said = f"{other.name} minus {feature.name} {condition.text}" if side else None
            else:
                said = None if say is None else say(feature.name, readings.value_of(feature))
                if said is None and number == number and walk.numbers >> column & 1:
                    said = f"{feature.name} {condition.text}"
                said = said or _stated(feature.name, readings.of(feature))
            if said is not None and said not in phrases:
                phrases.append(said)
    names, values = [], []
    for feature in involved:
        names.append(feature.name)
        values.append(readings.value_of(feature))
    return Reason(names, values, log_odds, ", and ".join(phrases))


def _involve(feature: Feature, involved: list[Feature]) -> None:
    at = 0
    for other in involved:
        if other is feature:
            return
        at += other.order < feature.order
    involved.insert(at, feature)


def _order(feature: Feature) -> int:
    return feature.order


def _stated(name: Any, reading: Reading | None) -> str:
    if reading is None or type(reading.value) is not list:
        return f"{name} is {_shown(None if reading is None else reading.held())}"
    telling = [_shown(token) for token, _, _ in sorted(reading.tokens, key=_weakness)[:TOKENS_SAID]]
    more = " and more" * (len(reading.value) > len(telling) > 0)
    return f"{name} has {', '.join(telling) or 'nothing that is known'}{more}"


def _weakness(token: tuple[Any, float, float]) -> float:
    return -abs(token[1])


def _shown(value: Any) -> str:
    return "missing" if value is None else str(value).lower() if type(value) is bool else str(value)
