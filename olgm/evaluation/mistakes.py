"""A method's worst mistakes, each with its word in doubt and its sound."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from olgm.audio import read_audio
from olgm.core.evidence import Word
from olgm.data.examples import Example
from olgm.errors import OlgmError
from olgm.evaluation.summary import Case, Evaluation
from olgm.training.dataset import shipped_verifier
from olgm.verifier import Verifier

MISTAKES = 15  # listed of each sort
RATE, MAX_SECONDS = 16_000, 30  # of each one's sound


class Doubt(NamedTuple):
    """The heard word that is most in doubt, between the others."""

    before: str
    word: Word
    after: str
    rival: str  # what it sounded more like, if anything


class Mistake(NamedTuple):
    case: Case
    kind: str
    confidence: float
    doubt: Doubt | None
    mp3: bytes  # empty where the recording cannot be read


def worst_mistakes(evaluation: Evaluation, method: str) -> dict[str, list[Mistake]]:
    """The surest wrong acceptances and wrong rejections, each under a heading."""
    labels, verdicts = evaluation.labels, evaluation.verdicts[method]

    def mistake(index: int) -> Mistake:
        case = evaluation.cases[index]
        shown = (_doubt(case.example), _mp3(case.example)) if case.example else (None, b"")
        return Mistake(case, str(labels.kinds[index]), float(verdicts.confidence[index]), *shown)

    surest_first = np.argsort(verdicts.scores, kind="stable")
    sorts = {
        "Accepted but wrong": (surest_first, verdicts.accepted & ~labels.right),
        "Right but rejected": (surest_first[::-1], ~verdicts.accepted & labels.right),
    }
    return {
        f"{name} ({wrong.sum():,} in all)": [mistake(i) for i in order[wrong[order]][:MISTAKES]]
        for name, (order, wrong) in sorts.items()
    }


def _doubt(example: Example) -> Doubt | None:
    """The shipped verifier's least sure word; of equals, the one that did worst against a rival."""
    evidence = example.evidence
    verifier: Verifier | None = shipped_verifier([example])
    hypotheses = verifier.verify(evidence).hypotheses if verifier else evidence.hypotheses
    if not (hypotheses and (words := hypotheses[0].words)):
        return None
    margins = [rival.margin for rival in evidence.contests] or [0.0] * len(words)
    place = min(range(len(words)), key=lambda i: (words[i].confidence or 0, margins[i]))
    before, after = (" ".join(w.word for w in part) for part in (words[:place], words[place + 1 :]))
    rival = evidence.contests[place].words if margins[place] < 0 else ""
    return Doubt(before, words[place], after, rival)


def _mp3(example: Example) -> bytes:
    if not Path(example.clip.audio).is_file():  # saved evidence may outlive its recordings
        return b""
    try:
        samples = read_audio(example.clip.source, RATE)[: RATE * MAX_SECONDS]
    except OlgmError:
        return b""
    if not len(samples):
        return b""
    file = io.BytesIO()
    soundfile.write(file, samples / max(np.abs(samples).max(), 1), RATE, format="MP3")
    return file.getvalue()
