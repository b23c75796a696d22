"""Scores the pickled examples in a file, with whichever deciban this process imports."""

import pickle
import sys
from pathlib import Path

from benchmarks.streams import losses
from deciban import AgreementClassifier

if __name__ == "__main__":
    tables = pickle.loads(Path(sys.argv[1]).read_bytes())
    pickle.dump(
        {name: losses(AgreementClassifier(), each) for name, each in tables.items()}, sys.stdout.buffer
    )
