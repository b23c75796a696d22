"""The river estimator."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np
from river import base
from river.utils import dataframe, pretty

from deciban.mini_batches import listed, rows_of
from deciban.model.edits import FIXED
from deciban.model.learner import Learner
from deciban.model.prediction import Prediction
from deciban.model.reasons import Explanation
from deciban.model.settings import Settings
from deciban.model.shared import Shared
from deciban.model.values import plain_event, plain_label, plain_weight
from deciban.model.weights import Weight
from deciban.saving import write_whole


class AgreementClassifier(base.Classifier):
    """Scores yes-or-no events by counting how each value has gone with the label.

    It takes raw dicts of booleans, strings, numbers and lists of tokens, with no scaler or encoder.
    None and NaN are missing values, and features may come and go. It is safe to share among threads.

    Parameters
    ----------
    symmetric
        Keep one weight a feature, `ln(agreed / disagreed)`. Values must then be True/False, 1/0 or +1/-1.
    decorrelate
        Learn how much each feature's evidence counts, so that features that say the same thing do not count
        twice. If False, the model is the counts alone: naive Bayes.
    smoothing
        Pseudo-counts that draw the evidence of a rare value toward none.
    half_life
        The number of labelled events after which a count weighs half. If None, counts never fade.
    max_values
        The most values to remember, over all features. Past it the rarest are evicted.
    pairs
        Which features are learned together: "auto" for any, None, or just these pairs of names.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from deciban import AgreementClassifier
    >>> model = AgreementClassifier()
    >>> loss = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.LogLoss())
    >>> round(loss.get(), 2)
    0.21

    >>> explanation = model.explain_one({"empty_server_form_handler": 0.0, "https": 0.0})
    >>> [reason.feature for reason in explanation.reasons][:2]
    ['empty_server_form_handler', 'https']
    """

    def __init__(
        self,
        symmetric: bool = False,
        decorrelate: bool = True,
        smoothing: float = 2.0,
        half_life: float | None = None,
        max_values: int = 1_000_000,
        pairs: Literal["auto"] | Sequence[Sequence[str | int]] | None = "auto",
    ) -> None:
        self.symmetric = symmetric
        self.decorrelate = decorrelate
        self.smoothing = smoothing
        self.half_life = half_life
        self.max_values = max_values
        self.pairs = pairs
        settings = Settings(**{name: getattr(self, name) for name in Settings.__struct_fields__})
        self._shared = Shared(Learner(settings))

    def __setattr__(self, name: str, value: Any) -> None:
        """An argument that is set on a made model takes effect at once."""
        if name in Settings.__struct_fields__ and hasattr(self, "_shared"):
            with self._shared as learner:
                learner.change(Settings(**_arguments(learner) | {name: value}))
        super().__setattr__(name, value)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(Settings.__struct_fields__) - set(FIXED)

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        params = self._get_params() | (new_params or {})
        if params["pairs"] == ():
            params["pairs"] = []  # river cannot clone an empty tuple
        clone = super().clone(params, include_attributes)
        if include_attributes:  # the learner that was copied has the old arguments
            for name in new_params or ():
                setattr(clone, name, getattr(clone, name))
        return clone

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn from one event, which counts as `w` events. If it is refused, nothing of it is learned."""
        self._shared.learn(x, y, w)

    def predict_proba_one(self, x: Mapping[Any, Any]) -> dict[Any, float]:  # type: ignore[override]
        return self._shared.probabilities(x)

    def explain_one(self, x: Mapping[Any, Any]) -> Explanation:
        """The score with its reasons, strongest first. The prior and the reasons add up to the log-odds."""
        with self._shared as learner:
            prediction = learner.score(plain_event(x))
        return Explanation(
            prediction.probability, prediction.log_odds, prediction.prior, prediction.reasons()
        )

    def debug_one(self, x: Mapping[Any, Any], decimals: int = 5) -> str:
        """The explanation as a table."""
        explanation = self.explain_one(x)
        rows = [(it.feature, it.text or it.value, it.log_odds) for it in explanation.reasons]
        rows += [("(prior)", "", explanation.prior), ("(total)", "", explanation.log_odds)]
        columns = [[str(row[0]) for row in rows], [str(row[1]) for row in rows]]
        columns.append([f"{row[2]:+.{decimals}f}" for row in rows])
        table = pretty.print_table(["Feature", "Value", "Log-odds"], columns)
        return f"{table}\nProbability: {explanation.probability:.{decimals}f}"

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """`learn_one` for each row of a pandas, Polars or Arrow frame. If one is refused, none is learned."""
        rows, labels = list(rows_of(dataframe.into_frame(X))), list(map(plain_label, listed(y)))
        weights = list(map(plain_weight, listed(w) if hasattr(w, "__len__") else [w] * len(rows)))
        if not len(rows) == len(labels) == len(weights):
            raise ValueError(f"X has {len(rows)} rows, y has {len(labels)} and w has {len(weights)}")
        with self._shared as learner:
            checked = Prediction()
            for row in rows:
                learner.score(row, checked)
            for row, label, weight in zip(rows, labels, weights, strict=True):
                learner.learn(row, label, weight)
            if rows:
                self._shared.look_for_numeric_text(rows[-1])

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of the same library with the columns False and True (in polars, "False" and "True")."""
        frame = dataframe.into_frame(X)
        yes = self._probabilities(frame)
        return dataframe.to_native_frame({False: 1.0 - yes, True: yes}, like=frame)

    def predict_many(self, X: Any) -> Any:
        frame = dataframe.into_frame(X)
        return dataframe.to_native_series(self._probabilities(frame) > 0.5, name=None, like=frame)

    def _probabilities(self, frame: nw.DataFrame[Any]) -> Any:
        with self._shared as learner:
            reused = Prediction()
            return np.array([learner.score(row, reused).probability for row in rows_of(frame)], dtype=float)

    def weights(self) -> list[Weight]:
        """A row for each feature and value: its counts, and what it adds to the log-odds today."""
        with self._shared as learner:
            return list(learner.weights())

    @property
    def evictions(self) -> int:
        """How many values have been forgotten to stay under `max_values`."""
        return self._learner.evictions

    @property
    def _learner(self) -> Learner:
        return self._shared.learner

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. A failure leaves what was at `path` as it was."""
        write_whole(Path(path), self._shared.dump())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model file. One that is damaged, or from a newer release, raises ValueError."""
        from deciban import model_file  # it needs the config, which the estimator otherwise does without

        return cls._around(model_file.read_bare(path))

    @classmethod
    def _around(cls, learner: Learner) -> Self:
        model = cls(**_arguments(learner))
        model._shared = Shared(learner)
        return model


def _arguments(learner: Learner) -> dict[str, Any]:
    return {name: getattr(learner.settings, name) for name in Settings.__struct_fields__}
