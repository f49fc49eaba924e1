"""Opening audio, whether it is an array, a file or a pipe, and whether it has a header or not."""

import os
import re
import shutil
import tempfile
import wave
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from typing import IO, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olgm.arrays import Floats
from olgm.audio.samples import MAX_CHANNELS, MIN_RATE, Resampler, check_rate
from olgm.errors import OlgmError, check_count
from olgm.files import StrPath, unreadable

Blocks = Iterator[NDArray[Any]]

HEAD = 12  # bytes
# Any bytes are valid raw PCM, so only a signature can say that they are something else. A group's
# name is FFmpeg's for that format, which spares it the search.
SIGNATURE = re.compile(
    rb"(?P<wav>(RIF[FX]|RF64)....WAVE)|(?P<flac>fLaC)|(?P<caf>caff)|(?P<mov>....ftyp)"
    rb"|RIFF|riff|FORM|\.snd|NIST|wvpk|OggS|\x1aE\xdf\xa3|0&\xb2u|#!AMR|ID3[\2-\4]",
    re.DOTALL,
)
MPEG_SYNC = re.compile(rb"\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]")  # which may just be a sample
MPEG_HEAD = 8192  # bytes, which hold several frames
TRAILER = 1024  # bytes of tags that may follow a WAV
BLOCK_BYTES = 1 << 17
ENDLESS = 1 << 62
OVERSHOOT = 2.0  # seconds by which a stretch may pass the end; more suggests other units


@dataclass(frozen=True)
class Recording:
    """A file or an open binary stream, or its stretch from `start` to `end` seconds.

    Given `raw_rate`, input with no header is read as signed 16-bit little-endian PCM.
    """

    file: StrPath | BufferedIOBase
    start: float = 0.0
    end: float | None = None
    raw_rate: float | None = None
    raw_channels: int = 1

    def __post_init__(self) -> None:
        check_stretch(self.start, self.end)
        check_count("channels", self.raw_channels, MAX_CHANNELS)
        if self.raw_rate is not None:
            check_rate(self.raw_rate)


Audio = StrPath | Recording | tuple[ArrayLike, float]


def check_stretch(start: float, end: float | None) -> None:
    if not 0 <= start < (1e9 if end is None else end) <= 1e9:
        raise OlgmError(
            f"the stretch runs from {start} to {end}; give seconds from 0 on, with the end "
            "after the start"
        )


@contextmanager
def open_audio(audio: Audio) -> Iterator[tuple[Iterator[ArrayLike], float]]:
    """Give blocks of samples and their rate. Errors raised meanwhile name the file."""
    if isinstance(audio, tuple | list) and len(audio) == 2:
        yield iter([audio[0]]), audio[1]
        return
    if isinstance(audio, str | os.PathLike):
        audio = Recording(audio)
    if not isinstance(audio, Recording):
        raise OlgmError("audio: pass a file's path, or the pair (samples, sample_rate)")
    file = audio.file
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", "the stream")
    try:
        with ExitStack() as stack:
            if isinstance(file, str | os.PathLike):
                file = stack.enter_context(open(file, "rb"))  # noqa: PTH123
            blocks, rate, skipped = _open(file, audio, stack)
            if audio.start or audio.end:
                blocks = _stretch(blocks, rate, skipped, audio)
            yield blocks, rate
    except OSError as error:
        raise unreadable(name, error) from error
    except OlgmError as error:
        raise OlgmError(f"{name}: {error}") from error


def read_audio(audio: Audio, sample_rate: int) -> Floats:
    """A whole recording as mono samples at `sample_rate`."""
    with open_audio(audio) as (blocks, rate):
        resampler = Resampler(rate, sample_rate)
        return np.concatenate([*map(resampler.convert, blocks), resampler.convert([], last=True)])


def _open(file: BufferedIOBase, audio: Recording, stack: ExitStack) -> tuple[Blocks, float, int]:
    """The blocks, their rate, and how many samples before `audio.start` were passed over."""
    head = file.read(HEAD)
    if not head:  # a recorder that was stopped at once
        return iter([]), audio.raw_rate or MIN_RATE, 0
    signature = SIGNATURE.match(head)
    if audio.raw_rate and not signature:
        raw = True
        if MPEG_SYNC.match(head):
            from olgm.audio.containers import is_mpeg

            head += file.read(MPEG_HEAD)
            raw = not is_mpeg(head)
        if raw:
            return _pcm_blocks(head, file, audio.raw_channels), audio.raw_rate, 0

    name = signature.lastgroup if signature else None
    # A recorder states a WAV's length last: never on a pipe, and not if it is killed.
    endless = head.startswith(b"RIFF")
    if file.seekable():
        origin = file.tell() - len(head)
        size = file.seek(0, os.SEEK_END) - origin
        endless = endless and size > int.from_bytes(head[4:8], "little") + TRAILER
        file.seek(origin)
        if (
            name == "wav"
            and not endless
            and (plain := _plain_wav(file, origin + size, audio.start))
        ):
            return plain
        file.seek(origin)
    elif name in ("caf", "mov"):  # the index may come last, so a pipe will not do
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        file = copy

    from olgm.audio.containers import Pipe, decode  # FFmpeg takes a while to load

    source = file if file.seekable() else Pipe(head, file)
    return stack.enter_context(decode(source, name, audio.start, endless))


def _plain_wav(file: BufferedIOBase, end: int, start: float) -> tuple[Blocks, float, int] | None:
    """16-bit PCM, the usual kind, which FFmpeg would take a fifth of recognition's time to open."""
    try:
        channels, width, rate, length, *_ = wave.Wave_read(cast(IO[bytes], file)).getparams()
    except (wave.Error, EOFError, RuntimeError):
        return None
    if width != 2 or not length or not 0 <= end - file.tell() - 2 * channels * length <= TRAILER:
        return None
    skipped = min(int(start * rate), length)
    file.seek(2 * channels * skipped, os.SEEK_CUR)
    return _pcm_blocks(b"", file, channels, 2 * channels * (length - skipped)), rate, skipped


def _pcm_blocks(data: bytes, file: BufferedIOBase, channels: int, left: int = ENDLESS) -> Blocks:
    """`data`, and then up to `left` more bytes."""
    # A pipe gives whatever is there, without waiting for more.
    read = file.read if file.seekable() else file.read1
    while True:
        if whole := len(data) - len(data) % (2 * channels):
            yield np.frombuffer(data[:whole], "<i2").reshape(-1, channels)
        if not (arrived := read(min(left, BLOCK_BYTES))):
            return
        data, left = data[whole:] + arrived, left - len(arrived)


def _stretch(blocks: Blocks, rate: float, position: int, audio: Recording) -> Blocks:
    first = round(audio.start * rate)
    stop = round(audio.end * rate) if audio.end else ENDLESS
    for block in blocks:
        yield block[max(first - position, 0) : stop - position]
        if (position := position + len(block)) >= stop:
            return
    if position <= first or (audio.end or 0) > position / rate + OVERSHOOT:
        raise OlgmError(
            f"it ends at {position / rate:.2f} s, but the stretch runs from {audio.start} to "
            f"{audio.end or 'the end'}; give times in seconds"
        )
