"""The best place for one sentence among frames that a filler otherwise explains."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from olgm._viterbi import Viterbi
from olgm.acoustic.model import AcousticModel
from olgm.arrays import Floats
from olgm.grammar.text import Words
from olgm.recognition.spotting.hearing import BLANK
from olgm.search._layout import Layout
from olgm.search.graph import EPSILON, PAUSE, Arc, Graph

PHONE_REWARD = 3.0  # nats; about how unlikely any one phone is in talk
BLANK_COST = 1.25  # nats a second, or a sentence could be gathered from sounds far apart
BEAM = 40.0


class Match(NamedTuple):
    """A sentence, or the start of one. `spans` has each word's first frame and the next."""

    score: float
    start: int
    words: Words
    spans: list[tuple[int, int]]

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    def later(self, frames: int) -> "Match":
        spans = [(start + frames, end + frames) for start, end in self.spans]
        return self._replace(start=self.start + frames, spans=spans)


class KeywordSearch:
    """Filler, one sentence of `graph`, and filler. Immutable.

    The filler is by default on-line garbage. The scores are already measured against that, so its
    column holds zeros. Any other filler reads the model's columns, and any that follow them.
    """

    def __init__(
        self,
        graph: Graph,
        model: AcousticModel,
        filler: Graph | None = None,
        reward: float = PHONE_REWARD,
    ) -> None:
        self._words, self._max_active = graph.words, model.search.max_active
        self._columns = len(model.phones)
        filler = filler or Graph.from_arcs([Arc(0, 0, self._columns)], {0: 0.0}, [])
        opens = (graph.unit > BLANK) & (graph.source != graph.target)
        waits = graph.unit == BLANK
        weight = graph.weight + reward * opens - BLANK_COST * model.frame_seconds * waits
        sentence = Graph(**{**vars(graph), "weight": weight})
        self._layout = Layout(_in_a_row(filler, sentence, filler))

    def search(self, scores: Floats, count: int = 1) -> "Found":
        """Search for the `count` best sentences."""
        if scores.shape[1] == self._columns:
            scores = np.concatenate([scores, np.zeros((len(scores), 1), np.float32)], axis=1)
        search = Viterbi(self._layout, BEAM, self._max_active, count, 0)
        search.advance(scores)
        return Found(search, self._words)


class Found:
    """A finished search."""

    def __init__(self, search: Viterbi, words: Words) -> None:
        self._search, self._words = search, words

    def sentences(self) -> list[Match]:
        """Whole ones, best first."""
        return [self._match(*each) for each in self._search.sentences(True)]

    def leader(self) -> Match:
        """The best path, whose sentence may be whole, under way, or not begun."""
        return self._match(*self._search.sentences(False)[0])

    def phone_scores(self, start: int, end: int) -> tuple[int, float]:
        """How many phones the best whole sentence has in these frames, and the frames' score."""
        runs = [run for run in self._search.alignment() if start <= run[1] < end]
        return sum(unit != BLANK for unit, _, _ in runs), sum(score for _, _, score in runs)

    def _match(self, score: float, marks: list[tuple[int, int]]) -> Match:
        ends = [(word, (start, end)) for (_, start), (word, end) in pairwise(marks) if word >= 0]
        words = tuple([self._words[word] for word, _ in ends])
        start = marks[0][1] if marks else self._search.frames
        return Match(score, start, words, [span for _, span in ends])


def _in_a_row(*graphs: Graph) -> Graph:
    """Each graph after the one before, with a pause's mark between. Only one may have words."""
    offsets = np.cumsum([0, *(len(graph.final) for graph in graphs)])
    parts = [
        (g.source + offset, g.target + offset, g.unit, g.word, g.weight)
        for g, offset in zip(graphs, offsets, strict=False)
    ]
    for place, (graph, following) in enumerate(pairwise(graphs)):
        ends = np.flatnonzero(np.isfinite(graph.final))
        same = (offsets[place + 1] + following.start, EPSILON, PAUSE)
        target, unit, word = (np.full(len(ends), value) for value in same)
        parts.append((ends + offsets[place], target, unit, word, graph.final[ends]))
    source, target, unit, word, weight = map(np.concatenate, zip(*parts, strict=True))
    return Graph(
        source=source, target=target, unit=unit, word=word, weight=weight,
        final=np.append(np.full(offsets[-2], -np.inf), graphs[-1].final),
        words=max((graph.words for graph in graphs), key=len), start=graphs[0].start,
    )  # fmt: skip
