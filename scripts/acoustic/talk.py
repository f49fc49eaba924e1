"""Stretches of labelled talk, as people say things to a machine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from olgm.arrays import Floats
from scripts.acoustic.material import Part
from scripts.acoustic.shards import AlignedWord
from scripts.distortions import RATE, Random

LONGEST_RUN = 8 * RATE

# The share of runs that get each treatment.
LONG_RUN, TIGHT_CUT, SOFT_EDGE, JOINED = 0.04, 0.2, 0.3, 0.22


class Talk(NamedTuple):
    """`samples` have a power of about 1."""

    samples: Floats
    phones: list[str]


class Talkers:
    def __init__(self, parts: Sequence[Part]) -> None:
        self._sentences = [(each, part) for part in parts for each in part.sentences]
        lengths = [np.array([max(len(s.samples), 2 * RATE) for s in p.sentences]) for p in parts]
        shares = [part.share * own / own.sum() for part, own in zip(parts, lengths, strict=True)]
        self._cumulative = np.cumsum(np.concatenate(shares)) / sum(part.share for part in parts)

    def utterance(self, rng: Random) -> Talk:
        """Sometimes a second speaker adds a word or a few, as loudly or not."""
        first = self.run(rng)
        if rng.random() > JOINED:
            return first
        samples, phones = self.run(rng, count=rng.choice([0, 1]))
        second = Talk(samples * np.float32(10 ** (rng.uniform(-12, 6) / 20)), phones)
        before, after = [first, second][:: rng.choice([1, -1])]
        pause = np.zeros(int(RATE * rng.triangular(0, 0, 0.6)), np.float32)
        joined = np.concatenate([before.samples, pause, after.samples])
        return Talk(joined, before.phones + after.phones)

    def run(self, rng: Random, count: int = 0, mid_word: bool = False) -> Talk:
        """Words in a row, by default any number. `mid_word` takes in parts of those beside them."""
        while True:
            (samples, words), part = self._sentences[self._cumulative.searchsorted(rng.random())]
            usual = min(rng.geometric(1 / part.words), 10)
            size = count or (rng.integers(9, 25) if rng.random() < LONG_RUN else usual)
            first = rng.integers(max(len(words) - size, 0) + 1)
            before, run, after = words[:first], words[first : first + size], words[first + size :]
            if mid_word:
                run = [*_part(before[-1:], -rng.random()), *run, *_part(after[:1], rng.random())]
            start, end = run[0].start, run[-1].end
            fits = min(word.fit for word in run) > part.worst_fit
            if fits and RATE // 5 < end - start < LONGEST_RUN:
                break
        if not mid_word and rng.random() > TIGHT_CUT:
            start = max(start - RATE // 5, before[-1].end if before else 0)
            end = min(end + RATE // 5, after[0].start if after else len(samples))
        speech = samples[start:end].astype(np.float32)
        if rng.random() < SOFT_EDGE:
            starts = [word.start - start for word in run]
            speech *= _softened(starts, run[-1].end - start, len(speech), rng)
        return Talk(speech / (speech.std() + 1e-9), [p for word in run for p in word.phones])

    def chatter(self, length: int, rng: Random) -> Floats:
        """One speaker who goes on and on."""
        samples = self._sentences[self._cumulative.searchsorted(rng.random())][0].samples
        speech = np.resize(np.roll(samples, rng.integers(len(samples))), length).astype(np.float32)
        return speech / (samples[::16].astype(np.float32).std() + 1e-9)


def _part(words: Sequence[AlignedWord], share: float) -> list[AlignedWord]:
    """The first `share` of each word's phones, or the last if it is negative."""
    parts = []
    for start, end, phones, fit in words:
        count = int(abs(share) * len(phones))
        length = (end - start) * count // len(phones)
        if count and share > 0:
            parts.append(AlignedWord(start, start + length, phones[:count], fit))
        elif count:
            parts.append(AlignedWord(end - length, end, phones[-count:], fit))
    return parts


def _softened(starts: list[int], end: int, length: int, rng: Random) -> Floats:
    """A gain that mumbles a word's start, or lets the end trail off.

    Where all that is labelled is equally loud and all that is soft is noise, a network learns to
    call every soft sound a blank.
    """
    place = end if rng.random() < 0.4 else rng.choice([starts[0], rng.choice(starts)])
    width = RATE * rng.uniform(0.12, 0.4)
    dip = np.clip(2 - 2 * np.abs(np.arange(length, dtype=np.float32) - place) / width, 0, 1)
    return (10 ** (-rng.uniform(4, 16) / 20 * dip)).astype(np.float32)
