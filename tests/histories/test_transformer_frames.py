"""`HistoryTransformer` on frames, against the one-row loop."""

import pickle

import narwhals.stable.v2 as nw
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import compose

from deciban import AgreementClassifier, HistoryTransformer
from deciban.mini_batches import frame_of

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
LABELS = [number % 5 == 0 for number in range(60)]


def event(number, without=()):
    """Each field has gaps. The gaps in `time` make `card:with:shop` a boolean in some rows."""
    x = {
        "id": number if number % 7 else None,
        "time": 600 * number if number % 4 else None,
        "due": "1970-01-03",
        "card": f"c{number % 3}" if number % 11 else None,
        "shop": number % 2 if number % 13 else None,
        "amount": 10 + number if number % 6 else None,
        "new": number % 3 == 0 if number % 8 else None,
        "note": ["", "two words", None][number % 3],
        "tags": [[], None, ["a", "b"], ["b"]][number % 4],
    }
    return {name: value for name, value in x.items() if name not in without}


def histories(**more):
    return HistoryTransformer(["card", "shop"], times=["due"], text=["note"], **more)


@pytest.fixture(params=FRAMES)
def frame(request):
    return lambda rows: FRAMES[request.param]({name: [row[name] for row in rows] for name in rows[0]})


def typed(rows):
    """Without gaps, and such that True is not 1."""
    return [{k: (v, type(v) is bool) for k, v in row.items() if v is not None and v == v} for row in rows]


def read(native):
    return typed(nw.from_native(native).iter_rows(named=True))


def test_a_frame_equals_the_loop(frame):
    events, looped = [event(number) for number in range(60)], histories()
    features = histories().transform_many(frame(events))
    assert type(features) is type(frame(events))
    expected = typed(map(looped.transform_one, events))
    assert read(features) == expected
    assert {row["card:with:shop"][1] for row in expected if "card:with:shop" in row} == {True, False}


@pytest.mark.parametrize("without", [(), ("id",), ("time",), ("id", "time")])
@pytest.mark.parametrize("scored", [True, False])
def test_pipelines_that_share_it_learn_a_frame_as_if_its_labels_came_after_it(frame, without, scored):
    shared, looped, reference = histories(max_open=7), histories(), AgreementClassifier()
    members = [shared | AgreementClassifier() for _ in range(2)]
    for start in range(0, 60, 20):
        events, labels = [event(n, without) for n in range(start, start + 20)], LABELS[start : start + 20]
        features, X = [looped.transform_one(x) for x in events], frame(events)
        expected = [reference.predict_proba_one(x)[True] for x in features]
        for member in members if scored else ():
            assert [row[1] for row in nw.from_native(member.predict_proba_many(X)).rows()] == expected
        for x, inputs, y in zip(events, features, labels, strict=True):
            looped.learn_one(x, y)
            reference.learn_one(inputs, y)
        for member in members:
            member.learn_many(X, frame([{"y": y} for y in labels])["y"])
            assert set(member[1].weights()) == set(reference.weights())
    assert shared.transform_one(event(61)) == looped.transform_one(event(61))


def test_an_event_with_no_id_is_known_in_a_frame_that_changed_its_types(frame):
    events = [{"time": 60, "card": "c", "amount": 5}, {"time": 120, "card": "c"}]
    transformer = HistoryTransformer(["card"])
    for x in events:
        transformer.transform_one(x)
    transformer.learn_many(frame([{"amount": None} | x for x in events]), [False, False])
    assert transformer.transform_one({"time": 121, "card": "c"})["card:count_30d"] == 2


@pytest.mark.parametrize("library", FRAMES)
def test_values_of_mixed_type_stay_as_they_are(library):
    values = [["a", 1], 1, "1", True, None, 2.5, [], 2**62 + 1]
    if library == "arrow":  # as the transformer writes them
        X = frame_of([{"a": value} for value in values], like=nw.from_native(pa.table({})))
    else:
        X = FRAMES[library]({"a": pl.Series(values, dtype=pl.Object) if library == "polars" else values})
    assert read(HistoryTransformer().transform_many(X)) == typed({"a": value} for value in values)


def test_pandas_keeps_its_index_and_its_own_types_are_read():
    times = pd.to_datetime(["2025-01-01 09:00", "2025-01-01 09:01", None])
    columns = {"time": times, "card": pd.Categorical(["c", "c", None]), "n": pd.array([1, None, 2])}
    features = HistoryTransformer(["card"]).transform_many(pd.DataFrame(columns, index=[7, 3, 3]))
    assert list(features.index) == [7, 3, 3]
    assert features["card:since_last"].iloc[1] == 60
    assert read(features)[2] == typed([{"n": 2}])[0]


def test_no_rows_and_no_features(frame):
    X = frame([{"id": 1}, {"id": 2}])
    assert HistoryTransformer().transform_many(X).shape == (2, 0)
    assert HistoryTransformer().transform_many(X[:0]).shape == (0, 0)


@pytest.mark.parametrize(
    ("last", "labels", "cause"),
    [
        ({"time": "soon"}, None, "soon"),
        ({"id": "x" * 10_000}, None, "id"),
        ({"time": "soon"}, [1, 1], "soon"),
        ({}, [1, None], "label"),
        ({}, [1], "2 rows"),
    ],
)
def test_a_refused_row_leaves_nothing_counted(frame, last, labels, cause):
    first = {"id": "1", "time": "2025-01-01", "card": "c"}
    X, transformer = frame([first, first | {"id": "2"} | last]), histories()
    with pytest.raises(ValueError, match=cause):
        transformer.transform_many(X) if labels is None else transformer.learn_many(X, labels)
    assert pickle.dumps(transformer) == pickle.dumps(histories())


@pytest.mark.parametrize(
    "build",
    [
        lambda: compose.Select("id", "time", "card") | histories(),
        lambda: histories() + compose.Select("id"),
        lambda: compose.Select("id") + (compose.Select("id", "time", "card") | histories()),
    ],
)
def test_frames_and_labels_pass_through_pipelines_and_unions(frame, build):
    events = [{"id": number, "time": 60 * number, "card": "c"} for number in range(4)]
    batched, looped = build(), build()
    batched.learn_many(frame(events[:2]), [True, True])
    for x in events[:2]:
        looped.learn_one(x, True)
    features = read(batched.transform_many(frame(events[2:])))
    assert features == typed(map(looped.transform_one, events[2:]))
    assert features[0]["card:yes_run"][0] == 2
