"""A small isolated-word decoder in Python. The lines marked "olgm" add rejection.

python host.py VERIFIER SCORES...
"""

import sys

import numpy as np

import olgm

UNITS, BEAM = 16, 40.0
WORDS = np.array([[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15], [3, 9, 6, 12]])


def decode(scores):
    tracker = olgm.GarbageTracker(ranks=8, nbest=3)  # olgm
    paths = np.full(WORDS.shape, -np.inf)
    paths[:, 0] = 0
    for frame in scores:
        paths[:, 1:] = np.maximum(paths[:, 1:], paths[:, :-1])
        active = np.isin(np.arange(UNITS), WORDS[paths > -np.inf])
        tracker.update(frame, active=active)  # olgm
        paths += frame[WORDS]
        paths[paths < paths.max() - BEAM] = -np.inf
    return tracker.evidence(paths[:, -1], [str(word) for word in range(len(WORDS))])  # olgm


if __name__ == "__main__":
    verifier = olgm.Verifier.load(sys.argv[1])  # olgm
    for path in sys.argv[2:]:
        result = verifier.verify(decode(np.fromfile(path, np.float32).reshape(-1, UNITS)))  # olgm
        print(path, f"word {result.text}" if result.accepted else "rejected", end=" ")
        print(f"{result.confidence:.6f}")
