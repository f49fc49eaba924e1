"""What each frame could have scored whatever the grammar, to hold the best path against."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from olgm.arrays import Floats
from olgm.core._tracker import Tracker
from olgm.core.evidence import Path
from olgm.search.settings import Units


class Stretch(NamedTuple):
    """A word's frames, from the end of the word before to the start of the next."""

    anchors: Floats
    # Observations from the word before to the word after, if the model has other units to score.
    surroundings: Floats | None
    slack: float  # no path through the anchors beats the word by more


class Anchors:
    """One utterance's ranks over the anchor units. With `keep`, their scores too."""

    def __init__(self, units: Units, ranks: int, keep: bool) -> None:
        self._units, self._tracker, self._keep = units, Tracker(ranks), keep
        self._whole = len(units.anchors) == len(units.anchor)
        self._blocks: list[Floats] = []
        self._observed: list[Floats] = []

    def add(self, scores: Floats, observations: Floats | None) -> None:
        block = scores.copy() if self._whole else scores.take(self._units.anchors, axis=1)
        self._tracker.update(block, self._units.silent_anchors)
        if self._keep:
            self._blocks.append(block)
            if observations is not None and not self._whole:
                self._observed.append(observations)

    def stretches(self, spans: Sequence[tuple[int, int]], path: Path) -> Iterator[Stretch]:
        scores = self._blocks[0] if len(self._blocks) == 1 else np.concatenate(self._blocks)
        observations = np.concatenate(self._observed) if self._observed else None
        edges, gaps = [0, *accumulate(path.frames)], [0.0, *accumulate(path.gaps["best"])]
        for place, (start, end) in enumerate(spans):
            # Only a path that is itself over the anchors tells how much better one could be.
            slack = gaps[bisect_right(edges, start) - 1] - gaps[bisect_left(edges, end)]
            wide = slice(spans[max(place - 1, 0)][0], spans[min(place + 1, len(spans) - 1)][1])
            around = None if observations is None else observations[wide]
            yield Stretch(scores[start:end], around, slack if self._whole else math.inf)

    @property
    def speech(self) -> int | None:
        """The frames that silence clearly fails to explain, if any unit is silence."""
        return self._tracker.speech if self._units.silent_anchors else None

    def gaps(
        self, starts: Sequence[int], ends: Sequence[int], scores: Sequence[float]
    ) -> dict[str, list[float]]:
        best, garbage, soft, pause = self._tracker.gaps(starts, ends, scores)
        silence = {"pause": pause} if self._units.silent_anchors else {}
        return {"best": best, "garbage": garbage, "soft": soft, **silence}
