"""Decoding labelled recordings once, and keeping their evidence."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import replace
from rich.console import Console
from rich.progress import track

from olgm.acoustic.model import Spellings
from olgm.batch import map_audio
from olgm.errors import OlgmError
from olgm.evidence import Evidence
from olgm.files import StrPath, write_atomically
from olgm.manifest import KINDS, MAX_CLIPS, VALID, Clip, is_right, read_manifest
from olgm.recognizer import Recognizer
from olgm.rows import has_column, read_lines
from olgm.table import ScoreTable, read_table

Item = TypeVar("Item")
Output = TypeVar("Output")

CANDIDATES = 3  # hypotheses judged right or wrong


class Example(msgspec.Struct, frozen=True, kw_only=True):
    """A clip and its evidence. `right` judges the first few hypotheses, best first."""

    format: Literal[1] = 1
    clip: Clip
    right: list[bool]
    evidence: Evidence

    def __post_init__(self) -> None:
        self.evidence.check()
        if self.clip.kind not in KINDS:
            raise OlgmError(f"the clip's kind is {self.clip.kind!r}; use {', '.join(KINDS)}")
        if any(self.right) and self.clip.kind != VALID:
            raise OlgmError("only a valid clip can be right; correct its kind or `right`")


Data = ScoreTable | Sequence[Example]


def read_data(
    path: StrPath, recognizer: Recognizer | None = None, jobs: int = 1, progress: bool = False
) -> Data:
    """Read saved evidence, a manifest (which `recognizer` decodes) or a table of scores."""
    if is_saved_evidence(path):
        return load_examples(path)
    if recognizer is not None:
        return decode_clips(read_manifest(path), recognizer, jobs, progress)
    if has_column(path, "audio") and not has_column(path, "label"):
        raise OlgmError(f"{path}: a manifest of recordings; give their grammar with --grammar")
    return read_table(path)


def decode_clips(
    clips: Sequence[Clip], recognizer: Recognizer, jobs: int = 1, progress: bool = False
) -> list[Example]:
    """Decode every clip. One with no kind is valid if its text is in the grammar."""
    if missing := [clip.audio for clip in clips if not os.path.isfile(clip.audio)]:  # noqa: PTH113
        raise OlgmError(
            f"{missing[0]}: no such file ({len(missing):,} of {len(clips):,} recordings are "
            "missing); write each path from the manifest's own folder"
        )
    return map_all(partial(_decode, recognizer), clips, jobs, "Decoding" if progress else None)


def map_all(
    function: Callable[[Item], Output], items: Sequence[Item], jobs: int, title: str | None
) -> list[Output]:
    """`map_audio` that stops at the first error. With a title, it shows progress on stderr."""
    outputs: Iterable[Output | OlgmError] = map_audio(function, items, jobs)
    if title:
        outputs = track(outputs, title, len(items), console=Console(stderr=True))
    done = []
    for output in outputs:
        if isinstance(output, OlgmError):
            raise output
        done.append(output)
    return done


def save_examples(examples: Iterable[Example], path: StrPath) -> None:
    """Write JSON Lines. Each line stands alone, so files can be split and joined."""
    with write_atomically(path) as file:
        file.writelines(msgspec.json.encode(example) + b"\n" for example in examples)


def is_saved_evidence(path: StrPath) -> bool:
    """Whether the file looks like one from `save_examples`."""
    return has_column(path, "evidence") and has_column(path, "clip")


def load_examples(path: StrPath) -> list[Example]:
    """Read what `save_examples` wrote."""
    decoder, examples = msgspec.json.Decoder(Example), list[Example]()
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        if len(examples) == MAX_CLIPS:
            raise OlgmError(f"{path}: more than the limit of {MAX_CLIPS:,} clips; use a sample")
        try:
            examples.append(decoder.decode(line))
        except (msgspec.DecodeError, RecursionError) as error:
            raise OlgmError(
                f"{path}, line {number}: not saved evidence ({error}); decode the clips again"
            ) from error
    return examples


def _decode(recognizer: Recognizer, clip: Clip) -> Example:
    if not clip.kind:
        clip = replace(clip, kind=VALID if recognizer.grammar.parse(clip.text) else "speech")
    evidence = recognizer.evidence(clip.audio)
    known = recognizer.compiled.spellings

    def spell(words: Sequence[str]) -> Spellings:
        unknown = [word for word in words if word not in known]
        found = recognizer.model.spell(unknown, recognizer.dictionary) if unknown else {}
        return {word: known.get(word) or found[word] for word in words}

    right = [is_right(clip, found, spell) for found in evidence.hypotheses[:CANDIDATES]]
    return Example(clip=clip, right=right, evidence=evidence)
