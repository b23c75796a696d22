"""Lessons: the training examples that were learned, as the model's changelog holds them."""

from typing import Any

from msgspec import Struct

from deciban.envelope import Format, Migration
from deciban.model.row import Row, Slots


class Lesson(Struct, array_like=True, gc=False):
    id: str | None
    time: float  # of its event; minus infinity if it has none
    row: bytes  # by the slots of its batch
    yeses: float  # by weight; below 0, it takes back an earlier lesson
    events: float
    inputs: bytes | None  # the model's inputs at scoring, for a label that came later
    whole: bool  # whether it is all that its case has to teach


class Lessons(Struct, array_like=True):
    """A batch's. They bring their own names, since each worker has other slots."""

    names: list[str]
    lessons: list[Lesson]


_LessonV1 = tuple[dict[str, Any], bool, bytes | None]
_LessonV2 = tuple[str | None, float, dict[str, Any], bool, float, bytes | None]


def _lift_v1(old: list[_LessonV1]) -> list[_LessonV2]:
    return [(None, float("-inf"), features, label, 1.0, inputs) for features, label, inputs in old]


def _lift_v2(old: list[_LessonV2]) -> Lessons:
    slots = Slots()
    lessons = [
        Lesson(id, time, slots.packed(Row(x)), weight * label, weight, inputs, True)
        for id, time, x, label, weight, inputs in old
    ]
    return Lessons(slots.names, lessons)


FORMAT = Format(
    "changelog of lessons",
    b"LESN",
    Lessons,
    Migration(list[_LessonV1], _lift_v1),
    Migration(list[_LessonV2], _lift_v2),
)
