"""How well a score for each word finds the wrong words, and those outside the vocabulary."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec
import numpy as np
from rapidfuzz.distance import Levenshtein

from olgm.arrays import Doubles
from olgm.core.evidence import Evidence
from olgm.data.examples import Example
from olgm.errors import OlgmError
from olgm.evaluation.metrics import Verdicts, error_rates
from olgm.grammar.text import spoken_words
from olgm.training.labels import Labels
from olgm.training.rates import Rate
from olgm.verifier import Verifier
from olgm.verifier.explaining import without_sentence

RIGHT, WRONG, UNKNOWN = "valid", "speech", "oov"  # the kinds of heard words
GAP = "on-line garbage"


class WordMetrics(msgspec.Struct):
    """A rate is None where nothing can be counted, and NCE for a score that is no probability."""

    auc: Rate | None  # right words against all wrong ones
    equal_error: Rate | None
    nce: Rate | None
    unknown_auc: Rate | None  # right words against those heard for a word outside the vocabulary


class ByWord(msgspec.Struct):
    words: int
    wrong: int
    unknown: int
    methods: dict[str, WordMetrics]


class Heard(NamedTuple):
    """One utterance's words, what was said, and the words of that which the recognizer lacks."""

    words: Sequence[str]
    said: str
    speaker: str = ""
    unknown: Collection[str] = ()

    def kinds(self) -> list[str]:
        """Each heard word's kind, by the alignment with the fewest edits."""
        parts = [(i, part) for i, word in enumerate(self.words) for part in spoken_words(word)]
        said, kinds = spoken_words(self.said), [RIGHT] * len(self.words)
        steps = Levenshtein.opcodes([part for _, part in parts], said)
        for equal, group in groupby(steps, lambda step: step.tag == "equal"):
            first, last = (run := list(group))[0], run[-1]
            lacked = any(word in self.unknown for word in said[first.dest_start : last.dest_end])
            for i, _ in () if equal else parts[first.src_start : last.src_end]:
                kinds[i] = UNKNOWN if lacked else WRONG
        return kinds


def evaluate_words(
    heard: Sequence[Heard],
    confidences: Mapping[str, Sequence[float]],
    scores: Mapping[str, Sequence[float]] | None = None,
) -> ByWord:
    """Judge methods that each give a number for every heard word, in order. Larger is surer.

    `confidences` are probabilities, and `scores` only rank.
    """
    kinds = np.array([kind for each in heard for kind in each.kinds()], str)
    speakers = [each.speaker for each in heard for _ in each.words]
    given = {name: np.array(own, float) for name, own in {**(scores or {}), **confidences}.items()}
    for name, values in given.items():
        possible = (values >= 0) & (values <= 1) if name in confidences else np.isfinite(values)
        if not len(kinds) or values.shape != kinds.shape or not possible.all():
            raise OlgmError(
                f"{name}: give one finite number for each of the {len(kinds):,} heard words; a "
                "confidence runs from 0 to 1"
            )
    right = kinds == RIGHT
    every = Labels(np.where(right, RIGHT, WRONG), speakers, right, right)
    lacked = Labels(np.where(kinds == WRONG, "other", kinds), speakers, right, right)

    def measured(values: Doubles, calibrated: bool) -> WordMetrics:
        verdicts = Verdicts(-values, values * calibrated, right)
        rates = error_rates(every, verdicts)
        unknown = error_rates(lacked, verdicts).auc if UNKNOWN in kinds else None
        return WordMetrics(rates.auc, rates.equal_error, rates.nce if calibrated else None, unknown)

    methods = {name: measured(values, name in confidences) for name, values in given.items()}
    return ByWord(len(kinds), int((~right).sum()), int((kinds == UNKNOWN).sum()), methods)


def by_word(examples: Sequence[Example], verifiers: Mapping[str, Verifier]) -> ByWord | None:
    """The figures for the examples that have a transcript, if any has a sentence of two words."""
    known = [
        each
        for each in examples
        if each.clip.text and each.evidence.path and not without_sentence(each.evidence)
    ]
    heard = list(map(_heard, known))
    if all(len(each.words) < 2 for each in heard):
        return None
    confidences = {
        name: [
            word.confidence or 0.0
            for each in known
            for word in verifier.verify(each.evidence).hypotheses[0].words
        ]
        for name, verifier in verifiers.items()
        if verifier.words
    }
    gaps = [gap for each in known for gap in _garbage_gaps(each.evidence)]
    return evaluate_words(heard, confidences, {GAP: gaps})


def _heard(example: Example) -> Heard:
    words = [word.word for word in example.evidence.hypotheses[0].words]
    # A right answer may differ from its transcript, by a homophone or in how a number is read.
    said = " ".join(words) if any(example.right[:1]) else example.clip.text
    return Heard(words, said, example.clip.speaker, example.unknown)


def _garbage_gaps(evidence: Evidence) -> Iterator[float]:
    """Each word's score less the on-line garbage score, in nats a frame."""
    assert evidence.path is not None
    path, size = evidence.path, len(evidence.choices) + 1
    gaps, frames = (
        np.bincount(np.add(path.word, 1).clip(0), values, size)[1:]
        for values in (path.gaps["active_garbage"], path.frames)
    )
    yield from (gaps / np.maximum(frames, 1)).tolist()
