"""Accepting or rejecting evidence, and the verifier's file format."""

import math
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from olgm.core.discriminant import Discriminant
from olgm.core.evidence import USUAL_BEAM, Evidence, Hypothesis, Settings, Word
from olgm.core.result import Misheard, Reason, Result
from olgm.errors import OlgmError
from olgm.features import (
    PAPER_PATTERN,
    WORD_FEATURES,
    Judged,
    early_sentence_features,
    lacking,
    paper_features,
    sentence_features,
)
from olgm.files import MEGABYTE, StrPath, read_text, write_atomically

FORMAT = 1
MAX_BYTES = 32 * MEGABYTE
SHIPPED = Path(__file__).parent / "verifiers"
FAMILIES = {"ctc": "ctc", "sphinx": "gmm"}  # by the start of a model's name
# A frame's best score lies far below this for Gaussians of many dimensions, and above for networks.
LIKELIHOODS = -25.0

CLOSE = 0.15  # of the beam: a rival that is nearer may make the utterance ambiguous
QUIET = 0.25  # of the words' frames: with less speech than this, there was none to speak of


class _Header(msgspec.Struct):
    format: int


class Verifier(Discriminant, frozen=True, kw_only=True, dict=True):
    """Rejects evidence whose score y is above `threshold`."""

    format: int = FORMAT
    threshold: float
    # Of the model and the search. Evidence must have the same.
    settings: Settings = msgspec.field(default_factory=dict)
    # Pairs of a rate and its threshold, both rising.
    false_accepts: list[tuple[float, float]] = msgspec.field(default_factory=list)
    words: Discriminant | None = None  # judges each word; without it they share one confidence
    # Weights that are added to y for the confidence alone. The threshold serves a rate, and the
    # odds at which that is met differ with the size of the grammar and of the sentence.
    corrections: dict[str, float] = msgspec.field(default_factory=dict)
    fallback: "Verifier | None" = None  # for evidence that lacks one of the features
    notes: dict[str, Any] = msgspec.field(default_factory=dict)  # how it was fitted, for people

    def __post_init__(self) -> None:
        super().__post_init__()
        curve = np.array(self.false_accepts).reshape(-1, 2)
        if not math.isfinite(self.threshold) or not (np.diff(curve, axis=0) >= 0).all():
            raise OlgmError("the threshold must be finite, and false_accepts must rise")
        named = self.corrections.keys() <= set(self.features)
        if not (named and all(map(math.isfinite, self.corrections.values()))):
            raise OlgmError("each correction must be finite, and for one of the features")

    @classmethod
    def load(cls, path: StrPath) -> Self:
        text = read_text(path, MAX_BYTES)
        try:
            found = msgspec.json.decode(text, type=_Header).format
            verifier = msgspec.json.decode(text, type=cls) if found == FORMAT else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise OlgmError(f"{path}: not a verifier ({error}); make one with olgm fit") from error
        if verifier is None:
            raise OlgmError(f"{path}: format {found} is not {FORMAT}; upgrade olgm to read it")
        return verifier

    def save(self, path: StrPath) -> None:
        """Write JSON with one field a line, the short ones first."""
        fields = [
            b"  %s: %s" % (msgspec.json.encode(name), msgspec.json.encode(value))
            for name, value in msgspec.to_builtins(self).items()
        ]
        fields.sort(key=len)
        with write_atomically(path) as file:
            file.write(b"{\n%s\n}\n" % b",\n".join(fields))

    @staticmethod
    def default(model: str | None = None) -> "Verifier":
        """The shipped verifier for the model of this name, or else the cautious generic one.

        "ctc" names the one for any CTC model, and "gmm" that for any of Gaussian mixtures.
        """
        return _shipped(model or "")

    @staticmethod
    def shipped_for(evidence: Evidence) -> "Verifier":
        """The shipped verifier for this evidence's model or, if that has no name, its kind."""
        kind = "gmm" if min(evidence.rank_means[:1], default=0) < LIKELIHOODS else ""
        return Verifier.default(str(evidence.settings.get("model", kind)))

    def at(self, *, false_accept: float) -> Self:
        """The same verifier, set to accept about this share of out-of-grammar speech."""
        if not self.false_accepts:
            raise OlgmError("the verifier stores no false-accept rates; fit it again at that rate")
        rates, thresholds = zip(*self.false_accepts, strict=True)
        if not rates[0] <= false_accept <= rates[-1]:
            raise OlgmError(
                f"a false-accept rate of {false_accept} is outside what this verifier was measured "
                f"at; use {rates[0]:.2g} to {rates[-1]:.2g} (0.05 means 5%)"
            )
        threshold = float(np.interp(false_accept, rates, thresholds))
        fallback = self.fallback and self.fallback.at(false_accept=false_accept)
        return replace(self, threshold=threshold, fallback=fallback)

    def check(self, settings: Settings) -> None:
        """Refuse a model or search that the weights were not fitted for."""
        for name, value in self.settings.items():
            if settings.get(name) != value:
                raise OlgmError(
                    f"the verifier was fitted with {name} = {value}, but here it is "
                    f"{settings.get(name, 'not set')}; use the same, or fit a new verifier"
                )

    def suited_to(self, evidence: Evidence) -> "Verifier":
        """This verifier, or its fallback if the evidence lacks one of its features."""
        if self.fallback and not self._named.isdisjoint(lacking(evidence)):
            return self.fallback.suited_to(evidence)
        return self

    def verify(self, evidence: Evidence) -> Result:
        self.check(evidence.settings)
        return self.suited_to(evidence)._verdict(evidence)

    @cached_property
    def _named(self) -> frozenset[str]:
        return frozenset([*self.features, *(self.words.features if self.words else ())])

    @cached_property
    def needs_paper_features(self) -> bool:
        return any(re.fullmatch(PAPER_PATTERN, name) for name in self.features)

    @cached_property
    def is_early(self) -> bool:
        """Whether it names none of the WORD_FEATURES, as a verifier from olgm 0.1 does not."""
        return self._named.isdisjoint(WORD_FEATURES)

    def measure(self, evidence: Evidence) -> Judged:
        """The features that this verifier can see in evidence that is not hopeless."""
        measure = early_sentence_features if self.is_early else sentence_features
        judged = measure(evidence, self.words)
        if self.needs_paper_features:
            judged.features.update(paper_features(evidence))
        return judged

    def _verdict(self, evidence: Evidence) -> Result:
        model = str(evidence.settings.get("model", ""))
        if reason := hopeless(evidence):
            confidence, hypotheses = 0.0, self._doubted(evidence)
        else:
            y, (features, doubts) = self._judge(evidence)
            correction = sum([weight * features[name] for name, weight in self.corrections.items()])
            confidence = self.chance(y + correction)
            words = list(map(self.words.chance, doubts)) if self.words else None
            hypotheses = _with_confidences(evidence, confidence, words)
            if y <= self.threshold:
                text, slots, intent = hypotheses[0].text, hypotheses[0].slots, hypotheses[0].intent
                return Result(True, text, slots, confidence, None, hypotheses, intent, model=model)
            reason = self._reason(evidence)
        instead = [] if reason == "no_speech" else _misheard(evidence, hypotheses)
        return Result(False, "", {}, confidence, reason, hypotheses, instead=instead, model=model)

    def _doubted(self, evidence: Evidence) -> list[Hypothesis]:
        """Hopeless evidence's hypotheses. Where a rival won, the other words keep their due."""
        words = None
        if evidence.decoyed and self.words:
            own = map(self.words.chance, self.measure(evidence).doubts)
            words = [0.0 if i in evidence.decoyed else each for i, each in enumerate(own)]
        return _with_confidences(evidence, 0.0, words)

    def _judge(self, evidence: Evidence) -> tuple[float, Judged]:
        judged = self.measure(evidence)
        return self.score_one(judged.features), judged

    def _reason(self, evidence: Evidence) -> Reason:
        close_gap = _close_gap(evidence)
        close = [other for gap, other in evidence.rivals if gap < close_gap]
        if close:
            others = [each for each in evidence.hypotheses if each not in close]
            if self._judge(replace(evidence, hypotheses=others, margins=[]))[0] <= self.threshold:
                return "ambiguous"
        if path := evidence.path:
            spoken = sum(n for n, word in zip(path.frames, path.word, strict=True) if word >= 0)
            if evidence.speech_frames is not None and evidence.speech_frames < QUIET * spoken:
                return "no_speech"
            shortfall = -sum(path.gaps.get("anchor", path.gaps["active"]))
            if evidence.unfinished > max(shortfall / 2, close_gap):
                return "no_complete_sentence"
        return "poor_match"


