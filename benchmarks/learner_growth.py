"""How the learner's time and memory grow with the width of an event, the stream's age and its variety.

    python -m benchmarks.learner_growth [width] [pauses] [age] [half_life] [values] [names] [numeric_names]

The last three each take ten million distinct values or names, in a process of their own.
"""

import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.learner_speed import microseconds
from deciban import AgreementClassifier

MILLION = 1_000_000
rng = random.Random(0)


def example(width):
    x = {f"f{i}": rng.gauss(0, 1) if i % 2 else f"c{rng.randrange(10)}" for i in range(width)}
    return x, x["f1"] + x["f3"] * x["f5"] + rng.gauss(0, 1) > 1


def width():
    for features in (10, 100, 300, 1000):
        cost = microseconds(AgreementClassifier(), [example(features) for _ in range(5000)])
        print(f"{features:>5} features: {cost:7.1f} us an event, {1000 * cost / features:.0f} ns a feature")


def pauses():
    """The longest lessons are those at which a tree is grown."""
    for features in (10, 300):
        model, times = AgreementClassifier(), []
        for _ in range(40_000):
            x, y = example(features)
            start = time.thread_time()
            model.learn_one(x, y)
            times.append(1000 * (time.thread_time() - start))
        times.sort()
        print(f"{features:>5} features: {times[-40]:.1f} ms once in 1,000 lessons, {times[-1]:.1f} at most")


def age():
    model = AgreementClassifier()
    for millions in range(1, 11):
        costs = [microseconds(model, [example(8) for _ in range(MILLION // 10)]) for _ in range(10)]
        print(f"million {millions:>2}: {sum(costs) / 10:.2f} us an event", flush=True)


def half_life():
    for unused in (0, 500_000):
        model = AgreementClassifier(half_life=10_000)
        for number in range(unused):
            model.learn_one({f"old{number % 50_000}": f"v{number}"}, number % 2)
        cost = microseconds(model, [example(8) for _ in range(200_000)])
        print(f"half_life, beside {unused:,} values of other features: {cost:.2f} us an event")


def flood(title, event):
    model, most, costs = AgreementClassifier(), 0, []
    for start in range(0, 10 * MILLION, 10_000):
        batch = [(event(first), rng.random() < 0.1) for first in range(start, start + 10_000, 10)]
        costs.append(microseconds(model, batch) / 10)
        most = max(most, model._learner.size)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{title}: at most {most:,} values, {model.evictions:,} evictions, peak {peak:.0f} MB, "
        f"{sum(costs) / len(costs):.1f} us each",
        flush=True,
    )


def values():
    flood("new values", lambda first: {f"f{i}": f"{first + i:032x}" for i in range(10)})


def names():
    flood("new names", lambda first: {f"name{first + i}": "yes" for i in range(10)})


def numeric_names():
    flood("new names of numbers", lambda first: {f"name{first + i}": rng.random() for i in range(10)})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (width, pauses, age, half_life, values, names, numeric_names)}
    for name in sys.argv[1:] or parts:
        with ProcessPoolExecutor(1) as process:
            process.submit(parts[name]).result()
