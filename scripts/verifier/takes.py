"""The recordings as one acoustic model hears them."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

import olgm
from olgm.acoustic.model import AcousticModel
from olgm.arrays import Floats
from olgm.recognition.recognizer import observe
from scripts.verifier import corpora
from scripts.verifier.corpora import CACHE, RATE

NEURAL, SMALL, SPHINX = "olgm-en-2", "olgm-en-2-small", "sphinx-en-us"
WAV2VEC2, PARAKEET = "facebook/wav2vec2-base-960h", "nvidia/parakeet-ctc-0.6b"

# The large models are slow, so they hear only this many recordings of each corpus, once each.
LARGE_SAMPLE = {
    "commands": 650, "synthetic": 500, "asterisk": 100, "noise": 80,
    "digits-8k": 70, "numbers": 60, "talk": 90, "coffee": 14,
}  # fmt: skip
LARGE_DEGRADED = 0.3

Words = tuple[str, ...]


class Take(NamedTuple):
    """`words` is empty for noise. `path` is set for a task's recording."""

    corpus: str
    speaker: str
    words: Words
    observations: Floats
    path: str
    degraded: bool


@cache
def load_model(name: str) -> AcousticModel:
    if name in (NEURAL, SMALL, SPHINX):
        return olgm.load_model(name)
    from olgm.acoustic.ctc import CtcModel  # imports torch

    return CtcModel(name, bfloat16=True)


@lru_cache(1)
def hear(name: str) -> list[Take]:
    """Each recording as it is and degraded; for a large model, a sample of those."""
    rng, room, recordings = np.random.default_rng(0), corpora.kitchen(), corpora.recordings()
    small = name in (NEURAL, SMALL, SPHINX)
    if small:
        plan = [(each, False) for each in recordings]
        plan += [(each, True) for each in recordings if each.words]
    else:
        shuffled = [recordings[i] for i in rng.permutation(len(recordings))]
        plan = [
            (each, rng.random() < LARGE_DEGRADED)
            for corpus, count in LARGE_SAMPLE.items()
            for each in [each for each in shuffled if each.corpus == corpus][:count]
        ]
    takes = []
    for (corpus, speaker, words, samples, path), degrade in plan:
        if degrade:
            samples = corpora.degraded(samples, room, rng)
        observations = (_observe if small else _remembered)(name, samples)
        takes.append(Take(corpus, speaker, words, observations, path, degrade))
    return takes


def _observe(name: str, samples: Floats) -> Floats:
    return observe(load_model(name), (samples, RATE))


_remembered = CACHE.cache(_observe)
