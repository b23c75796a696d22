"""`deciban run`."""

import argparse
import os
import platform
from typing import Any

_EXAMPLES = """\
examples:
  deciban run config.yaml
  deciban run --input events.jsonl --output scores.jsonl --state state
  deciban run --input history.csv --label is_fraud --output -
  tail -f events.jsonl | deciban run --input - --output -"""
_M_ARENA_MAX = -8  # from glibc's malloc.h


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="score events from Kafka or a file, and learn from their labels",
        description="Score each event, learn from each label, and publish the probabilities.",
        epilog=_EXAMPLES,
    )
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help="a YAML file; --input needs none")
    add("--input", metavar="FILE", help="JSON Lines, CSV, TSV or Parquet; - is standard input")
    add("--labels", metavar="FILE", help="a second file, of labels that came later")
    add("--output", metavar="FILE", help="where the scores go; - is standard output")
    add("--state", metavar="DIR", help="keep the state here, so that a later run resumes")
    add("--label", metavar="NAME", help="the label's field or column (default: label)")
    add("--decimal", metavar="CHAR", choices=(".", ","), help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the files' text encoding (default: utf-8)")
    parser.set_defaults(handler=_run)


def _share_one_arena() -> None:
    """glibc keeps freed memory for each thread, so a worker would grow as its clients' threads take turns."""
    is_chosen = "MALLOC_ARENA_MAX" in os.environ or "malloc.arena_max" in os.environ.get("GLIBC_TUNABLES", "")
    if not is_chosen and platform.libc_ver()[0] == "glibc":
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _run(args: argparse.Namespace) -> None:
    _share_one_arena()  # before an import starts a thread

    from deciban.config import load_config
    from deciban.daemon.initial_model import foreseen
    from deciban.daemon.run import run

    overrides = {
        "input": {
            "file": args.input,
            "labels_file": args.labels,
            "decimal": args.decimal,
            "encoding": args.encoding,
        },
        "output": {"file": args.output},
        "fields": {"label": args.label},
        "state": {"dir": args.state},
    }
    config = foreseen(load_config(args.config, overrides))
    if config.http:  # aiohttp takes a while to import
        from deciban.web.server import serving

        run(config, serve=serving)
    else:
        run(config)