@cache
def _shipped(model: str) -> Verifier:
    name, files = model.replace("/", "--"), {path.stem: path for path in SHIPPED.iterdir()}
    names = (name, FAMILIES.get(name.partition("-")[0], ""), "generic")
    return Verifier.load(next(files[each] for each in names if each in files))


def hopeless(evidence: Evidence) -> Reason | None:
    """Why any verifier rejects this evidence unmeasured, if it does."""
    if not evidence.frames or evidence.speech_frames == 0:
        return "no_speech"
    if not evidence.hypotheses:
        return "no_complete_sentence"
    if evidence.path is not None and not evidence.hypotheses[0].words:
        return "no_speech"
    return "poor_match" if evidence.decoyed else None


def _misheard(evidence: Evidence, hypotheses: list[Hypothesis]) -> list[Misheard]:
    """The doubtful words that lost to a rival. With many, it was some other sentence."""
    words = hypotheses[0].words if evidence.contests else []
    doubtful = [i for i, word in enumerate(words) if (word.confidence or 0) < 0.5]
    # A syllable that is left over lies between two words, and casts doubt on both.
    if len(doubtful) > max(len(words) // 2, min(len(words) - 1, 2), 1):
        return []
    places = doubtful or sorted(range(len(words)), key=lambda i: evidence.contests[i].margin)[:1]
    rivals = [(words[i].word, evidence.contests[i]) for i in places]
    return [Misheard(word, rival.words) for word, rival in rivals if rival.margin < 0]


def _close_gap(evidence: Evidence) -> float:
    """Scores have no scale of their own, but the beam was chosen to suit them."""
    return CLOSE * min(float(evidence.settings.get("beam", USUAL_BEAM)), USUAL_BEAM)


def _with_confidences(
    evidence: Evidence, confidence: float, words: list[float] | None
) -> list[Hypothesis]:
    """A word that the best hypothesis lacks gets a rough estimate, from its sentence's score."""
    if not evidence.hypotheses:
        return []
    best, scale = evidence.hypotheses[0], _close_gap(evidence)
    known = words or [confidence] * len(best.words)
    hypotheses = []
    for each in evidence.hypotheses:
        own = min(confidence * math.exp(-abs(best.score - each.score) / scale), 1 - confidence)
        places = range(len(known)) if each is best else best.places(each.words)
        rated = [
            Word(word.word, word.start, word.end, own if place is None else known[place])
            for word, place in zip(each.words, places, strict=True)
        ]
        hypotheses.append(replace(each, words=rated))
    return hypotheses
