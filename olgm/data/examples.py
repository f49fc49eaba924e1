"""Saved evidence: labelled clips that are already decoded."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from olgm.core.evidence import Evidence
from olgm.data.manifest import KINDS, MAX_CLIPS, VALID, Clip
from olgm.data.rows import has_column, read_lines
from olgm.errors import OlgmError
from olgm.files import StrPath, write_atomically

CANDIDATES = 3  # hypotheses judged right or wrong


class Example(msgspec.Struct, frozen=True, kw_only=True):
    """A clip and its evidence. `right` judges the first few hypotheses, best first."""

    format: Literal[2] = 2
    clip: Clip
    right: list[bool]
    evidence: Evidence
    unknown: list[str] = []  # the words that were said, but are outside the vocabulary
    scores: dict[str, float | None] = {}  # from users' own methods; None is no answer

    def __post_init__(self) -> None:
        self.evidence.check()
        if self.clip.kind not in KINDS:
            raise OlgmError(f"the clip's kind is {self.clip.kind!r}; use {', '.join(KINDS)}")
        if any(self.right) and self.clip.kind != VALID:
            raise OlgmError("only a valid clip can be right; correct its kind or `right`")


def save_examples(examples: Iterable[Example], path: StrPath) -> None:
    """Write JSON Lines. Each line stands alone, so files can be split and joined."""
    with write_atomically(path) as file:
        file.writelines(msgspec.json.encode(example) + b"\n" for example in examples)


def is_saved_evidence(path: StrPath) -> bool:
    """Whether the file looks like one from `save_examples`."""
    return has_column(path, "evidence") and has_column(path, "clip")


def load_examples(path: StrPath) -> list[Example]:
    """Read what `save_examples` wrote."""
    examples: list[Example] = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        if len(examples) == MAX_CLIPS:
            raise OlgmError(f"{path}: more than the limit of {MAX_CLIPS:,} clips; use a sample")
        try:
            examples.append(_example(line))
        except (msgspec.DecodeError, msgspec.ValidationError, RecursionError) as error:
            raise OlgmError(
                f"{path}, line {number}: not saved evidence ({error}); decode the clips again"
            ) from error
    return examples


class _Header(msgspec.Struct):
    format: int = 1


def _example(line: str) -> Example:
    if msgspec.json.decode(line, type=_Header).format != 1:
        return msgspec.json.decode(line, type=Example)
    from olgm.verifier.earlier import migrated

    return msgspec.convert(migrated(line), Example)
