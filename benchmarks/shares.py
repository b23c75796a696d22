"""How much of each raw stream a decision by `share: 1%` flags, and how rightly.

    python -m benchmarks.shares FOLDER

FOLDER is as for `benchmarks.raw_events`. Beside it stands a threshold that flagged 1% of the first half.
"""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.raw_events import FILES, initial_config, read_table
from deciban import backtest

EVENTS = 150_000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(f"{'':<16}{'flagged':>9}{'precision':>11}   in the second half: by share, by that threshold")
    for name, file in FILES.items():
        config = initial_config(folder / file)
        config["output"] = {"reasons": 0, "decisions": {"review": {"share": "1%"}}}
        result = backtest(
            read_table(folder / file).sort("time")[:EVENTS], label_time="label_time", config=config
        )
        first, second = result.scores[: len(result.scores) // 2], result.scores[len(result.scores) // 2 :]
        by_share = second.select(pl.col("decision").is_not_null().mean()).item()
        by_threshold = (second["probability"] > first["probability"].quantile(0.99)).mean()
        review = result.metrics["decisions"]["review"]
        print(
            f"{name:<16}{review['share']:>9.2%}{review['precision']:>11.3f}{by_share:>31.2%}{by_threshold:>9.2%}"
        )


if __name__ == "__main__":
    main()
