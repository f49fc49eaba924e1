"""The one place where a finished search becomes evidence."""

import math
from bisect import bisect_right
from collections.abc import Collection, Sequence
from operator import sub
from typing import Protocol

from olgm._viterbi import Viterbi
from olgm.core.evidence import (
    TIE,
    Evidence,
    Hypothesis,
    Meaning,
    Path,
    Rival,
    Settings,
    Word,
)
from olgm.search._layout import Layout
from olgm.search.anchors import Anchors, Stretch
from olgm.search.choices import Choices
from olgm.search.graph import Graph
from olgm.search.settings import Units

Marks = list[tuple[int, int]]  # words and pauses, each with its frame
Spans = list[tuple[int, int, int]]  # words, each with its first frame and the one after its last


class Language(Protocol):
    """What a graph alone cannot tell about its sentences."""

    def meaning(self, sentence: Sequence[str]) -> Meaning: ...

    def same(self, first: Meaning, second: Meaning) -> bool:
        """Whether it would do no harm to take one for the other."""

    def contest(
        self, sentence: tuple[str, ...], place: int, stretch: Stretch
    ) -> tuple[Rival, bool]:
        """One word's strongest rival, and whether it won by more than any verifier allows."""


class EvidenceBuilder:
    def __init__(
        self,
        graph: Graph,
        layout: Layout,
        units: Units | None,
        frame_seconds: float,
        language: Language | None,
        settings: Settings,
    ) -> None:
        self._graph, self._units, self._language, self._settings = graph, units, language, settings
        self._choices, self._rate = Choices(layout, graph.start), 1 / frame_seconds
        self.has_contests = language is not None

    def evidence(
        self, search: Viterbi, anchors: Anchors | None, expected: Collection[str]
    ) -> Evidence:
        count = search.frames
        found = [each for each in search.sentences(True) if each[0] > -math.inf] if count else []
        hypotheses = self._hypotheses(count, found, expected)
        spans = self._spans(count, found[0][1]) if found else []
        path = self._path(search, spans, anchors) if found else None
        contests = self._contests(hypotheses[0], spans, path, anchors) if path and spans else []
        return Evidence(
            frames=count,
            rank_means=search.tracker.rank_means,
            hypotheses=hypotheses,
            settings=self._settings,
            path=path,
            choices=self._choices.along([word for word, _, _ in spans]),
            synonyms=self._synonyms(hypotheses, expected),
            contests=[rival for rival, _ in contests],
            opposed=[place for place, (_, beaten) in enumerate(contests) if beaten],
            unfinished=search.unfinished(),
            speech_frames=anchors.speech if anchors else None,
        )

    def words(self, frames: int, marks: Marks) -> list[Word]:
        names, rate = self._graph.words, self._rate
        return [Word(names[i], a / rate, b / rate) for i, a, b in self._spans(frames, marks)]

    def _spans(self, frames: int, marks: Marks) -> Spans:
        edges = [frame for _, frame in marks]
        edges = [0, *edges] if self._graph.marks == "end" else [*edges, frames]
        return [(word, edges[i], edges[i + 1]) for i, (word, _) in enumerate(marks) if word >= 0]

    def _hypotheses(
        self, frames: int, found: list[tuple[float, Marks]], expected: Collection[str]
    ) -> list[Hypothesis]:
        meanings: dict[object, Hypothesis] = {}
        for score, marks in found:
            words = self.words(frames, marks)
            spoken = [word.word for word in words]
            text, slots, intent = (
                self._language.meaning(spoken) if self._language else Meaning(" ".join(spoken), {})
            )
            # "a hundred" and "one hundred" are no rivals where the grammar says "100".
            meanings.setdefault(
                (text, *slots.items()), Hypothesis(text, slots, score, words, intent)
            )
        hypotheses = list(meanings.values())
        for place, each in enumerate(hypotheses if expected else ()):
            best = hypotheses[0]
            tied = each.score >= best.score - TIE and len(each.words) == len(best.words)
            if tied and each.text in expected:
                return [hypotheses.pop(place), *hypotheses]
        return hypotheses

    def _synonyms(self, hypotheses: list[Hypothesis], expected: Collection[str]) -> list[int]:
        """Those that mean the same as the best, and its homophones if a host chose among them."""
        if not (self._language and hypotheses):
            return []
        best, *others = [Meaning(each.text, each.slots, each.intent) for each in hypotheses]
        tied = hypotheses[0].score - TIE if best.text in expected else math.inf
        return [
            i
            for i, other in enumerate(others, 1)
            if self._language.same(best, other)
            or (hypotheses[i].score >= tied and other.text not in expected)
        ]

    def _contests(
        self, best: Hypothesis, spans: Spans, path: Path, anchors: Anchors | None
    ) -> list[tuple[Rival, bool]]:
        if not (self._language and anchors):
            return []
        sentence = tuple([word.word for word in best.words])
        starts = [0, *(end for _, _, end in spans[:-1])]
        ends = [*(start for _, start, _ in spans[1:]), sum(path.frames)]
        stretches = anchors.stretches(list(zip(starts, ends, strict=True)), path)
        return [self._language.contest(sentence, *each) for each in enumerate(stretches)]

    def _path(self, search: Viterbi, spans: Spans, anchors: Anchors | None) -> Path:
        units, starts, scores = zip(*search.alignment(), strict=True)
        ends = [*starts[1:], search.frames]
        names = "active_best", "active_garbage", "active_soft"
        gaps = dict(zip(names, search.tracker.gaps(starts, ends, scores), strict=False))
        word_ends = [end for _, _, end in spans]
        places = [bisect_right(word_ends, frame) for frame in starts]
        words = [
            i if i < len(spans) and spans[i][1] <= frame else -1
            for i, frame in zip(places, starts, strict=True)
        ]
        frames = list(map(sub, ends, starts))
        if not (anchors and self._units):
            return Path(frames, list(units), [True] * len(units), words, gaps)
        phones, opens, silent = zip(*[self._units.rows[unit] for unit in units], strict=True)
        words = [-1 if quiet else word for quiet, word in zip(silent, words, strict=True)]
        gaps |= anchors.gaps(starts, ends, scores)
        return Path(frames, list(phones), list(opens), words, gaps)
