"""The forest in its stored form. What is loaded is checked, since compiled code looks it up unchecked."""

import sys
from array import array

from deciban.model.features.feature import Feature
from deciban.model.leaves.forest import Forest
from deciban.model.leaves.tree import Tree
from deciban.model.stored import version_3 as stored

_FIELDS = stored.Tree.__struct_fields__


def dump(forest: Forest) -> stored.Forest:
    columns, sample = forest.columns, forest.sample
    return stored.Forest(
        columns=[
            None
            if feature is None
            else stored.Column(
                feature.order, columns.kinds[slot], columns.gains[slot], _packed(sample.column(slot))
            )
            for slot, feature in enumerate(columns.features[: columns.span])
        ],
        trees=[stored.Tree(*[getattr(tree, name)[: tree.size] for name in _FIELDS]) for tree in forest.trees],
        facts=_packed(sample.all_facts()),
        threshold=sample.threshold,
        oldest=forest.oldest,
        lessons=forest.lessons,
        due=forest.due,
        random=sample.random,
    )


def load(forest: Forest, saved: stored.Forest, features: dict[int, Feature]) -> None:
    columns, sample = forest.columns, forest.sample
    sample.restore(_unpacked(saved.facts))
    for slot, column in enumerate(saved.columns):
        sample.open_column(slot)
        columns.seat(slot, None, 0)
        if column is not None:
            if features[column.feature].column >= 0:
                raise ValueError("a feature has two columns")
            columns.seat(slot, features[column.feature], column.kind)
            columns.gains[slot] = column.gain
            sample.restore_column(slot, column.kind, _unpacked(column.values))
    for number, tree in enumerate(saved.trees):
        forest.plant(number, _tree(tree, forest))
    forest.oldest, forest.lessons, forest.due = saved.oldest, saved.lessons, saved.due
    sample.threshold, sample.random = saved.threshold, saved.random


def _tree(saved: stored.Tree, forest: Forest) -> Tree:
    tree = Tree()
    for node, left in enumerate(saved.left):
        if left and not (node < tree.size == left < len(saved.left) - 1 and tree.branch(node)):
            raise ValueError("a tree has a leaf out of place")
    for name in _FIELDS:
        values, room = getattr(saved, name), getattr(tree, name)
        if len(values) != tree.size:
            raise ValueError("a tree lacks part of a leaf")
        setattr(tree, name, values + room[tree.size :])
    for left, column, minus, levels in zip(saved.left, saved.column, saved.minus, saved.levels, strict=True):
        if left and not forest.columns.can_split(column, minus, bool(levels)):
            raise ValueError("a leaf has a condition on no feature")
    return tree


def _packed(native: bytes) -> bytes:
    return _little_endian(array("d", native)).tobytes()


def _unpacked(packed: bytes) -> "array[float]":
    return _little_endian(array("d", packed))


def _little_endian(values: "array[float]") -> "array[float]":
    if sys.byteorder == "big":
        values.byteswap()
    return values
