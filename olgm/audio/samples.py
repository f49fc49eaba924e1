"""Arrays of any type, channels and rate, as mono floats at one rate."""

from numbers import Real

import numpy as np
import soxr
from numpy.typing import ArrayLike

from olgm.arrays import Floats
from olgm.errors import OlgmError

MIN_RATE, MAX_RATE = 4_000, 768_000
MAX_CHANNELS = 64
MAX_LEVEL = 2.0**32  # floats on an integer scale are merely loud; beyond this they are not audio

MIX_SECONDS = 0.1  # between two decisions on which channels are inverted
IN_USE = 0.1  # of the loudest channel's variance
OPPOSED = -0.2  # covariance over summed variances, which is -0.5 for an exact inverse

OFFSET_SECONDS = 0.02  # at the start, by which an offset is judged; less than a model's frame
SMALLEST_OFFSET = 1e-3
STEADY = 4  # times the standard deviation, which no sound's mean reaches


class Resampler:
    """Converts one utterance, block by block, to mono at `target_rate`."""

    def __init__(self, sample_rate: float, target_rate: int) -> None:
        check_rate(sample_rate)
        same = sample_rate == target_rate
        self._stream = None if same else soxr.ResampleStream(sample_rate, target_rate, 1)
        self._mixer = _Mixer(round(MIX_SECONDS * sample_rate))
        self._centrer = _Centrer(round(OFFSET_SECONDS * sample_rate))

    def convert(self, samples: ArrayLike, *, last: bool = False) -> Floats:
        """Convert the next block. The `last` one also brings out what is still held."""
        block = self._centrer.centre(self._mixer.mix(_floats(samples), last), last)
        if self._stream is not None:
            block = self._stream.resample_chunk(np.ascontiguousarray(block), last)
        return block


def check_rate(sample_rate: object) -> None:
    if not isinstance(sample_rate, float | Real) or not MIN_RATE <= float(sample_rate) <= MAX_RATE:
        raise OlgmError(f"the sample rate is {sample_rate!r}; use {MIN_RATE:,} to {MAX_RATE:,} Hz")


class _Centrer:
    """Takes away a constant offset, which would drown quiet speech and click when resampled."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._held: Floats = np.empty(0, np.float32)
        self._offset: float | None = None

    def centre(self, block: Floats, last: bool) -> Floats:
        if self._offset is None:
            block = np.concatenate([self._held, block]) if len(self._held) else block
            if len(block) < self._window:
                self._held = block.copy()
                return block if last else block[:0]
            opening = block[: self._window]
            mean = float(opening.sum()) / self._window
            steady = abs(mean) > SMALLEST_OFFSET and abs(mean) > STEADY * opening.std()
            self._offset = mean if steady else 0.0
        return block - self._offset if self._offset else block


class _Mixer:
    """Averages channels, after turning over any that would cancel the first one in use.

    It works on windows of a fixed length, so that the sizes of the blocks change nothing.
    """

    def __init__(self, window: int) -> None:
        self._window = window
        self._restart(1)

    def _restart(self, channels: int) -> None:
        self._held: Floats = np.empty((channels, 0), np.float32)
        self._covariances = np.zeros((channels, channels))

    def mix(self, block: Floats, last: bool) -> Floats:
        channels = 1 if block.ndim == 1 else block.shape[1]
        if channels == len(self._held) == 1:
            return block.reshape(-1)
        if len(block) and channels != len(self._held):
            earlier = self._windows(last=True)
            self._restart(channels)
            return np.concatenate([*earlier, self.mix(block, last)])
        if len(block):
            self._held = np.hstack([self._held, block.T])
        return np.concatenate([np.empty(0, np.float32), *self._windows(last)])

    def _windows(self, last: bool) -> list[Floats]:
        count = self._held.shape[1]
        stop = count if last else count - count % self._window
        ready, self._held = self._held[:, :stop], self._held[:, stop:]
        return [self._mean(ready[:, at : at + self._window]) for at in range(0, stop, self._window)]

    def _mean(self, window: Floats) -> Floats:
        window = np.array(window, order="C")
        centred = window - window.mean(axis=1, keepdims=True)
        self._covariances += np.vecdot(centred[:, None], centred)
        variances = self._covariances.diagonal()
        first = np.argmax(variances >= IN_USE * variances.max())
        window[self._covariances[first] < OPPOSED * (variances + variances[first])] *= -1
        mean: Floats = window.mean(axis=0)
        return mean


def _floats(samples: ArrayLike) -> Floats:
    """Checked samples of shape (samples,) or (samples, channels), with 1 as full scale."""
    try:
        array = np.asarray(samples)
    except (TypeError, ValueError) as error:
        raise OlgmError("samples: not an array of numbers; pass (samples, channels)") from error
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise OlgmError(
            f"samples: {array.dtype} of shape {array.shape} is not audio; pass floats or "
            "integers of shape (samples,) or (samples, channels), with np.frombuffer for raw PCM"
        )
    if array.ndim == 2 and not 1 <= array.shape[1] <= MAX_CHANNELS:
        raise OlgmError(
            f"samples: the shape {array.shape} means {array.shape[1]} channels; "
            "pass (samples, channels), transposing if need be"
        )
    if array.dtype.kind == "f":
        if array.size and not np.abs(array).max() <= MAX_LEVEL:
            raise OlgmError("samples: some are NaN, infinite or far too large; pass -1 to 1")
        return array.astype(np.float32, copy=False)
    # Python's own integers arrive as int64, and in practice hold 16-bit samples.
    full_scale = 2.0 ** (8 * (2 if array.itemsize == 8 else array.itemsize) - 1)
    scaled: Floats = array.astype(np.float32)
    scaled *= 1 / full_scale
    return scaled - 1 if array.dtype.kind == "u" else scaled
