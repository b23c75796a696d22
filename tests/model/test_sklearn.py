"""`deciban.compat`, against the one-row loop."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import compat, multiclass
from sklearn import base, exceptions, metrics, model_selection
from sklearn.utils.estimator_checks import check_estimator

from deciban import AgreementClassifier, HistoryTransformer
from deciban.compat import convert_river_to_sklearn

ROWS = [
    {"time": 60 * n, "card": f"c{n % 4}" if n % 7 else None, "amount": n % 9 + 0.5 if n % 5 else None}
    for n in range(90)
]
X, Y = pd.DataFrame(ROWS), np.array(["yes" if n % 4 == 0 else "no" for n in range(90)])
MODELS = [AgreementClassifier, lambda: HistoryTransformer(["card"]) | AgreementClassifier()]


def looped(model, train, test):
    for n in train:
        model.learn_one(ROWS[n], Y[n])
    return [model.predict_proba_one(ROWS[n])[True] for n in test]


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # a check's own labels of NaN
def test_scikit_learns_own_checks():
    check_estimator(convert_river_to_sklearn(AgreementClassifier()), on_skip=None)


def test_rivers_own_wrapper_refuses_strings():
    """Once this fails, `deciban.compat` may not be needed."""
    with pytest.raises(ValueError, match="could not convert string"):
        compat.convert_river_to_sklearn(AgreementClassifier()).fit(X, Y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("build", MODELS)
def test_strings_and_gaps_are_learned_as_in_the_loop(build, frame):
    expected, test = looped(build(), range(60), range(60, 90)), frame(ROWS[60:])
    whole = convert_river_to_sklearn(build()).fit(test, Y[60:]).fit(frame(ROWS[:60]), Y[:60])
    parts = base.clone(whole).partial_fit(frame(ROWS[:1]), Y[:1], classes=["yes", "no"])
    parts.partial_fit(frame(ROWS[1:60]), Y[1:60])
    for model in whole, parts, pickle.loads(pickle.dumps(whole)):
        assert model.predict_proba(test).tolist() == [[1 - yes, yes] for yes in expected]
        assert model.predict(test).tolist() == ["yes" if yes > 0.5 else "no" for yes in expected]


@pytest.mark.parametrize("build", MODELS)
def test_cross_validation(build):
    folds = model_selection.TimeSeriesSplit(3)
    model = convert_river_to_sklearn(build())
    scores = model_selection.cross_val_score(model, X, Y, cv=folds, scoring="neg_log_loss")
    expected = [metrics.log_loss(Y[test], looped(build(), train, test)) for train, test in folds.split(X)]
    assert -scores == pytest.approx(expected)


def test_predicting_changes_nothing():
    model = convert_river_to_sklearn(MODELS[1]()).fit(X[:60], Y[:60])
    before = pickle.dumps(model)
    model.predict(X[60:])
    assert pickle.dumps(model) == before


def test_lists_of_rows_and_more_classes():
    rows, labels = [["a", 1], ["b", None], ["c", 2.5]] * 20, [7, 3, 5] * 20
    model = convert_river_to_sklearn(multiclass.OneVsRestClassifier(AgreementClassifier())).fit(rows, labels)
    assert model.predict(rows[:3]).tolist() == [7, 3, 5]
    assert model.predict_proba(rows[:3]).argmax(axis=1).tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda model: model.predict(X), exceptions.NotFittedError, "not fitted"),
        (lambda model: model.fit(X, Y[1:]), ValueError, "inconsistent"),
        (lambda model: model.fit(X, np.arange(90) % 3), ValueError, "binary"),
        (lambda model: model.partial_fit(X[:1], Y[:1]), ValueError, "only one class"),
        (lambda model: model.partial_fit(X, Y, classes=["no", "maybe"]), ValueError, "not among"),
        (lambda model: model.fit(X, Y).predict(X[["card"]]), ValueError, "feature names"),
    ],
)
def test_mistakes_are_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call(convert_river_to_sklearn(AgreementClassifier()))
