"""Decoding audio that has a header, with FFmpeg through PyAV."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from itertools import chain, islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from olgm.audio.gap import Gap
from olgm.audio.promises import Promise, promise
from olgm.audio.track import Track
from olgm.errors import OlgmError

# Playlists and protocols are left out, so that a file cannot make FFmpeg open anything else.
BARE_FORMATS = "mp3,aac,ac3,eac3,mpegts"  # which have no signature
FORMATS = f"wav,w64,aiff,au,caf,nistsphere,ircam,flac,wv,ogg,mov,matroska,asf,amr,{BARE_FORMATS}"
ENDINGS = (  # of the names that files in those formats have
    ".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf",
    ".sph", ".nist", ".sf", ".ircam", ".flac", ".wv", ".ogg", ".oga", ".opus", ".spx", ".m4a",
    ".m4b", ".mp4", ".mov", ".3gp", ".3ga", ".webm", ".weba", ".mkv", ".mka", ".wma", ".wmv",
    ".asf", ".amr", ".awb", ".mp3", ".mp2", ".mpga", ".aac", ".ac3", ".eac3",
    ".ts", ".mts", ".m2ts",
)  # fmt: skip
OPTIONS = {"format_whitelist": FORMATS, "protocol_whitelist": "none", "max_probe_packets": "1"}
LIVE_OPTIONS = {"analyzeduration": "1"}  # by default FFmpeg studies seconds of a stream first
TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "flt": "f4", "dbl": "f8"}
BLOCK_SAMPLES = 1 << 16
LEAD_IN = 1.0  # seconds decoded before a stretch, since a lossy frame depends on earlier ones


class Pipe:
    """A stream that cannot seek, with its first bytes put back."""

    def __init__(self, head: bytes, stream: BufferedIOBase) -> None:
        self._head, self._stream, self._count = head, stream, 0

    def read(self, size: int) -> bytes:
        try:
            data, self._head = self._head[:size], self._head[size:]
            data = data or self._stream.read1(size)  # without waiting for all of `size`
        except KeyboardInterrupt as interrupt:
            raise _Interrupted from interrupt
        self._count += len(data)
        return data

    def holds(self, size: int) -> bool:
        """Whether it has this many bytes in all. Those that are still unread are used up."""
        while self._count < size and self.read(min(size - self._count, BLOCK_SAMPLES)):
            pass
        return self._count >= size


class _File:
    """A file whose failed seeks are left to FFmpeg, since PyAV would print a traceback for each."""

    def __init__(self, file: BufferedIOBase, sized: bool) -> None:
        self.read, self.tell, self._seek, self._sized = file.read, file.tell, file.seek, sized

    def holds(self, size: int) -> bool:
        return not size or self._seek(0, os.SEEK_END) >= size

    def seek(self, offset: int, whence: int) -> int:
        if whence == os.SEEK_END and not self._sized:
            return -1
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header can point anywhere
            return -1


class _Interrupted(Exception):
    """Carries Ctrl-C through PyAV, which passes on only an `Exception`."""


@contextmanager
def decode(
    file: BufferedIOBase | Pipe,
    head: bytes,
    form: str | None,
    name: str,
    start: float,
    endless: bool,
) -> Iterator[tuple[Iterator[NDArray[Any] | Gap], float, int]]:
    """Give blocks from at most `start` seconds on, their rate, and the samples before them.

    `head` is the first bytes, and `form` is FFmpeg's name for the format, if it is known. An
    `endless` WAV runs on past its stated length.
    """
    live = isinstance(file, Pipe)
    # Told the size of an ASF file that was cut, FFmpeg would drop the length that it states.
    source = file if isinstance(file, Pipe) else _File(file, sized=form != "asf")
    options = OPTIONS | (LIVE_OPTIONS if live else {}) | {"ignore_length": str(int(endless))}
    try:
        with av.open(
            source, "r", form, container_options=options, metadata_errors="ignore"
        ) as container:
            codec = _first_codec(container, name)
            piped_mp3 = live and container.format.name == "mp3"
            promised = _promise_in(head) if piped_mp3 else promise(container, head)
            track = Track(container, promised, source.holds)
            frames, skipped = track.frames(), 0
            if (first := next(frames, None)) is None:
                yield iter([]), codec.sample_rate, 0
                return
            # Time starts again in each link of a chained Ogg, so it cannot be sought.
            seekable = not live and container.format.name != "ogg"
            if start > 2 * LEAD_IN and seekable and not isinstance(first, Gap):
                first, frames, skipped = _seek(track, first, start)
            rate = codec.sample_rate if isinstance(first, Gap) else first.sample_rate
            yield _blocks(chain([first], frames), rate, 0 if live else BLOCK_SAMPLES), rate, skipped
    except av.FFmpegError as error:
        raise OlgmError(
            f"not readable as audio ({error.strerror}); use WAV, FLAC, Ogg, MP3, M4A or WebM, "
            "or give the rate of raw PCM"
        ) from error
    except _Interrupted:
        raise KeyboardInterrupt from None


def is_compressed(head: bytes) -> bool:
    """Whether these first bytes of a stream are of a format that has no signature."""
    try:
        with _open_head(head) as container:
            if container.format.name == "mpegts":  # whose audio may start later
                return bool(container.streams)
            return len(list(islice(container.decode(audio=0), 2))) == 2
    except av.FFmpegError:
        return False


def _open_head(head: bytes) -> InputContainer:
    options = OPTIONS | {"format_whitelist": BARE_FORMATS}
    return av.open(BytesIO(head), "r", container_options=options, metadata_errors="ignore")


def _first_codec(container: InputContainer, name: str) -> av.AudioCodecContext:
    streams = container.streams.audio
    if not streams or not (codec := streams[0].codec_context):
        raise OlgmError("it has no audio in a known encoding; convert it to WAV or FLAC")
    if "g726" in codec.name:  # its writers disagree on the order of the bits
        raise OlgmError("its G.72x coding cannot be read reliably; convert it to PCM")
    if len(streams) > 1:
        facts = [streams[0].metadata.get("title", "")[:80], streams[0].language, codec.name]
        logging.getLogger("olgm").warning(
            f"{name}: it has {len(streams)} audio tracks, and only track 1 "
            f"({', '.join(fact for fact in facts if fact and fact != 'und')}) is read. "
            "To use another, save it as a file of its own."
        )
    return codec


def _promise_in(head: bytes) -> Promise:
    """FFmpeg ignores an MP3's stated length on a pipe, but not in a file of its first bytes."""
    try:
        with _open_head(head) as container:
            return promise(container, head)
    except av.FFmpegError:
        return Promise()


