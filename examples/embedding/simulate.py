"""Make synthetic utterances for the example hosts, and a table to fit their verifier on.

python simulate.py FOLDER
"""

import csv
import sys
from pathlib import Path

import numpy as np
from host import UNITS, WORDS, decode

from olgm.features import paper_features


def utterance(random, valid):
    """Noisy scores that favour a word's units in turn, or else the units of some other word."""
    units = WORDS[random.integers(len(WORDS))] if valid else random.integers(UNITS, size=4)
    spoken = np.repeat(units, random.integers(5, 12, len(units)))
    scores = random.normal(-8, 1.5, (len(spoken), UNITS))
    scores[np.arange(len(spoken)), spoken] += random.uniform(2, 5)
    return scores.astype(np.float32)


def main(folder):
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    rows = [
        {"label": "valid" if valid else "oov", **paper_features(decode(utterance(random, valid)))}
        for valid in [True, False] * 150
    ]
    with (folder / "table.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    for number in range(10):
        utterance(random, True).tofile(folder / f"valid-{number}.f32")
        utterance(random, False).tofile(folder / f"other-{number}.f32")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
