"""What a label's value means."""

import re
from collections.abc import Iterable
from typing import Any, Final, Literal

from deciban.events import words
from deciban.events.rejects import Rejected, brief
from deciban.events.values import as_text
from deciban.model.values import LABELS

VOID: Final = "void"  # closes a case, and teaches nothing
Label = bool | Literal["void"]
BLANK = re.compile(r"[\W0]*|none|null|n/?a|nan|nat")  # such as -, $0.00 or 0000-00-00
_LONGEST_VERDICT = 40  # characters


class LabelReader:
    """The user's own lists come before the usual spellings, so `positive: [0]` makes 0 a yes."""

    def __init__(
        self,
        positive: Iterable[Any] = (),
        negative: Iterable[Any] = (),
        void: Iterable[Any] = (),
        filled: bool = False,
    ) -> None:
        self._filled = filled
        self._meanings: dict[str, Label] = {
            as_text(spelling): meaning for spelling, meaning in LABELS.items()
        }
        self._meanings |= dict.fromkeys(map(_spelling, positive), True)
        self._meanings |= dict.fromkeys(map(_spelling, negative), False)
        self._meanings |= dict.fromkeys(map(_spelling, void), VOID)
        self._true = self._meanings["true"]
        self._false = self._meanings["false"]

    def read(self, value: Any) -> Label | None:
        if value is None:
            return None
        if value is True:
            return self._true
        if value is False:
            return self._false
        meaning = None
        if not isinstance(value, (dict, list)):
            meaning = self._meanings.get(as_text(value))
            if meaning is None:
                meaning = self._meanings.get(_spelling(value))
        if meaning is None and self._filled:
            return True if value and not BLANK.fullmatch(as_text(value).casefold()) else None
        if meaning is None:
            raise Rejected(
                "bad_label",
                f"the label {brief(value)} is neither yes nor no; "
                "if it is one of them, list it in fields.positive or fields.negative, or else in labels.void",
            )
        return meaning

    def meaning(self, value: Any) -> bool | None:
        """None: it is neither a yes nor a no."""
        try:
            read = self.read(value)
        except Rejected:
            return None
        return read if isinstance(read, bool) else None

    def gainsaying(self, others: dict[str, Any]) -> str | None:
        """Among the fields of a record with no label, besides its id and time, one that says no.

        A dispute has many a `false` that is no verdict, so the more fields, the more plainly it must say so.
        """
        for name, value in others.items():
            is_no = self.meaning(value) is False or _spelling(value) in words.NO
            is_plain = len(others) <= (2 if _spelling(value) == "false" else 1) and value != "NO"
            if acquits(value) or (is_no and (is_plain or words.VERDICT.intersection(words.of(name)))):
                return name
        return None


def acquits(value: Any) -> bool:
    """Whether it says no in words, whatever its field: `legit`, `not_fraud`, `False Positive`."""
    said = words.of(value) if isinstance(value, str) and len(value) < _LONGEST_VERDICT else []
    if not said or said[0] not in words.NEGATIONS:
        return bool(words.INNOCENT.intersection(said[-1:])) and not words.NEGATIONS.intersection(said)
    return said[-1] in words.YES


def _spelling(value: Any) -> str:
    text = as_text(value).strip().casefold()
    try:
        return as_text(float(text))
    except ValueError:
        return text
