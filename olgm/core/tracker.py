"""The on-line garbage score, for a search loop that is not olgm's."""

import math
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from olgm.arrays import Doubles, score_matrix
from olgm.core._tracker import MAX_RANKS, Tracker
from olgm.core.evidence import MAX_NBEST, SKIPPED_RUN, UNRIVALLED, Evidence, Hypothesis, Path, Word
from olgm.errors import OlgmError, check_count


class Segment(NamedTuple):
    """A phone, a word or a pause of the best path, from frame `start` to just before `end`."""

    word: int  # counted from 0, or -1 for silence and for a CTC blank, or -2 for garbage
    start: int
    end: int
    score: float  # the sum of its local scores, without transition or language weights
    opens: bool = True  # false for the later states of a phone


class GarbageTracker:
    """Keeps the `ranks` best local scores of each frame of one utterance.

    `scale` is the nats in one of the host's score units: -1 for costs, ln(10) for base 10.
    `silence` lists the columns of silence, or of the CTC blank.
    """

    def __init__(
        self, ranks: int = 20, *, nbest: int = 15, scale: float = 1.0, silence: Sequence[int] = ()
    ) -> None:
        check_count("ranks", ranks, MAX_RANKS)
        check_count("nbest", nbest, MAX_NBEST)
        if not math.isfinite(scale) or scale == 0:
            raise OlgmError(f"scale is {scale}; use 1 for natural logs or -1 for costs")
        self.ranks, self.nbest, self.scale = int(ranks), int(nbest), scale
        if np.ndim(silence) != 1 or not all(isinstance(unit, Integral) for unit in silence):
            raise OlgmError(f"silence is {silence!r}; list the columns of silence, as in [0]")
        self.silence = list(map(int, silence))
        self.reset()

    def reset(self) -> None:
        """Start a new utterance."""
        self._tracker = Tracker(self.ranks)

    def update(self, scores: ArrayLike, active: ArrayLike | None = None) -> None:
        """Add a block of shape (frames, units), or one frame of shape (units,).

        `active` marks the units that count, for each frame or for all. A frame with none is
        left out.
        """
        matrix = score_matrix(scores, scale=self.scale, one_frame=True)
        if active is not None:
            mask = np.asarray(active)
            if mask.dtype != bool or mask.shape not in (matrix.shape, matrix.shape[1:]):
                raise OlgmError(
                    f"active: {mask.dtype} of shape {mask.shape} does not fit scores of shape "
                    f"{matrix.shape}; pass one boolean for each score"
                )
            matrix = np.ascontiguousarray(np.where(mask, matrix, -np.inf))
        if not all(0 <= unit < matrix.shape[1] for unit in self.silence):
            raise OlgmError(f"silence: {self.silence} are not all among {matrix.shape[1]} columns")
        self._tracker.update(matrix, self.silence)

    @property
    def frames(self) -> int:
        return self._tracker.frames

    @property
    def rank_means(self) -> Doubles:
        """Each rank's mean over the frames, in nats, best first."""
        return np.array(self._tracker.rank_means)

    def evidence(
        self,
        hypothesis_scores: ArrayLike,
        texts: Sequence[str] | None = None,
        *,
        path: Sequence[Segment] | None = None,
        choices: int | Sequence[int] = 1000,
        margins: Sequence[float] | None = None,
        frame_seconds: float = 0.01,
    ) -> Evidence:
        """Combine the ranks with whole-utterance scores of distinct hypotheses, in any order.

        The shipped verifiers also need the best one's `path`. `choices` is how many words the
        grammar allowed, at each word or at all; more are judged more strictly. `margins` has the
        nats by which each word beat the best hypothesis that lacks it. By default, the second
        hypothesis disputes every word.
        """
        try:
            with np.errstate(over="ignore"):
                scores = np.asarray(hypothesis_scores, dtype=np.float64) * self.scale
        except (TypeError, ValueError) as error:
            raise OlgmError("hypothesis scores: not numbers; pass one a hypothesis") from error
        if scores.ndim != 1 or not (scores < np.inf).all():
            raise OlgmError("hypothesis scores: pass a flat list, with no NaN or +inf")
        if texts is not None and len(texts) != len(scores):
            raise OlgmError(f"{len(texts)} texts for {len(scores)} scores; pass one for each")
        hypotheses = [
            Hypothesis("" if texts is None else texts[i], {}, float(scores[i]), [])
            for i in np.argsort(-scores, kind="stable")[: self.nbest]
            if scores[i] > -np.inf
        ]
        evidence = Evidence(
            frames=self.frames,
            rank_means=self._tracker.rank_means,
            hypotheses=hypotheses,
            settings={"ranks": self.ranks, "nbest": self.nbest},
        )
        if path is None or not hypotheses:
            return evidence
        segments = self._checked(path)
        best = replace(hypotheses[0], words=_words(hypotheses[0].text, segments, frame_seconds))
        count = len(best.words)
        counts = [choices] * count if isinstance(choices, Integral) else np.ravel(choices).tolist()
        given = [] if margins is None else np.minimum(margins, UNRIVALLED).tolist()
        if len(counts) != count or min(counts, default=1) < 1 or len(given) not in (0, count):
            raise OlgmError(f"choices, margins: the path has {count} words; give one for each")
        return replace(
            evidence,
            hypotheses=[best, *hypotheses[1:]],
            path=self._path(segments),
            choices=list(map(int, counts)),
            margins=given,
            speech_frames=self._tracker.speech if self.silence else None,
        )

    def _checked(self, path: Sequence[Segment]) -> list[Segment]:
        try:
            segments = [
                Segment(int(word), int(start), int(end), score * self.scale, bool(opens))
                for word, start, end, score, opens in (Segment(*each) for each in path)
            ]
        except (TypeError, ValueError, OverflowError) as error:
            raise OlgmError("path: pass a list of Segment(word, start, end, score)") from error
        starts, ends = [each.start for each in segments], [0, *(each.end for each in segments)]
        if ends != [*starts, self._tracker.ended] or any(a >= b for a, b in pairwise(ends)):
            raise OlgmError(
                f"path: its segments must cover frames 0 to {self._tracker.ended} in order; "
                "give each pause a segment too, with word -1"
            )
        spoken = [-1, *(each.word for each in segments if each.word not in (-1, SKIPPED_RUN))]
        if not all(b - a in (0, 1) for a, b in pairwise(spoken)):
            raise OlgmError("path: number its words 0, 1, 2 and so on, in the order spoken")
        return segments

    def _path(self, segments: list[Segment]) -> Path:
        words, starts, ends, scores, opens = map(list, zip(*segments, strict=True))
        best, garbage, soft, pause = self._tracker.gaps(starts, ends, scores)
        # A host ranks one set of units, which is then both what is active and the anchors.
        gaps = {"best": best, "garbage": garbage, "soft": soft}
        gaps |= {f"active_{name}": values for name, values in gaps.items()}
        frames = [each.end - each.start for each in segments]
        gaps |= {"pause": pause} if self.silence else {}
        return Path(frames, [0] * len(frames), opens, words, gaps)


def _words(text: str, segments: list[Segment], frame_seconds: float) -> list[Word]:
    ends = {each.word: each.end for each in segments if each.word >= 0}
    starts = {each.word: each.start for each in reversed(segments)}
    names = text.split() if len(text.split()) == len(ends) else [""] * len(ends)
    return [
        Word(name, starts[i] * frame_seconds, ends[i] * frame_seconds)
        for i, name in enumerate(names)
    ]
