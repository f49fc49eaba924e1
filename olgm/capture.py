"""Continuous audio, from a microphone, a pipe or a file, which goes on after a loss."""

import logging
import queue
from collections.abc import Iterator
from io import BufferedIOBase
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olgm.arrays import Floats
from olgm.audio import Audio, Gap, Recording, Resampler, open_audio
from olgm.errors import OlgmError

__all__ = ["Chunks", "Gap", "Timeline", "microphone", "read_pcm"]

Chunks = tuple[Iterator[ArrayLike], float]

BLOCKS_A_SECOND = 10  # each wakes the program, which is most of what a silent room costs
BACKLOG_SECONDS = 60  # kept while the caller is busy; later audio is lost
STALL_SECONDS = 5
FELL_BEHIND = "the program fell behind the microphone"
SILENCE_SAMPLES = 1 << 16  # of a gap at a time, so that a long one takes no memory


class Timeline:
    """Any source as mono blocks at `sample_rate`, with silence in place of what was lost.

    So a count of samples is a true time. Each loss is logged as a warning, and is in `losses`, as
    seconds from and to, before any block that follows it is given.
    """

    def __init__(self, audio: Audio | Chunks, sample_rate: int) -> None:
        self._audio, self._sample_rate = audio, sample_rate
        self.losses: list[tuple[float, float]] = []

    def __iter__(self) -> Iterator[Floats]:
        match self._audio:
            case (Iterator() as chunks, rate):
                yield from self._resampled(chunks, rate)
            case audio:
                with open_audio(audio, gaps=True) as (blocks, rate):
                    yield from self._resampled(blocks, rate)

    def lost_between(self, start: float, end: float) -> bool:
        """Whether a loss so far touches these seconds."""
        return any(first <= end and start <= last for first, last in self.losses)

    def _resampled(self, chunks: Iterator[ArrayLike], rate: float) -> Iterator[Floats]:
        resampler, count = Resampler(rate, self._sample_rate), 0
        for chunk in chunks:
            if isinstance(chunk, Gap):
                self._note(count / rate, (count + len(chunk)) / rate, chunk.cause)
                for left in range(len(chunk), 0, -SILENCE_SAMPLES):
                    yield resampler.convert(Gap(min(left, SILENCE_SAMPLES)))
            else:
                yield resampler.convert(chunk)
            count += len(chunk)  # type: ignore[arg-type]
        yield resampler.convert([], last=True)

    def _note(self, start: float, end: float, cause: str) -> None:
        if self.losses and self.losses[-1][1] == start:  # the same loss goes on
            start, _ = self.losses.pop()
        else:
            logging.getLogger("olgm").warning(
                f"Audio was lost at {start:.2f} s, because {cause}. Speech that it cut is rejected."
            )
        self.losses.append((start, end))


def read_pcm(stream: BufferedIOBase, sample_rate: float = 16_000, channels: int = 1) -> Chunks:
    """Signed 16-bit little-endian samples. A header, if there is one, sets the format instead."""

    def rate_then_chunks() -> Iterator[Any]:
        recording = Recording(stream, raw_rate=sample_rate, raw_channels=channels)
        with open_audio(recording, gaps=True) as (chunks, rate):
            yield rate
            yield from chunks

    chunks = rate_then_chunks()
    return chunks, next(chunks)


def microphone(device: int | str | None = None) -> Chunks:
    """The default input device, or one chosen by its number or part of its name."""
    try:
        import sounddevice
    except ImportError as error:
        raise OlgmError("microphone: install the extra: pip install 'olgm[microphone]'") from error
    except OSError as error:
        raise OlgmError(f"microphone: {error}; install it (libportaudio2 on Debian)") from error
    try:
        rate = sounddevice.query_devices(device, "input")["default_samplerate"]
    except (sounddevice.PortAudioError, ValueError) as error:
        raise _unusable(error) from error
    return _recorded_chunks(sounddevice, device, rate), rate


def _recorded_chunks(
    sounddevice: ModuleType, device: int | str | None, rate: float
) -> Iterator[ArrayLike]:
    # Each block comes with the number dropped before it, and whether the device lost audio too.
    backlog = queue.Queue[tuple[int, bool, ArrayLike]](BACKLOG_SECONDS * BLOCKS_A_SECOND)
    size, dropped = round(rate / BLOCKS_A_SECOND), 0

    def keep(samples: ArrayLike, _count: int, _time: object, status: Any) -> None:
        nonlocal dropped
        try:
            backlog.put_nowait((dropped, status.input_overflow, np.array(samples)))
            dropped = 0
        except queue.Full:
            dropped += 1

    try:
        with sounddevice.InputStream(rate, size, device, 1, callback=keep):
            while True:
                missing, overflow, samples = backlog.get(timeout=STALL_SECONDS)
                # In pieces, so that hours of loss take no memory.
                yield from [Gap(size, FELL_BEHIND)] * missing
                if overflow:
                    yield Gap(0, FELL_BEHIND)
                yield samples
    except sounddevice.PortAudioError as error:
        raise _unusable(error) from error
    except queue.Empty:
        raise _unusable("it stopped sending audio") from None


def _unusable(cause: object) -> OlgmError:
    return OlgmError(
        f"microphone: cannot record ({cause}); check that it is connected, or choose a device "
        "from `python -m sounddevice`"
    )
