"""`deciban init`."""

import argparse
from typing import Any

_EXAMPLES = """\
examples:
  deciban init history.csv --label is_fraud > config.yaml
  deciban init payments.parquet --label chargeback --label-time reported_at > config.yaml"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "init",
        help="print a commented config for the events in a file",
        description="Read a sample of events, and print a config that says what each field is for.",
        epilog=_EXAMPLES,
    )
    add = parser.add_argument
    add(
        "files",
        metavar="FILE",
        nargs="+",
        help="CSV, TSV, Parquet or JSON Lines, or a folder; - is standard input",
    )
    add("--label", metavar="NAME", help="the label's column (default: found by its name)")
    add("--label-time", metavar="NAME", help="the column that says when each label became known")
    add("--labels", metavar="FILE", help="a second file that holds the labels, by their events' ids")
    add("--positive", metavar="VALUE", action="append", help="a label that means yes; may be repeated")
    add("--negative", metavar="VALUE", action="append", help="a label that means no; may be repeated")
    add("--decimal", metavar="CHAR", choices=(".", ","), help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the file's encoding, such as cp1252 (default: utf-8)")
    parser.set_defaults(handler=_init)


def _init(args: argparse.Namespace) -> None:
    from deciban.config import load_config
    from deciban.detection.init import write_config

    given = {
        "fields": {"label": args.label, "positive": args.positive, "negative": args.negative},
        "input": {"decimal": args.decimal, "encoding": args.encoding, "labels_file": args.labels},
    }
    print(
        write_config(args.files, load_config(None, given, need_io=False), args.label, args.label_time), end=""
    )
