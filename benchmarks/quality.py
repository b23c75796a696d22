"""Test-then-train log loss of deciban and its peers, on every stream in a folder.

    python -m benchmarks.quality FOLDER [--figures peers.json] [--no-peers]

A stream is a .jsonl or .jsonl.gz file. --figures adds peers that were run elsewhere: {stream: {peer: loss}}.

Peers get standardised numbers and one-hot categories, and the "binned" ones get half-sigma bins. The peers in
docs/benchmarks.md were run elsewhere, with other bins and seeds, so the ten that run here differ from them.
"""

import argparse
import json
import statistics
from pathlib import Path

from benchmarks.peers import peers_for
from benchmarks.streams import log_loss, read_examples, stream_name
from deciban import AgreementClassifier


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--figures", type=Path)
    parser.add_argument("--no-peers", action="store_true", help="compare with --figures alone")
    args = parser.parse_args()
    if args.no_peers and not args.figures:
        parser.error("--no-peers needs --figures")
    figures = json.loads(args.figures.read_text()) if args.figures else {}

    ratios = []
    for path in sorted(args.folder.glob("*.jsonl*")):
        name, examples = stream_name(path), read_examples(path)
        peers = {} if args.no_peers else peers_for(examples)
        losses = {peer: log_loss(model, examples) for peer, model in peers.items()}
        losses |= {f"{peer} (given)": loss for peer, loss in figures.get(name, {}).items()}
        if not losses:
            print(f"{name:<14}no peer to compare with")
            continue
        ours, best = log_loss(AgreementClassifier(), examples), min(losses, key=losses.get)
        ratios.append(ours / losses[best])
        print(f"{name:<14}deciban {ours:.4f}  ratio {ratios[-1]:.3f}  best peer {losses[best]:.4f}  {best}")
        for peer in peers:
            print(f"    {losses[peer]:.4f}  {peer}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
