"""The network's input: Whisper's log-mel spectrum, made independent of the recording's level."""

import numpy as np

from olgm.acoustic._bands import Bands
from olgm.arrays import Floats

RATE = 16_000
WINDOW, HOP, BANDS = 400, 160, 80
STRIDE = 4  # spectra to one frame of scores
FRAME = STRIDE * HOP  # samples
MARGIN = 1  # frames of silence on each side, where the phones of a tightly cut word can spill

DECADES = 8.0  # of energy below the loudest band, where silence begins
LOUDEST = 1.175  # where Whisper's scale puts the peak of speech at a usual level
SILENCE = LOUDEST - DECADES / 4


class MelBands:
    """Slaney's triangles. `warp` scales their frequencies, as another vocal tract would."""

    def __init__(self, warp: float = 1.0) -> None:
        mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), BANDS + 2)
        corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
        corners = np.interp(corners, [0, 5000, RATE / 2], [0, 5000 * warp, RATE / 2])[:, None]
        left, peak, right = corners[:-2], corners[1:-1], corners[2:]
        hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
        triangles = np.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak))
        filters = triangles.clip(min=0) * 2 / (right - left)
        self._bands = Bands(np.hanning(WINDOW + 1)[:-1], filters.T)

    def energies(self, samples: Floats, hop: int = HOP) -> Floats:
        """Shape (spectra, BANDS). A `hop` other than HOP changes the tempo and not the pitch."""
        padded = np.zeros(len(samples) + WINDOW - 1, np.float32)
        mean = np.add.reduce(samples) / len(samples)
        np.subtract(samples, mean, out=padded[WINDOW // 2 :][: len(samples)])
        return self._bands.energies(padded, hop)


def network_input(energies: Floats) -> Floats:
    """Logs relative to the loudest, between margins of silence, in a whole number of frames."""
    frames = -(-len(energies) // STRIDE) + 2 * MARGIN
    spectra = np.full((frames * STRIDE, BANDS), SILENCE, np.float32)
    shares = np.maximum(energies / max(energies.max(), 1e-30), 10**-DECADES)
    spectra[MARGIN * STRIDE :][: len(energies)] = LOUDEST + np.log10(shares) / 4
    return spectra
