"""Spotting's CPU time or memory, as JSON. benchmarks.spotting runs it in a process of its own."""

import json
import os
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.listening import peak_megabytes
from benchmarks.spotting_audio import RATE, blocks, read_talk
from olgm import Spotter, load_model
from olgm.arrays import Floats
from olgm.capture import BLOCKS_A_SECOND
from scripts.store_talk import LEVEL

HOURS = 2


def cpu(model: str, grammars: dict[str, Path], talk: Floats) -> Iterator[list[str]]:
    """For audio that arrives as a microphone's does."""
    room = np.random.default_rng(0).normal(0, 3e-4, 60 * RATE)
    for name, path in grammars.items():
        loaded, began = load_model(model), time.process_time()
        spotter = Spotter(path, model=loaded)
        row = [name, f"{time.process_time() - began:.1f}"]
        for sound in (talk[: 180 * RATE], room):
            began = time.process_time()
            list(spotter.spot((blocks(sound, RATE // BLOCKS_A_SECOND), RATE)))
            row.append(f"{100 * (time.process_time() - began) * RATE / len(sound):.2f}")
        yield row


def memory(model: str, grammars: dict[str, Path], talk: Floats) -> list[list[str]]:
    rows = []

    def seconds() -> Iterator[Floats]:
        chunks = cycle(np.array_split(talk, len(talk) // RATE))
        for half in range(1, 2 * HOURS + 1):
            yield from islice(chunks, 1800)
            rows.append([f"{half / 2}", f"{peak_megabytes():.1f}"])

    list(Spotter(grammars["wake"], model=model).spot((seconds(), RATE)))
    return rows


if __name__ == "__main__":
    speech = Path(os.environ["OLGM_SPEECH"])
    home = Path(__file__).parent.parent / "examples/home.jsgf"
    files = {"wake": speech / "tasks/wake/grammar.txt", "home.jsgf": home}
    measure = {"cpu": cpu, "memory": memory}[sys.argv[1]]
    print(json.dumps(list(measure(sys.argv[2], files, LEVEL * read_talk(speech)))))
