"""A new attack behind a 90-day window, on simulated payments, with only the window and `on_expiry` set.

    python -m benchmarks.attack [--seeds 10]

200 payments a day, about 2% fraud. From day 150, half of one channel with 5% of the traffic is fraud.
Chargebacks take a median of 25 days. Each figure is the log loss over that of the true probabilities.
"""

import argparse
import math
import sys
from typing import NamedTuple

import numpy as np

from deciban import Scorer

DAY, START = 86_400.0, 1_700_000_000.0
SILENCE_IS_NO = {"labels": {"window": "90d", "on_expiry": "negative"}}
LIMITS = {(45, 90): 1.15, (100, 150): 1.05, (180, 210): 1.15, (210, 240): 1.08}
LIMITS_IF_IT_ENDS = {(240, 270): 1.08}


class Stream(NamedTuple):
    days: np.ndarray
    features: list[dict]
    chances: np.ndarray  # the true probabilities
    labels: np.ndarray
    label_days: np.ndarray  # NaN for a label that never comes

    def records(self):
        """In order of time. Labels that come at once are sorted by class, as exports are."""
        events = [((day, -1), {"id": at, **self.features[at]}) for at, day in enumerate(self.days.tolist())]
        labels = [
            ((day, yes), {"id": at, "label": yes})
            for at, (day, yes) in enumerate(zip(self.label_days.tolist(), self.labels.tolist(), strict=True))
            if day <= self.days[-1]
        ]
        ordered = sorted(events + labels, key=lambda pair: pair[0])
        return [record | {"time": START + day * DAY} for (day, _), record in ordered]

    def scored(self, config):
        scorer = Scorer(config | {"output": {"reasons": 0, "kinds": ["score"]}})
        said = []
        for record in self.records():
            try:
                said += [it["probability"] for it in scorer.process(record)]
            except ValueError as error:
                if error.cause != "late_label":  # one chargeback in 80 comes after its case has gone
                    raise
        return np.array(said)

    def loss(self, said, first_day, last_day):
        """The expected log loss, which has none of the labels' luck."""
        during = (first_day <= self.days) & (self.days < last_day)
        chances, said = self.chances[during], np.broadcast_to(said, during.shape)[during]
        return -np.mean(chances * np.log(said) + (1 - chances) * np.log1p(-said))

    def ratio(self, said, span):
        return self.loss(said, *span) / self.loss(self.chances, *span)


def attack(seed, last_day=math.inf):
    rng, count = np.random.default_rng(seed), 270 * 200
    days = np.sort(rng.uniform(0, 270, count))
    channels = rng.choice(5, count, p=[0.4, 0.3, 0.15, 0.1, 0.05])
    countries = rng.choice(6, count, p=[0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
    amounts, new = rng.lognormal(3.5, 1, count).round(2), rng.random(count) < 0.15
    risks = np.array([0, 0.2, -0.3, 0.5, 1.2, 2.0])[countries] + 0.7 * (np.log(amounts) - 3.5) + 1.5 * new
    chances = np.where((channels == 4) & (days >= 150) & (days < last_day), 0.5, 1 / (1 + np.exp(5 - risks)))
    frauds, delays = rng.random(count) < chances, rng.lognormal(math.log(25), 0.7, count)
    features = [
        {"channel": f"c{channel}", "country": f"k{country}", "amount": amount, "new": is_new}
        for channel, country, amount, is_new in zip(
            channels, countries, amounts.tolist(), new.tolist(), strict=True
        )
    ]
    return Stream(days, features, chances, frauds, np.where(frauds, days + delays, np.nan))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    seeds, missed = range(parser.parse_args().seeds), False
    for name, last_day, limits in ("goes on", math.inf, LIMITS), ("ends on day 180", 180, LIMITS_IF_IT_ENDS):
        runs = [(stream, stream.scored(SILENCE_IS_NO)) for stream in (attack(it, last_day) for it in seeds)]
        for span, limit in limits.items():
            ratios = [stream.ratio(said, span) for stream, said in runs]
            missed |= bool(max(ratios) > limit)
            print(
                f"{'MISSED' if max(ratios) > limit else 'ok    '} it {name}, days {span[0]} to {span[1]}: "
                f"a mean of {np.mean(ratios):.3f}, and {max(ratios):.3f} at worst"
            )
    return missed


if __name__ == "__main__":
    sys.exit(main())
