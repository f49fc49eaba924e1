"""The one place where a finished search becomes evidence."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import partial
from operator import sub
from typing import Protocol

from olgm._viterbi import Viterbi
from olgm.arrays import Floats
from olgm.core.evidence import (
    SKIPPED_RUN,
    TIE,
    Evidence,
    Hypothesis,
    Meaning,
    Path,
    Rival,
    Settings,
    Wildcard,
    Word,
)
from olgm.search import wildcards
from olgm.search._layout import Layout
from olgm.search.anchors import Anchors, Stretch
from olgm.search.choices import Choices
from olgm.search.graph import GARBAGE, PAUSE, SKIPPED, WILDCARD, Graph
from olgm.search.settings import Units
from olgm.search.skipping import Heard, Runs, Skipper, checked, overrated, with_pauses

Marks = list[tuple[int, int]]  # words and pauses, each with its frame


class Language(Protocol):
    """What a graph alone cannot tell about its sentences. Their words may include wildcards."""

    def meaning(self, sentence: Sequence[str]) -> Meaning: ...

    def same(self, first: Meaning, second: Meaning) -> bool:
        """Whether it would do no harm to take one for the other."""

    def outweighs(self, pairs: Sequence[tuple[str, str]], gap: float) -> bool:
        """Whether each pair of words sounds the same, and a `gap` between them is decisive."""

    def contest(
        self, sentence: tuple[str, ...], place: int, stretch: Stretch
    ) -> tuple[Rival, bool]:
        """One word's strongest rival, and whether it won by more than any verifier allows."""

    def wildcard_slots(self, sentence: Sequence[str]) -> list[str]: ...

    def has_keyword(self, sentence: tuple[str, ...], scores: Floats) -> bool:
        """Whether a wildcard's frames, given as their anchors, hold one with another meaning."""


