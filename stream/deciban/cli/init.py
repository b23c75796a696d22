"""`deciban init`."""

import argparse
from typing import Any

from deciban.cli import export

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
    export.add_arguments(parser, "found by its name")
    parser.set_defaults(handler=_init)


def _init(args: argparse.Namespace) -> None:
    from deciban.config import load_config
    from deciban.detection.init import write_config

    given = export.overrides(args)
    given["input"]["labels_file"] = args.labels
    print(
        write_config(args.files, load_config(None, given, need_io=False), args.label, args.label_time), end=""
    )
