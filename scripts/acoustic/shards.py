"""Labelled speech, kept on disk in pieces, so that slow work is done once and can be resumed."""

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from olgm.acoustic.phones.cache import cache_folder
from olgm.files import write_atomically


class AlignedWord(NamedTuple):
    """`fit` is the nats a frame by which the word beats the best free phones, or trails them."""

    start: int
    end: int
    phones: tuple[str, ...]
    fit: float


class Sentence(NamedTuple):
    """`samples` are float16, so that many hours fit in memory."""

    samples: np.ndarray
    words: list[AlignedWord]


def shard(name: str, make: Callable[[], Iterable[Sentence]]) -> list[Sentence]:
    """The sentences that are kept under this name, which are made if there are none yet."""
    path = cache_folder() / "training" / f"{name}.npz"
    if not path.exists():
        samples, words = zip(*make(), strict=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as file:
            np.savez(
                file,
                samples=np.concatenate(samples).astype(np.float16),
                ends=np.cumsum([len(each) for each in samples]),
                words=json.dumps(words, default=float).encode(),
            )
    with np.load(path) as file:
        clips, labels = np.split(file["samples"], file["ends"][:-1]), json.loads(file["words"][()])
    return [
        Sentence(clip, [AlignedWord(a, b, tuple(phones), fit) for a, b, phones, fit in own])
        for clip, own in zip(clips, labels, strict=True)
    ]
