"""`HistoryTransformer` in river's compositions, against a transformer that serves one model."""

import copy
import gzip
import pickle
from pathlib import Path

import pytest
from river import bandit, compose, ensemble, evaluate, metrics, model_selection, preprocessing, stream

from deciban import AgreementClassifier, HistoryTransformer

KEPT = {"both": ("id", "time"), "id": ("id",), "time": ("time",), "neither": ()}


def dataset(kept=("id", "time"), ids=1000):
    for number in range(60):
        names = {"id": number % ids, "time": 600 * number}
        x = {"card": f"c{number % 3}", "shop": f"s{number % 2}", "amount": 10 + number}
        yield x | {name: names[name] for name in kept}, number % 5 == 0


def histories():
    return HistoryTransformer(["card"])


class Spy(AgreementClassifier):
    """Keeps all the features that it is given."""

    def saw(self, x):
        vars(self).setdefault("seen", []).append(dict(x))

    def predict_proba_one(self, x):
        self.saw(x)
        return super().predict_proba_one(x)

    def learn_one(self, x, y):
        self.saw(x)
        super().learn_one(x, y)


def alone(events, delay=None, transformer=None):
    """Each event's features, from a transformer that is called once to score and once to learn."""
    transformer, features = transformer or histories(), []
    for _, x, y in stream.simulate_qa(events, None, delay):
        features.append(transformer.transform_one(x)) if y is None else transformer.learn_one(x, y)
    return features


def play(model, events, delay=None):
    evaluate.progressive_val_score(events, model, metrics.Accuracy(), delay=delay)


def assert_saw(spy, expected):
    assert any("card:yes_run" in x for x in spy.seen)
    assert spy.seen == [expected[x["amount"] - 10] for x in spy.seen]


ENSEMBLES = {
    "voting": ensemble.VotingClassifier,
    "stacking": lambda members: ensemble.StackingClassifier(members, AgreementClassifier()),
    "halving": lambda members: model_selection.SuccessiveHalvingClassifier(members, metrics.Accuracy(), 600),
    "bandit": lambda members: model_selection.BanditClassifier(
        members, metrics.Accuracy(), bandit.EpsilonGreedy(0.5, burn_in=10, seed=1)
    ),
}


@pytest.mark.parametrize("build", ENSEMBLES)
@pytest.mark.parametrize(
    ("kept", "delay"), [(kept, delay) for kept in KEPT for delay in (None, 7) if KEPT[kept] or not delay]
)
def test_members_that_share_it_get_the_same_features(build, kept, delay):
    shared, spies = histories(), [Spy() for _ in range(3)]
    play(ENSEMBLES[build]([shared | spy for spy in spies]), dataset(KEPT[kept]), delay)
    for spy in spies:
        assert_saw(spy, alone(dataset(KEPT[kept]), delay))


def test_members_may_pass_it_different_fields():
    shared, first, second = histories(), Spy(), Spy()
    play(ensemble.VotingClassifier([shared | first, compose.Discard("shop") | shared | second]), dataset())
    assert_saw(second, alone(dataset()))


@pytest.mark.parametrize("kept", KEPT)
@pytest.mark.parametrize("build", [ensemble.BaggingClassifier, ensemble.AdaBoostClassifier])
def test_an_event_that_is_learned_several_times_counts_once(build, kept):
    model = build(histories() | Spy(), n_models=2, seed=1)
    references, repeats = [histories() for _ in model], 0
    for x, y in dataset(KEPT[kept]):
        model.predict_one(x)
        before = [member[1]._learner.labels for member in model]
        model.learn_one(x, y)
        for member, reference, labels in zip(model, references, before, strict=True):
            expected = reference.transform_one(x)
            assert all(seen == expected for seen in vars(member[1]).pop("seen"))
            if lessons := member[1]._learner.labels - labels:
                reference.learn_one(x, y)
            repeats += lessons > 1
    assert repeats


@pytest.mark.parametrize("kept", ["both", "id"])
@pytest.mark.parametrize(("ids", "delay"), [(1, None), (10, 7)])
def test_an_id_is_free_once_its_label_is_learned(kept, ids, delay):
    shared, spies = histories(), [Spy(), Spy()]
    play(ensemble.VotingClassifier([shared | spy for spy in spies]), dataset(KEPT[kept], ids), delay)
    assert_saw(spies[1], alone(dataset(KEPT[kept]), delay))


def test_a_lesson_needs_only_the_id():
    shared, spies = histories(), [Spy(), Spy()]
    model = ensemble.VotingClassifier([shared | spy for spy in spies])
    for x, y in dataset(ids=1):
        model.predict_one(x)
        model.learn_one({"id": x["id"]}, y)
    assert_saw(spies[1], alone(dataset()))


def test_equal_events_with_no_id_or_time_each_count():
    model = histories() | AgreementClassifier()
    for _ in range(3):
        model.learn_one({"card": "c"}, False)
    assert model[0].transform_one({"card": "c"})["card:count_all"] == 3


def test_a_second_lesson_with_another_label_corrects_the_first():
    transformer, x = histories(), {"id": 1, "time": 60, "card": "c"}
    transformer.learn_one(x, True)
    transformer.learn_one(x, False)
    features = transformer.transform_one({"id": 2, "time": 61, "card": "c"})
    assert features["card:count_30d"] == 1
    assert "card:yes_run" not in features


@pytest.mark.parametrize(("max_open", "most"), [(50, 50), (1_000_000, 10_000)])
def test_learned_events_take_bounded_memory(max_open, most):
    transformer, sizes = HistoryTransformer(max_open=max_open), []
    for start in 100_000, 200_000:
        for number in range(start, start + most):
            transformer.learn_one({"id": number, "time": number}, False)
        sizes.append(len(pickle.dumps(transformer)))
    assert sizes[0] == sizes[1]


