"""Evidence as named numbers.

Every score enters as a difference from the best path, so a constant added to a frame cancels.
"""

import numpy as np

from olgm._ranks import MAX_GAP
from olgm.arrays import Doubles
from olgm.evidence import Evidence


def paper_features(evidence: Evidence) -> dict[str, float]:
    """d1..dL and h2..hN, in nats a frame, as `olgm_features` in olgm.h computes them."""
    frames, (best, *others) = evidence.frames, [h.score for h in evidence.hypotheses]
    gaps = [min((best - score) / frames, MAX_GAP) for score in others]
    gaps += [MAX_GAP] * (int(evidence.settings["nbest"]) - 1 - len(gaps))
    features = {f"d{i}": mean - best / frames for i, mean in enumerate(evidence.rank_means, 1)}
    return features | {f"h{i}": gap for i, gap in enumerate(gaps, 2)}


def utterance_features(evidence: Evidence) -> dict[str, float]:
    """All that the evidence supports. It must have a frame and a hypothesis."""
    features = paper_features(evidence)
    for name, values in word_features(evidence).items():
        features[f"worst_{name}"] = float(values.min())
    return features


def word_features(evidence: Evidence) -> dict[str, Doubles]:
    """Each array has one entry for each word of the best hypothesis."""
    path, words = evidence.path, len(evidence.hypotheses[0].words)
    if path is None or not words:
        return {}
    owner = np.array(path.word) + 1
    frames = np.bincount(owner, path.frames, words + 1)[1:].clip(min=1)
    return {
        name: np.bincount(owner, gaps, words + 1)[1:] / frames for name, gaps in path.gaps.items()
    }
