"""What a label's value means."""

from collections.abc import Iterable
from typing import Any, Final, Literal

from deciban.events import words
from deciban.events.limits import MAX_NAME_LENGTH
from deciban.events.rejects import Rejected, brief
from deciban.events.values import as_text
from deciban.model.values import LABELS

VOID: Final = "void"  # closes a case, and teaches nothing
Label = bool | Literal["void"]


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
            return True if value and as_text(value).strip() else None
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

    def gainsaying(self, others: dict[str, Any], prefix: str = "") -> str | None:
        """Among the fields of a record with no label, besides its id and time, one that says no."""
        for key, value in others.items():
            is_verdict = not words.VERDICT.isdisjoint(words.of(key[:MAX_NAME_LENGTH]))
            if isinstance(value, dict):
                if not prefix and (name := self.gainsaying(value, key + ".")):
                    return name
            elif is_verdict or (len(others) == 1 and value is False):
                said = _spelling(value)
                if value is not None and (said in words.NO or self._meanings.get(said, True) is not True):
                    return prefix + key
        return None


def _spelling(value: Any) -> str:
    text = as_text(value).strip().casefold()
    try:
        return as_text(float(text))
    except ValueError:
        return text