def amount_only(x):
    return {"n": x["amount"]}


UNIONS = {
    "left": lambda: histories() + amount_only,
    "right": lambda: amount_only + histories(),
    "list": lambda: compose.Discard("other") | [histories(), amount_only],
    "pipeline in a union": lambda: (compose.Discard("other") | histories()) + amount_only,
    "union in a union": lambda: compose.TransformerUnion(amount_only) + (histories() + amount_only),
    "renamed": lambda: (
        compose.Renamer({"card": "pan"}) | compose.Renamer({"pan": "card"}) | histories() + amount_only
    ),
    "scaled": lambda: histories() + (compose.FuncTransformer(amount_only) | preprocessing.StandardScaler()),
}


@pytest.mark.parametrize("delay", [None, 7])
@pytest.mark.parametrize("build", UNIONS)
def test_labels_reach_it_in_a_union(build, delay):
    model = UNIONS[build]() | Spy()
    play(model, dataset(), delay)
    for x in model[-1].seen:
        del x["n"]
    assert_saw(model[-1], alone(dataset(), delay))


def test_labels_reach_it_in_a_union_outside_any_pipeline():
    union, seen = UNIONS["pipeline in a union"](), []
    for x, y in dataset():
        seen.append(union.transform_one(x))
        union.learn_one(x, y)
    assert [{name: value for name, value in x.items() if name != "n"} for x in seen] == alone(dataset())


def test_a_product():
    model = (histories() | compose.SelectType(int, float)) * compose.Select("amount") | Spy()
    play(model, dataset())
    expected = [
        {f"{name}*amount": value * x["amount"] for name, value in x.items() if not isinstance(value, str)}
        for x in alone(dataset())
    ]
    assert model[-1].seen[::2] == expected
    assert isinstance(histories() * compose.Select("amount"), compose.TransformerProduct)


@pytest.mark.parametrize(
    "build",
    [
        lambda: histories() * "shop",
        lambda: ["shop"] * histories(),
        lambda: compose.Grouper(histories(), "shop"),
    ],
)
def test_each_group_has_its_own_histories_and_labels(build):
    model = pickle.loads(pickle.dumps((build() | Spy()).clone()))
    play(model, dataset())
    groups = [alone(list(dataset())[shop::2]) for shop in range(2)]
    assert_saw(model[-1], [groups[number % 2][number // 2] for number in range(60)])


def test_learning_during_predict_changes_nothing():
    model = histories() | Spy()
    with compose.learn_during_predict():
        play(model, dataset(), 7)
    assert_saw(model[-1], alone(dataset(), 7))


def scores(model, events):
    result = []
    for x, y in events:
        result.append(model.predict_proba_one(x))
        model.learn_one(x, y)
    return result


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), lambda m: m.clone(include_attributes=True)],
)
@pytest.mark.parametrize("build", [histories, UNIONS["left"], lambda: histories() * "shop"])
def test_a_copy_goes_on_alike_and_apart_and_a_clone_starts_anew(duplicate, build):
    model, events = build() | AgreementClassifier(), list(dataset())
    first = scores(model, events[:30])
    model.predict_one(events[30][0])
    assert scores(duplicate(model), events[29:]) == scores(model, events[29:])
    assert scores(model.clone(), events[:30]) == first


def test_a_clone_with_attributes_takes_new_arguments():
    transformer = histories()
    transformer.transform_one({"time": 60, "card": "c"})
    clone = transformer.clone({"entities": ["card", "shop"]}, include_attributes=True)
    features = clone.transform_one({"time": 120, "card": "c", "shop": "s"})
    assert (features["card:count_30d"], features["shop:count_30d"]) == (1, 0)


def test_a_pipeline_is_mutated_and_shown():
    model = histories() + amount_only | AgreementClassifier()
    play(model, dataset())
    model.mutate({"AgreementClassifier": {"half_life": 5}})
    assert "half_life=5" in repr(model)
    assert "entities=['card']" in repr(model)
    assert "HistoryTransformer" in model._repr_html_()
    x = {"id": "new", "time": 36_000, "card": "new", "amount": 1}
    assert "card:count_30d: 0" in model.debug_one(x)
    assert model[0].transform_one(x | {"id": "next"})["card:count_30d"] == 1
    with pytest.raises(ValueError, match="not a mutable"):
        model[0].mutate({"HistoryTransformer": {"entities": []}})


def test_a_pickle_of_the_first_layout_opens_whole():
    events = [
        {"id": n if n % 2 else None, "time": 60 * n, "card": "c", "amount": 10.0 + n, "note": None}
        for n in range(8)
    ]
    model = histories() | AgreementClassifier()  # the fixture holds its steps, after the same six events
    for n, x in enumerate(events[:6]):
        model.predict_one(x)
        if n < 3:
            model.learn_one(x, n == 1)
        if n == 3:
            model[0].label_one(x, True)
    stored = (Path(__file__).parents[1] / "fixtures/transformer-v1/steps.pickle.gz").read_bytes()
    opened = compose.Pipeline(*pickle.loads(gzip.decompress(stored)))
    older = [row[:4] for row in model[1].weights() if "yes_lift" not in row[0]]  # it was made without lifts
    assert [row[:4] for row in opened[1].weights()] == older != []
    for x in events[3:]:
        for each in opened, model:
            each[0].learn_one(x, True)
        features = model[0].transform_one(x)
        if x in events[:6]:  # one that was waiting keeps the features that it had
            features = {name: value for name, value in features.items() if "yes_lift" not in name}
        assert opened[0].transform_one(x) == features