def _seek(
    track: Track, first: av.AudioFrame, start: float
) -> tuple[av.AudioFrame, Iterator[av.AudioFrame | Gap], int]:
    origin = first.time or 0.0
    track.seek(origin + start - LEAD_IN)
    frames = track.frames()
    found = next((frame for frame in frames if not isinstance(frame, Gap)), None)
    if found is None or found.time is None or found.time - origin > start:
        raise OlgmError(f"it has no audio at {start} s; give times in seconds")
    return found, frames, round((found.time - origin) * found.sample_rate)


def _blocks(
    frames: Iterator[av.AudioFrame | Gap], rate: int, size: int
) -> Iterator[NDArray[Any] | Gap]:
    """Frames joined into blocks of about `size` samples, since each block has a fixed cost."""
    held, channels = av.AudioFifo(), 0
    for frame in frames:
        if isinstance(frame, Gap):
            yield from _emptied(held)
            yield frame
            continue
        if frame.sample_rate != rate:
            raise OlgmError("its sample rate changes part of the way through; convert it to one")
        frame.pts = None  # or the queue would insist on exact times
        # Not every release of PyAV checks the channels itself.
        before, channels = channels, frame.layout.nb_channels
        if channels != before or not _joined(held, frame):
            yield from _emptied(held)
            (held := av.AudioFifo()).write(frame)
        if held.samples >= size:
            yield from _emptied(held)
    yield from _emptied(held)


def _joined(queue: av.AudioFifo, frame: av.AudioFrame) -> bool:
    try:
        queue.write(frame)
    except ValueError:  # its samples are of another type
        return False
    return True


def _emptied(queue: av.AudioFifo) -> list[NDArray[Any]]:
    return [] if (frame := queue.read()) is None else [_samples(frame)]


def _samples(frame: av.AudioFrame) -> NDArray[Any]:
    """Shaped (samples, channels)."""
    if (kind := TYPES.get(frame.format.name.removesuffix("p"))) is None:
        raise OlgmError("it has 64-bit integer samples; convert it to 16 or 24 bits")
    if frame.format.is_planar:
        planes = [np.frombuffer(memoryview(plane), kind, frame.samples) for plane in frame.planes]
        return np.array(planes).T
    count = frame.samples * frame.layout.nb_channels
    return np.frombuffer(memoryview(frame.planes[0]), kind, count).reshape(frame.samples, -1)
