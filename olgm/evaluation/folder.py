"""A plain folder of recordings as a list of clips."""

import re
from pathlib import Path

from olgm.audio.containers import ENDINGS
from olgm.data.manifest import VALID, Clip
from olgm.errors import OlgmError
from olgm.files import StrPath
from olgm.grammar import Grammar

TAKE = re.compile(r"[\s_-]*\(?\d+\)?$")  # as in "lights-on-2" and "lights on (2)"


def is_plain_folder(path: StrPath) -> bool:
    """Whether it is a folder, and not one of Kaldi's."""
    kaldi = ("wav.scp", "text", "utt2spk")
    return Path(path).is_dir() and not any(Path(path, name).is_file() for name in kaldi)


def recordings_in(folder: StrPath) -> list[Path]:
    """Those in the folder and below it."""
    files = sorted(
        path.absolute()
        for path in Path(folder).rglob("[!.]*")
        if path.suffix.lower() in ENDINGS and path.is_file()
    )
    if not files:
        raise OlgmError(
            f"{folder}: it has no recordings and no wav.scp; give a folder of audio files, such "
            "as .wav or .flac, or a manifest"
        )
    return files


def list_recordings(folder: StrPath, grammar: Grammar) -> tuple[list[Clip], str]:
    """The folder's clips, and a sentence on how they were labelled."""
    files = recordings_in(folder)
    texts = [_sentence(path, grammar) for path in files]
    if not any(texts):
        return [Clip(str(path), kind=VALID) for path in files], (
            f"No file in {folder} is named after a sentence, so each is taken to be a command and "
            "to be recognized rightly. To count errors, use names such as lights-on-1.wav."
        )
    clips = [
        Clip(str(path), kind=VALID if text else "speech", text=text)
        for path, text in zip(files, texts, strict=True)
    ]
    note = f"The recordings in {folder} are labelled by their names."
    if others := [path.name for path, text in zip(files, texts, strict=True) if not text]:
        note += f" {len(others):,} are named after no sentence and count as other speech, such as "
        note += f"{others[0]}."
    return clips, note


def _sentence(path: Path, grammar: Grammar) -> str:
    """The sentence that the file or its folder is named after, if any."""
    names = (path.stem, TAKE.sub("", path.stem), path.parent.name)
    texts = [re.sub(r"[_-]+", " ", name).strip() for name in names]
    # In a folder called "yes", 3.wav is the third take even if "3" is a sentence too.
    return next(filter(grammar.parse, texts[::-1] if not texts[1] else texts), "")
