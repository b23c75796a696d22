"""The peers, untuned, each behind the scaling and encoding that it needs."""

import math
import zlib

from river import compose, forest, linear_model, naive_bayes, optim, preprocessing

MOST_VALUES_FOR_TREES = 500


def river_pipeline(categories=True):
    """River at its fastest: a scaler, a sparse encoder if it is needed, and logistic regression."""
    if not categories:
        return preprocessing.StandardScaler() | linear_model.LogisticRegression()
    numbers = compose.SelectType(int, float) | preprocessing.StandardScaler()
    text = compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True)
    return (numbers + text) | linear_model.LogisticRegression()


class Encoded:
    """Gives a peer one-hot text, and each number standardised, in half-sigma bins, or both."""

    def __init__(self, model, numbers=True, bins=False):
        self.model, self.numbers, self.bins = model, numbers, bins
        self.scaler = preprocessing.StandardScaler()

    def predict_proba_one(self, x):
        return self.model.predict_proba_one(self._encode(x))

    def learn_one(self, x, y):
        self.scaler.learn_one(_numbers(x))
        self.model.learn_one(self._encode(x), y)

    def _encode(self, x):
        standard = self.scaler.transform_one(_numbers(x))
        encoded = dict(standard) if self.numbers else {}
        if self.bins:
            encoded |= {f"{name}~{math.floor(2 * value)}": 1 for name, value in standard.items()}
        for name in x:
            if name not in standard:
                encoded |= {f"{name}={item}": 1 for item in _items(x[name])}
        return encoded


class VowpalWabbit:
    def __init__(self, *options):
        from vowpalwabbit import Workspace

        self.workspace = Workspace(
            arg_list=["--quiet", "--loss_function=logistic", "--link=logistic", *options]
        )

    def predict_proba_one(self, x):
        return {True: self.workspace.predict(self._line(x))}

    def learn_one(self, x, y):
        self.workspace.learn(f"{1 if y else -1} {self._line(x)}")

    def _line(self, x):
        return "| " + " ".join(f"f{zlib.crc32(name.encode())}:{value}" for name, value in x.items())


def peers_for(examples):
    """Each peer's name, and a new one of it."""
    peers = {
        "river LogisticRegression": Encoded(linear_model.LogisticRegression()),
        "river LogisticRegression AdaGrad": Encoded(linear_model.LogisticRegression(optim.AdaGrad())),
        "river AdPredictor, binned": Encoded(linear_model.AdPredictor(), numbers=False, bins=True),
        "river MultinomialNB, binned": Encoded(naive_bayes.MultinomialNB(), numbers=False, bins=True),
        "vw": Encoded(VowpalWabbit()),
        "vw --coin": Encoded(VowpalWabbit("--coin")),
        "vw --ftrl": Encoded(VowpalWabbit("--ftrl")),
        "vw, binned": Encoded(VowpalWabbit(), bins=True),
        "vw --coin, binned": Encoded(VowpalWabbit("--coin"), bins=True),
    }
    values = {
        (name, item) for x, _ in examples for name in x.keys() - _numbers(x) for item in _items(x[name])
    }
    if len(values) <= MOST_VALUES_FOR_TREES:
        peers["river ARF"] = Encoded(forest.ARFClassifier(seed=1))
    return peers


def _numbers(x):
    return {name: value for name, value in x.items() if type(value) in (int, float)}


def _items(value):
    return value if isinstance(value, list) else [value]
