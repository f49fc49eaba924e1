"""All that the model trains on, and the share of the examples that each part gives."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scripts import synthetic
from scripts.acoustic import kokoro, recorded
from scripts.acoustic.alignment import aligned
from scripts.acoustic.shards import Sentence, shard

# For each kind: utterances of about six seconds, their share of the examples, and words in one.
KOKORO = {
    "letters": (220, 0.13, 5), "digits": (100, 0.045, 5), "teens_and_tens": (60, 0.025, 3),
    "word": (140, 0.045, 1.3), "rhymes": (80, 0.025, 1.3), "prefixed": (60, 0.02, 2),
    "name": (40, 0.01, 2), "command": (100, 0.03, 4),
}  # fmt: skip
KOKORO_SHARD = 20
WORDS, SENTENCES = 1000, 150  # for each of the quicker voices
FIRST_SEED = 100  # the verifiers' synthetic speech has other seeds, and so other texts


class Part(NamedTuple):
    """A word that fits less well than `worst_fit` was probably not said as its label has it."""

    sentences: list[Sentence]
    share: float
    words: float = 3.7  # in an example, on average
    worst_fit: float = -4.0


def material(speech: Path, sources: Path) -> dict[str, Part]:
    read = recorded.listed(speech / "training/read-fit.csv")
    parts = {
        name: Part(recorded.sentences(name, utterances), share)
        for name, utterances, share in [
            ("read", read, 0.16),
            ("learners", recorded.learners(sources), 0.14),
            ("kathleen", recorded.kathleen(sources), 0.015),
            ("volunteers", recorded.volunteers(sources), 0.075),
            ("unlabelled", recorded.unlabelled(sources), 0.17),
        ]
    }
    parts["quick"] = Part(quick_voices(), 0.11)
    for kind, (_, share, words) in KOKORO.items():
        # Its labels are sure, and an accent fits the aligner's model badly.
        parts[kind] = Part(by_kokoro(kind, sources), share, words, worst_fit=-8.0)
    return parts


def by_kokoro(kind: str, sources: Path) -> list[Sentence]:
    found = []
    for first in range(0, KOKORO[kind][0], KOKORO_SHARD):
        rng = np.random.default_rng([zlib.crc32(kind.encode()), first])
        make = partial(kokoro.utterances, kind, sources / "package/voices", KOKORO_SHARD, rng)
        found += shard(f"{kind}-{first}", make)
    return found


def quick_voices() -> list[Sentence]:
    """Many more words than Kokoro has the time to say, each one alone."""

    def said(voice: str, seed: int) -> Iterator[Sentence]:
        texts = synthetic.prompts(np.random.default_rng(seed), WORDS, SENTENCES)
        return filter(None, map(aligned, synthetic.speak(voice, texts), texts))

    voices = enumerate(synthetic.FLITE_VOICES + synthetic.PIPER_VOICES, FIRST_SEED)
    return [each for seed, voice in voices for each in shard(voice, partial(said, voice, seed))]
