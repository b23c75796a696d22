"""Lessons: the training examples that were learned, as the model's changelog holds them."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from deciban.envelope import Format, Migration
from deciban.model.learner import Learner

_LIST_OF = b"\xdd"  # MessagePack's mark for a list, before its length
_pack_into = msgspec.msgpack.Encoder().encode_into


class Lesson(Struct, array_like=True, gc=False):
    id: str | None
    time: float  # of its event; minus infinity if it has none
    features: dict[str, Any]
    yeses: float  # by weight; below 0, it takes back an earlier lesson
    events: float
    inputs: bytes | None  # the model's inputs at scoring, for a label that came later
    whole: bool  # whether it is all that its case has to teach


_LessonV1 = tuple[dict[str, Any], bool, bytes | None]
_LessonV2 = tuple[str | None, float, dict[str, Any], bool, float, bytes | None]


def _lift_v1(old: list[_LessonV1]) -> list[_LessonV2]:
    return [(None, float("-inf"), features, label, 1.0, inputs) for features, label, inputs in old]


def _lift_v2(old: list[_LessonV2]) -> list[Lesson]:
    return [
        Lesson(id, time, x, weight * label, weight, inputs, True)
        for id, time, x, label, weight, inputs in old
    ]


FORMAT = Format(
    "changelog of lessons",
    b"LESN",
    list[Lesson],
    Migration(list[_LessonV1], _lift_v1),
    Migration(list[_LessonV2], _lift_v2),
)


def pack_lesson(lesson: Lesson, packed: bytearray) -> None:
    _pack_into(lesson, packed, -1)


def seal_lessons(packed: bytearray, count: int) -> bytes:
    """`packed` holds `count` lessons, end to end."""
    return FORMAT.seal(Raw(_LIST_OF + count.to_bytes(4) + packed))


def learn(learner: Learner, lesson: Lesson) -> None:
    learner.teach(lesson.features, lesson.yeses, lesson.events, lesson.inputs, lesson.whole)