class EvidenceBuilder:
    def __init__(
        self,
        graph: Graph,
        layout: Layout,
        units: Units | None,
        frame_seconds: float,
        language: Language | None,
        skipper: Skipper | None,
        settings: Settings,
    ) -> None:
        self._graph, self._units, self._language, self._settings = graph, units, language, settings
        self._choices, self._rate = Choices(layout, graph.start), 1 / frame_seconds
        self._skipper = skipper
        self.has_contests = language is not None or skipper is not None

    def evidence(
        self, search: Viterbi, anchors: Anchors | None, expected: Collection[str]
    ) -> Evidence:
        count = search.frames
        found = [each for each in search.sentences(True) if each[0] > -math.inf] if count else []
        sentences = [(score, self._heard(count, marks)) for score, marks in found]
        if self._skipper and anchors:
            rivals = [(s - overrated(self._skipper, h, anchors), h) for s, h in sentences[1:]]
            sentences[1:] = sorted(rivals, key=lambda rival: -rival[0])
        hypotheses = self._hypotheses(count, sentences, expected)
        path, contests, choices, extra = None, [], [], set[int]()
        if sentences:
            heard, runs, extra = checked(
                self._skipper, sentences[0][1], search.alignment(), anchors
            )
            path = self._path(search, runs, heard, anchors)
            contests = self._contests(hypotheses[0], heard, path, anchors)
            choices = self._choices.along([word for word, _ in found[0][1] if word >= 0])
            if hypotheses[0].wildcards:
                choices = wildcards.crowded(choices, heard, path, self._rate)
                extra |= {0} if contests and self._has_second_keyword(heard, anchors) else set()
        return Evidence(
            frames=count,
            rank_means=search.tracker.rank_means,
            hypotheses=hypotheses,
            settings=self._settings,
            path=path,
            choices=choices,
            synonyms=self._synonyms(hypotheses, expected),
            contests=[rival for rival, _ in contests],
            opposed=sorted(extra.union(i for i, (_, beaten) in enumerate(contests) if beaten)),
            unfinished=search.unfinished(),
            speech_frames=anchors.speech if anchors else None,
        )

    def words(self, frames: int, marks: Marks) -> list[Word]:
        return self._words(self._heard(frames, marks))

    def _words(self, heard: list[Heard]) -> list[Word]:
        rate = self._rate
        return [Word(word, a / rate, b / rate) for word, a, b, skipped in heard if not skipped]

    def _heard(self, frames: int, marks: Marks) -> list[Heard]:
        names, edges = self._graph.words, [frame for _, frame in marks]
        edges = [0, *edges] if self._graph.marks == "end" else [*edges, frames]
        heard = [
            Heard(names[word if word >= 0 else SKIPPED - word], edges[i], edges[i + 1], word < 0)
            for i, (word, _) in enumerate(marks)
            if word != PAUSE
        ]
        return wildcards.absorbed(heard)

    def _wildcards(self, frames: int, heard: list[Heard]) -> list[Wildcard]:
        if WILDCARD not in (sentence := _sentence(heard)):
            return []
        times = wildcards.times(heard, frames, self._rate)
        slots = self._language.wildcard_slots(sentence) if self._language else [""] * len(times)
        return [Wildcard(*span, slot) for span, slot in zip(times, slots, strict=True)]

    def _has_second_keyword(self, heard: list[Heard], anchors: Anchors | None) -> bool:
        assert self._language and anchors
        spans = [slice(word.start, word.end) for word in heard if word.word == WILDCARD]
        return any(self._language.has_keyword(_sentence(heard), anchors.scores[s]) for s in spans)

    def _hypotheses(
        self, frames: int, sentences: list[tuple[float, list[Heard]]], expected: Collection[str]
    ) -> list[Hypothesis]:
        meanings: dict[object, Hypothesis] = {}
        for score, heard in sentences:
            words = self._words(heard)
            plain = Meaning(" ".join([word.word for word in words]), {})
            spoken = _sentence(heard)
            text, slots, intent = self._language.meaning(spoken) if self._language else plain
            # "a hundred" and "one hundred" are no rivals where the grammar says "100".
            if (key := (text, *slots.items())) not in meanings:
                unread = self._wildcards(frames, heard)
                meanings[key] = Hypothesis(text, slots, score, words, intent, unread)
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
            or self._is_outweighed(hypotheses[0], hypotheses[i])
        ]

    def _is_outweighed(self, best: Hypothesis, other: Hypothesis) -> bool:
        """Whether `other` is a homophone, against which the grammar's weights clearly decide."""
        if not self._language or len(best.words) != len(other.words):
            return False
        pairs = [(a.word, b.word) for a, b in zip(best.words, other.words, strict=True)]
        return self._language.outweighs(pairs, best.score - other.score)

    def _contests(
        self, best: Hypothesis, heard: list[Heard], path: Path, anchors: Anchors | None
    ) -> list[tuple[Rival, bool]]:
        if not (self._language and anchors and best.words):
            return []
        sentence, frames = _sentence(heard), sum(path.frames)
        spans, spoken = (
            with_pauses(heard, frames),
            [i for i, w in enumerate(heard) if not w.skipped],
        )
        stretches = list(anchors.stretches([spans[i] for i in spoken], path))
        for number, i in enumerate(spoken if best.wildcards else ()):
            if wider := wildcards.wider(heard, i, spans[i], self._rate):
                stretches[number] = stretches[number]._replace(wider=anchors.scores[wider])
        places = [place for place, word in enumerate(sentence) if word != WILDCARD]
        return list(map(partial(self._language.contest, sentence), places, stretches))

    def _path(
        self, search: Viterbi, runs: Runs, heard: list[Heard], anchors: Anchors | None
    ) -> Path:
        units, starts, scores = zip(*runs, strict=True)
        ends = [*starts[1:], search.frames]
        names = "active_best", "active_garbage", "active_soft"
        gaps = dict(zip(names, search.tracker.gaps(starts, ends, scores), strict=False))
        owners = zip(units, _owners(heard, starts), strict=True)
        words = [SKIPPED_RUN if unit == GARBAGE else word for unit, word in owners]
        frames = list(map(sub, ends, starts))
        if not (anchors and self._units):
            return Path(frames, list(units), [True] * len(units), words, gaps)
        rows = [
            (unit, True, False) if unit == GARBAGE else self._units.rows[unit] for unit in units
        ]
        phones, opens, silent = zip(*rows, strict=True)
        words = [
            min(word, -1) if quiet else word for quiet, word in zip(silent, words, strict=True)
        ]
        gaps |= anchors.gaps(starts, ends, scores)
        return Path(frames, list(phones), list(opens), words, gaps)


def _sentence(heard: list[Heard]) -> tuple[str, ...]:
    return tuple([word.word for word in heard if not word.is_padding])


def _owners(heard: list[Heard], frames: Sequence[int]) -> list[int]:
    """What each of these frames belongs to, as `Path.word` has it."""
    ends, numbers = [word.end for word in heard], itertools.count()
    labels = [SKIPPED_RUN if word.skipped else next(numbers) for word in heard]
    places = [bisect_right(ends, frame) for frame in frames]
    return [
        labels[i] if i < len(heard) and heard[i].start <= frame else -1
        for i, frame in zip(places, frames, strict=True)
    ]
