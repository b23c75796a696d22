# cython: binding=False, always_allow_keywords=False
"""A learner that threads take turns at. The two calls made for every event have a short way in."""

from queue import SimpleQueue
from typing import Any

from deciban.model import bounds, snapshot
from deciban.model.learner import Learner
from deciban.model.values import plain_event, plain_label, plain_weight


class Shared:
    """threading.Lock would cost a tenth of an event. This is a benaphore: it waits only when it must.

    The GIL makes the counting atomic, since threads switch only at a call or a loop.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self._threads = 0  # the one whose turn it is, and those that wait
        self._turns: SimpleQueue[None] = SimpleQueue()

    def __enter__(self) -> Learner:
        self._take()
        return self.learner

    def __exit__(self, *_: object) -> None:
        self._give()

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return revive, (self.dump(),)

    def dump(self) -> bytes:
        with self as learner:
            return snapshot.dump(learner)

    def _take(self) -> None:
        self._threads += 1
        if self._threads > 1:
            self._turns.get()

    def _give(self) -> None:
        self._threads -= 1
        if self._threads:
            self._turns.put(None)

    def probabilities(self, x: Any) -> dict[Any, float]:
        event = x if type(x) is dict else plain_event(x)
        self._take()
        try:
            yes = bounds.probability(self.learner.score(event))
        finally:
            self._give()
        return {False: 1.0 - yes, True: yes}

    def learn(self, x: Any, y: Any, w: Any) -> None:
        event = x if type(x) is dict else plain_event(x)
        label = y if type(y) is bool else plain_label(y)
        weight = 1.0 if type(w) is float and w == 1.0 else plain_weight(w)
        self._take()
        try:
            self.learner.learn(event, label, weight)
        finally:
            self._give()


def revive(sealed: bytes) -> Shared:
    """Users' pickles refer to this by name."""
    return Shared(snapshot.load(sealed))
