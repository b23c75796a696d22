"""`deciban demo`."""

import argparse
from typing import Any

_EXAMPLES = """\
examples:
  deciban demo
  deciban demo --serve --port 9000"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "demo",
        help="learn to spot phishing sites, on data that river ships",
        description="Run the daemon's loop on 1,250 labelled web pages. It needs no broker and no network.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--serve", action="store_true", help="pace the stream and serve the live page")
    parser.add_argument("--port", type=int, default=8080, help="the page's port on 127.0.0.1 (default: 8080)")
    parser.set_defaults(handler=_demo)


def _demo(args: argparse.Namespace) -> None:
    from deciban.demo.phishing import run_demo

    run_demo(args.port if args.serve else None)
