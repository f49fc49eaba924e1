"""Mel energies and cepstra, computed as Sphinx computes them."""

import numpy as np

from olgm.acoustic._bands import Bands
from olgm.acoustic.sphinx._denoise import denoise
from olgm.acoustic.sphinx.params import Params
from olgm.arrays import Doubles, Floats

FULL_SCALE = 32768  # Sphinx works on 16-bit integers
BLOCK_FRAMES = 128


class FilterBank:
    """The fixed tables of one front end."""

    def __init__(self, params: Params) -> None:
        self.params = params
        self.cosines = _cosines(params)
        window = np.hamming(params.window) * FULL_SCALE
        self._bands = Bands(window, _mel_filters(params), centred=params.remove_dc == "yes")

    def energies(self, samples: Floats, frames: int) -> Doubles:
        """Shape (frames, filters). `samples` starts one early, and is padded if it is short."""
        params = self.params
        signal = np.zeros((frames - 1) * params.shift + params.window, np.float32)
        np.add(
            samples[:-1] * np.float32(-params.alpha), samples[1:], out=signal[: len(samples) - 1]
        )
        return self._bands.energies(signal, params.shift).astype(np.float64)

    def cepstra(self, energies: Floats) -> Doubles:
        cepstra: Doubles = np.log(energies + 1e-4) @ self.cosines
        return cepstra


class MelStream:
    """One utterance's mel energies. Frames are computed in fixed blocks, whatever the chunking."""

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        self._noise: Doubles | None = None
        self._pending = [np.zeros(1, np.float32)]  # led by the sample before them
        self._pending_count = 0

    def feed(self, samples: Floats) -> list[Floats]:
        """The blocks of frames that `samples` completes."""
        params = self._bank.params
        self._pending.append(samples.copy())
        self._pending_count += len(samples)
        needed = (BLOCK_FRAMES - 1) * params.shift + params.window
        if self._pending_count < needed:
            return []
        blocks, pending = [], np.concatenate(self._pending)
        while len(pending) > needed:
            block, self._noise = self._block(pending[: needed + 1], BLOCK_FRAMES)
            blocks.append(block)
            pending = pending[BLOCK_FRAMES * params.shift :]
        self._pending, self._pending_count = [pending.copy()], len(pending) - 1
        return blocks

    def rest(self) -> list[Floats]:
        """The frames after those, as if the utterance ended now."""
        params = self._bank.params
        if not self._pending_count:
            return []
        frames = max((self._pending_count - params.window) // params.shift + 2, 1)
        return [self._block(np.concatenate(self._pending), frames)[0]]

    def _block(self, samples: Floats, frames: int) -> tuple[Floats, Doubles | None]:
        energies = self._bank.energies(samples, frames)
        wanted = self._bank.params.remove_noise == "yes"
        noise = denoise(energies, self._noise) if wanted else None
        return energies.astype(np.float32), noise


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
