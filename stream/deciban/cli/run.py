"""`deciban run`."""

import argparse
from typing import Any

_EXAMPLES = """\
examples:
  deciban run config.yaml
  deciban run --input events.jsonl --output scores.jsonl --state state
  tail -f events.jsonl | deciban run --input - --output -"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="score events from Kafka or a file, and learn from their labels",
        description="Score each event, learn from each label, and publish the probabilities.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a YAML file; --input needs none")
    parser.add_argument(
        "--input", metavar="FILE", help="JSON Lines, CSV, TSV or Parquet; - is standard input"
    )
    parser.add_argument("--output", metavar="FILE", help="where the scores go; - is standard output")
    parser.add_argument("--state", metavar="DIR", help="keep the state here, so that a later run resumes")
    parser.add_argument(
        "--decimal", metavar="CHAR", choices=(".", ","), help="a table's decimal mark: . or ,"
    )
    parser.set_defaults(handler=_run)


def _run(args: argparse.Namespace) -> None:
    from deciban.config import load_config
    from deciban.daemon.run import run

    overrides = {
        "input": {"file": args.input, "decimal": args.decimal},
        "output": {"file": args.output},
        "state": {"dir": args.state},
    }
    run(load_config(args.config, overrides))
