"""Accepting or rejecting evidence, and the verifier's file format."""

import math
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from olgm.discriminant import Discriminant
from olgm.errors import OlgmError
from olgm.evidence import Evidence, Hypothesis, Settings, Word
from olgm.features import utterance_features, word_features
from olgm.files import MEGABYTE, StrPath, read_text, write_atomically
from olgm.result import Reason, Result

FORMAT = 1
MAX_BYTES = 32 * MEGABYTE
SHIPPED = Path(__file__).parent / "verifiers"


class _Header(msgspec.Struct):
    format: int


class Verifier(Discriminant, frozen=True, kw_only=True, dict=True):
    """Rejects evidence whose score y is above `threshold`."""

    format: int = FORMAT
    threshold: float
    settings: Settings = {}  # of the model and the search; evidence must have the same
    false_accepts: list[tuple[float, float]] = []  # (rate, threshold) pairs, both rising
    words: Discriminant | None = None  # judges each word; without it they share one confidence
    notes: dict[str, Any] = {}  # how it was fitted, for people to read

    def __post_init__(self) -> None:
        super().__post_init__()
        curve = np.array(self.false_accepts).reshape(-1, 2)
        if not math.isfinite(self.threshold) or not (np.diff(curve, axis=0) >= 0).all():
            raise OlgmError("the threshold must be finite, and false_accepts must rise")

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
        with write_atomically(path) as file:
            file.write(b"{\n%s\n}\n" % b",\n".join(sorted(fields, key=len)))

    @staticmethod
    def default(model: str | None = None) -> "Verifier":
        """The shipped verifier for the model of this name, or else the cautious generic one."""
        own = SHIPPED / f"{(model or '').replace('/', '--')}.json"
        return _shipped(own if own in SHIPPED.iterdir() else SHIPPED / "generic.json")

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
        return replace(self, threshold=float(np.interp(false_accept, rates, thresholds)))

    def check(self, settings: Settings) -> None:
        """Refuse a model or search that the weights were not fitted for."""
        for name, value in self.settings.items():
            if settings.get(name) != value:
                raise OlgmError(
                    f"the verifier was fitted with {name} = {value}, but here it is "
                    f"{settings.get(name, 'not set')}; use the same, or fit a new verifier"
                )

    def measure(self, evidence: Evidence) -> dict[str, float] | None:
        """The evidence's features, or None if it is rejected whatever they are."""
        return None if _hopeless(evidence) else self._measure(evidence)[0]

    def verify(self, evidence: Evidence) -> Result:
        self.check(evidence.settings)
        if reason := _hopeless(evidence):
            return Result(False, "", {}, 0.0, reason, _with_confidences(evidence, 0.0))
        features, confidences = self._measure(evidence)
        y = self.score(self.select(features))
        confidence = float(self.confidence(y))
        hypotheses = _with_confidences(evidence, confidences or confidence)
        if y <= self.threshold:
            return Result(
                True, hypotheses[0].text, hypotheses[0].slots, confidence, None, hypotheses
            )
        return Result(False, "", {}, confidence, "poor_match", hypotheses)

    def _measure(self, evidence: Evidence) -> tuple[dict[str, float], list[float]]:
        features = utterance_features(evidence)
        if self.words is None:
            return features, []
        scores = self.words.score(self.words.select(word_features(evidence)))
        return features, self.words.confidence(scores).tolist()


_shipped = cache(Verifier.load)


def _hopeless(evidence: Evidence) -> Reason | None:
    if not evidence.frames or evidence.speech_frames == 0:
        return "no_speech"
    if not evidence.hypotheses:
        return "no_complete_sentence"
    if evidence.path is not None and not evidence.hypotheses[0].words:
        return "no_speech"
    return None


def _with_confidences(evidence: Evidence, confidences: list[float] | float) -> list[Hypothesis]:
    if not evidence.hypotheses:
        return []
    best, *others = evidence.hypotheses
    if isinstance(confidences, float):
        confidences = [confidences] * len(best.words)
    words = [Word(w.word, w.start, w.end, c) for w, c in zip(best.words, confidences, strict=True)]
    return [replace(best, words=words), *others]
