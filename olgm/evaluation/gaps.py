"""The ways to measure by how much a garbage model beats the best sentence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from olgm.arrays import Doubles
from olgm.core.evidence import Evidence
from olgm.evaluation.garbage import GarbagePath

PER_WORD = ", per word"  # ends the name of a baseline that judges the worst word


class Gap(NamedTuple):
    """The stretch that a gap is measured over, and what it is divided by.

    Over the sentence it is Kai and Nakagawa's S_u - S_b. Otherwise it is the worst word's: the
    garbage path's local scores in that word's frames, less the word's own.
    """

    over: Literal["sentence", "word", "word and its pauses"]
    per: Literal["frame", "phone"] | None

    @property
    def per_word(self) -> bool:
        return self.over != "sentence"

    def __str__(self) -> str:
        return f"gap over the {self.over}" + (f", per {self.per}" if self.per else "")


SENTENCE_GAPS = (Gap("sentence", "frame"), Gap("sentence", None))
WORD_GAPS = tuple(
    Gap(over, per) for over in ("word", "word and its pauses") for per in ("frame", "phone", None)
)


class Ruler:
    """One utterance's best sentence, ready to be held against any garbage path."""

    def __init__(self, evidence: Evidence) -> None:
        path = evidence.path
        assert path is not None
        self._score, self._frames = evidence.hypotheses[0].score, evidence.frames
        owner = np.array(path.word)
        runs = [np.flatnonzero(owner == word) for word in np.unique(owner[owner >= 0])]
        runs = runs or [np.arange(len(owner))]
        firsts, ends = [own[0] for own in runs], [own[-1] + 1 for own in runs]
        spans = {
            "word": [firsts, ends],
            "word and its pauses": [[0, *ends[:-1]], [*firsts[1:], len(owner)]],
        }
        edges, behind = np.cumsum([0, *path.frames]), -np.cumsum([0, *path.gaps["best"]])
        self._edges = {over: edges[span] for over, span in spans.items()}
        self._shortfalls = {over: behind[b] - behind[a] for over, (a, b) in spans.items()}
        self._phones = np.array([max(np.take(path.opens, own).sum(), 1) for own in runs])

    def measure(self, garbage: GarbagePath | None, gaps: Sequence[Gap]) -> Doubles:
        """Each of these gaps. With no garbage path they are infinite: in doubt, reject."""
        if garbage is None:
            return np.full(len(gaps), np.inf)
        behind = np.concatenate([[0], np.cumsum(garbage.shortfalls)])

        def one(gap: Gap) -> float:
            if not gap.per_word:
                return (garbage.score - self._score) / (self._frames if gap.per else 1)
            starts, ends = self._edges[gap.over]
            words = self._shortfalls[gap.over] - (behind[ends] - behind[starts])
            sizes = {"frame": ends - starts, "phone": self._phones, None: 1}[gap.per]
            return float(np.max(words / sizes))

        # Where both paths are the same, rounding must not decide the order of equal gaps.
        return np.round([one(gap) for gap in gaps], 4)
