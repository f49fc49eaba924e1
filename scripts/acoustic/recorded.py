"""The real speech to train on, and what is set aside. No task's corpus is among it.

`sources` is a folder with a clone of each repository that docs/model.md names.
"""

import csv
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from olgm.acoustic.neural import NeuralModel
from olgm.arrays import Floats
from olgm.audio import read_audio
from olgm.data.manifest import read_manifest
from scripts.acoustic.alignment import RATE, aligned
from scripts.acoustic.shards import Sentence, shard

LABELLER = "nvidia/parakeet-ctc-0.6b"
SET_ASIDE = 3200  # Common Voice's last clips with no text, over five hours, to count false alarms
SHARD = 250  # clips


class Utterance(NamedTuple):
    """A model labels one that has no `text`."""

    audio: Path
    text: str | None
    accent: str = ""


def listed(manifest: Path) -> list[Utterance]:
    return [Utterance(Path(clip.audio), clip.text) for clip in read_manifest(manifest)]


def learners(sources: Path) -> list[Utterance]:
    folder, found = sources / "speechocean762", []
    for part in ("train", "test"):
        texts, files = (
            dict(line.split(None, 1) for line in (folder / part / name).read_text().splitlines())
            for name in ("text", "wav.scp")
        )
        found += [Utterance(folder / files[key], text) for key, text in texts.items()]
    return found


def kathleen(sources: Path) -> list[Utterance]:
    texts = sorted((sources / "dataset-voice-kathleen/data").glob("*.txt"))
    return [Utterance(path.with_suffix(".wav"), path.read_text()) for path in texts]


def volunteers(sources: Path, held_out: bool = False) -> list[Utterance]:
    """Common Voice's clips with text. A quarter of their speakers are `held_out`."""
    folder = sources / "whisper/dataset"
    with (folder / "validated.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Utterance(path, row["sentence"], row["accents"])
        for row in rows
        if (path := folder / "clips" / row["path"]).exists()
        and (zlib.crc32(row["client_id"].encode()) % 4 == 0) == held_out
    ]


def unlabelled(sources: Path, held_out: bool = False) -> list[Utterance]:
    """Common Voice's other clips, of which the last are `held_out`."""
    known = {each.audio for part in (False, True) for each in volunteers(sources, part)}
    paths = sorted(set((sources / "whisper/dataset/clips").glob("*.mp3")) - known)
    # A speaker's clips are in a row, so half of the clips have all the voices.
    kept = paths[-SET_ASIDE:] if held_out else paths[:-SET_ASIDE:2]
    return [Utterance(path, None) for path in kept]


def sentences(name: str, utterances: Sequence[Utterance]) -> list[Sentence]:
    return [
        sentence
        for first in range(0, len(utterances), SHARD)
        for sentence in shard(f"{name}-{first}", partial(_align, utterances[first : first + SHARD]))
    ]


def _align(utterances: Sequence[Utterance]) -> Iterator[Sentence]:
    for audio, text, _ in utterances:
        samples = read_audio(audio, RATE)
        if text is None:
            text = _transcript(samples := trimmed(samples))
        words = re.findall(
            r"\w[\w']*", text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        )
        if words and (sentence := aligned(samples, " ".join(words))):
            yield sentence


def trimmed(samples: Floats) -> Floats:
    """Less the quiet at each end, which would take a third of the labeller's time."""
    step = RATE // 20
    levels = samples[: len(samples) // step * step].reshape(-1, step).std(axis=1)
    loud = np.flatnonzero(levels >= np.quantile(levels, 0.95) / 8)
    return samples[max(loud[0] - 5, 0) * step : (loud[-1] + 7) * step]


def _transcript(samples: Floats) -> str:
    model = _labeller()
    best = model.network.forward(samples).argmax(axis=1)
    said = best[(np.diff(best, prepend=-1) != 0) & (best != model.alphabet.blank)]
    return "".join(model.phones[token] for token in said).replace("▁", " ")


@cache
def _labeller() -> NeuralModel:
    import torch

    from olgm.acoustic.ctc import CtcModel

    return CtcModel(LABELLER, bfloat16=torch.cpu._is_avx512_bf16_supported())
