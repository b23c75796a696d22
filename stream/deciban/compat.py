"""scikit-learn's interface, for frames with strings and gaps. It needs scikit-learn.

river's own wrapper makes every X an array of finite numbers before a model sees it, whatever the model.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin  # type: ignore[import-untyped]
from sklearn.utils import multiclass, validation  # type: ignore[import-untyped]

from deciban.classifier import AgreementClassifier
from deciban.mini_batches import rows_of

__all__ = ["convert_river_to_sklearn"]


def convert_river_to_sklearn(estimator: Any) -> "_Classifier":
    """A river classifier, or a pipeline that ends in one, as a scikit-learn classifier of raw rows."""
    return _Classifier(estimator)


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Users' pickles refer to this by name."""

    def __init__(self, river_estimator: Any) -> None:
        self.river_estimator = river_estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = self.river_estimator._multiclass
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("instance_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        first = not hasattr(self, "instance_")
        rows, y = list(self._rows(X, reset=first)), validation.column_or_1d(y, warn=True)
        validation.check_consistent_length(rows, y)
        multiclass.check_classification_targets(y)
        known = multiclass.unique_labels(y if classes is None else classes) if first else self.classes_
        if len(known) < 2:
            raise ValueError("y has only one class or none: name them all in partial_fit's classes")
        if len(known) > 2 and not self.river_estimator._multiclass:
            raise ValueError(f"Only binary classification is supported. y has {len(known)} classes.")
        if not np.isin(y, known).all():
            raise ValueError(f"y has a label that is not among the classes {known.tolist()}")
        if first:
            self.classes_: Any = known
            self.instance_ = deepcopy(self.river_estimator)
        for x, label in zip(rows, np.searchsorted(known, y).tolist(), strict=True):
            self.instance_.learn_one(x, label if self.river_estimator._multiclass else bool(label))
        return self

    def predict_proba(self, X: Any) -> Any:
        answers = self._answers("predict_proba_one", X)
        labels = range(len(self.classes_))
        table = [[answer.get(label, 0.0) for label in labels] for answer in answers]
        return np.array(table).reshape(-1, len(labels))

    def predict(self, X: Any) -> Any:
        answers = self._answers("predict_one", X)
        return self.classes_[[int(answer or 0) for answer in answers]]

    def _answers(self, method: str, X: Any) -> list[Any]:
        validation.check_is_fitted(self, "instance_")
        # In scikit-learn predicting changes nothing, but histories count the events that they transform.
        model = self.instance_ if type(self.instance_) is AgreementClassifier else deepcopy(self.instance_)
        return list(map(getattr(model, method), self._rows(X, reset=False)))

    def _rows(self, X: Any, reset: bool) -> Iterator[dict[Any, Any]]:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            table = [row.values() for row in rows_of(frame)]
        else:
            table = validation.validate_data(self, X, reset=reset, dtype=object, ensure_all_finite=False)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return (dict(zip(names, values, strict=True)) for values in table)
