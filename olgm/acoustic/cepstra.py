"""Mel cepstra, computed as Sphinx computes them."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from olgm.acoustic._denoise import denoise
from olgm.acoustic.sphinx_params import Params
from olgm.arrays import Doubles, Floats

FULL_SCALE = 32768  # Sphinx works on 16-bit integers
BLOCK_FRAMES = 128


class MelCepstrum:
    """The fixed tables of one front end."""

    def __init__(self, params: Params) -> None:
        self.params = params
        self.window = np.hamming(params.window) * FULL_SCALE
        self.filters = _mel_filters(params)
        self.cosines = _cosines(params)

    def block(
        self, signal: Doubles, frames: int, noise: Doubles | None
    ) -> tuple[Floats, Doubles | None]:
        """Cepstra of a pre-emphasized signal, and the noise estimate to pass with the next."""
        params = self.params
        step = signal.itemsize
        windows = as_strided(signal, (frames, params.window), (params.shift * step, step))
        if params.remove_dc == "yes":
            windows = windows - windows.mean(axis=1, keepdims=True)
        padded = np.zeros((frames, params.fft_size))
        np.multiply(windows, self.window, out=padded[:, : params.window])
        spectrum = np.fft.rfft(padded)
        energies = (np.square(spectrum.real) + np.square(spectrum.imag)) @ self.filters
        if params.remove_noise == "yes":
            noise = denoise(energies, noise)
        return (np.log(energies + 1e-4) @ self.cosines).astype(np.float32), noise


class CepstrumStream:
    """One utterance's cepstra. Frames are computed in fixed blocks, whatever the chunking."""

    def __init__(self, tables: MelCepstrum) -> None:
        self._tables = tables
        self._blocks: list[Floats] = [np.empty((0, tables.params.ncep), np.float32)]
        self._noise: Doubles | None = None
        self._pending: list[Floats] = [np.zeros(1, np.float32)]  # led by the sample before them
        self._pending_count = 0

    def feed(self, samples: Floats) -> None:
        params = self._tables.params
        self._pending.append(samples.copy())
        self._pending_count += len(samples)
        needed = (BLOCK_FRAMES - 1) * params.shift + params.window
        if self._pending_count < needed:
            return
        pending = np.concatenate(self._pending)
        while len(pending) > needed:
            signal = self._emphasized(pending[: needed + 1])
            cepstra, self._noise = self._tables.block(signal, BLOCK_FRAMES, self._noise)
            self._blocks.append(cepstra)
            pending = pending[BLOCK_FRAMES * params.shift :]
        self._pending, self._pending_count = [pending.copy()], len(pending) - 1

    def cepstra(self) -> Floats:
        """All frames, as if the utterance ended now: the last is padded with zeros."""
        params = self._tables.params
        if not self._pending_count:
            return np.concatenate(self._blocks)
        frames = max((self._pending_count - params.window) // params.shift + 2, 1)
        signal = np.zeros((frames - 1) * params.shift + params.window)
        signal[: self._pending_count] = self._emphasized(np.concatenate(self._pending))
        return np.concatenate([*self._blocks, self._tables.block(signal, frames, self._noise)[0]])

    def _emphasized(self, samples: Floats) -> Doubles:
        signal = samples.astype(np.float64)
        return signal[1:] - self._tables.params.alpha * signal[:-1]


def _mel_filters(params: Params) -> Doubles:
    """Triangles of shape (bins, filters), evenly spaced in mels."""
    low, high = np.log10(1 + np.array([params.lowerf, params.upperf]) / 700)
    corners = 700 * (10 ** np.linspace(low, high, params.nfilt + 2) - 1)
    bin_width = params.samprate / params.fft_size
    if params.round_filters == "yes":
        corners = np.floor(corners / bin_width + 0.5) * bin_width
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    hertz = np.arange(params.fft_size // 2 + 1)[:, None] * bin_width
    tiny = 1e-9  # rounding can put two corners in one bin
    filters: Doubles = np.minimum(
        (hertz - left) / (peak - left + tiny), (right - hertz) / (right - peak + tiny)
    ).clip(min=0)
    filters[-1] = 0  # Sphinx leaves out the Nyquist bin
    return filters * 2 / (right - left + tiny) if params.unit_area == "yes" else filters


def _cosines(params: Params) -> Doubles:
    """The liftered cosine transform, of shape (filters, cepstra)."""
    order = np.arange(params.ncep)
    cosines: Doubles = np.cos(np.pi / params.nfilt * np.outer(np.arange(params.nfilt) + 0.5, order))
    if params.transform == "dct":
        cosines *= np.sqrt(np.where(order == 0, 1, 2) / params.nfilt)
    else:
        cosines[0] /= 2
        cosines /= params.nfilt
    if params.lifter:
        cosines *= 1 + params.lifter / 2 * np.sin(np.pi * order / params.lifter)
    return cosines
