"""Removing the microphone's and the line's colouring from an utterance's cepstra.

Sphinx subtracts the utterance's mean. In a one-word clip that mean is mostly the word's vowel and
its share of silence, so subtracting it removes what was to be recognized. Here the offset is
instead the one under which the frames look most like the model's own sounds.
"""

from typing import NamedTuple

import numpy as np

from olgm.acoustic.sphinx_params import Params
from olgm.arrays import Bools, Doubles, Floats

# The constants below were chosen for this front end, which is that of the en-us model.
TUNED_FOR = Params(
    nfilt=25, lowerf=130, upperf=6800, transform="dct", lifter=22, remove_noise="yes",
    cmn="batch", svspec="0-12/13-25/26-38",
)  # fmt: skip
USUAL_OFFSET = np.array([0, 1.9, -0.7, 5.7, -2.6, -0.7, -3.2, -1.4, -1.2, -1.1, -0.4, -0.7, 0.5])
OFFSET_SPREAD = np.array([1e3, 7, 5, 6, 5, 5, 5, 4, 4, 4, 3.5, 3.5, 3])
FLOOR = 1e-4  # of the loudest frame: the model has never heard a silence cleaner than this
PEAK_ABOVE_OFFSET, QUIET_BELOW_OFFSET = 20.0, 10.0  # in c0, where the search starts
FRAME_WEIGHT = 0.5  # neighbouring frames repeat each other
SILENCE_WEIGHT = 0.3  # the room's noise says less about the channel than speech does
SILENCE_ODDS = 10.0
RIPPLE = 0.3  # of log energies about the smooth spectrum that 13 cepstra describe
ROUNDS = 3
SAMPLED_FRAMES = 100

TELEPHONE_FILTERS = 19  # those that lie below 4 kHz
TELEPHONE_DROP = 1e-3  # the top filters against those near 3 kHz, when nothing is up there


class _Band(NamedTuple):
    """The tables for judging frames by their first `filters` log energies."""

    filters: int
    project: Doubles  # (filters, cepstra): log energies to precision-weighted cepstra
    precision: Doubles  # (cepstra, cepstra)
    biases: Doubles  # (sounds,)


class Channel:
    """Built from the `means` of the model's context-free states and their shared `variance`."""

    def __init__(self, cosines: Doubles, means: Doubles, variance: Doubles, silent: Bools) -> None:
        self._cosines, self._spectra = cosines, np.linalg.pinv(cosines)
        self._means, self._variance = means, variance
        self._weights = FRAME_WEIGHT * np.where(silent, SILENCE_WEIGHT, 1)
        self._prior = np.diag(OFFSET_SPREAD**-2.0)
        self._wide = self._band(len(cosines), silent)
        self._telephone = self._band(TELEPHONE_FILTERS, silent)

    def normalize(self, energies: Floats) -> Doubles:
        """Cepstra of (frames, filters) mel energies, with the channel's offset removed."""
        totals = energies.sum(axis=0)
        narrow = totals[-3:].max() < TELEPHONE_DROP * totals[16:TELEPHONE_FILTERS].mean()
        band = self._telephone if narrow else self._wide
        heard = energies[:, : band.filters] + np.float32(1e-4)
        logs = np.log(heard + FLOOR * np.exp(np.log(heard).mean(axis=1).max()))
        offset = self._offset(logs, band)
        if narrow:
            # The missing filters get what each frame's likely sounds would have put there.
            residuals = logs @ band.project - offset @ band.precision
            expected = self._posteriors(residuals, band) @ self._means
            expected += (residuals - expected @ band.precision) * self._variance
            logs = np.hstack([logs, (expected + offset) @ self._spectra[:, band.filters :]])
        return logs @ self._cosines - offset

    def _offset(self, logs: Floats, band: _Band) -> Doubles:
        """The most probable offset, by expectation-maximization."""
        stride = 1 + len(logs) // SAMPLED_FRAMES
        logs = logs[::stride]
        colour = (USUAL_OFFSET @ self._spectra)[: band.filters].mean()
        levels = (np.sort(logs.mean(axis=1)) - colour) / self._spectra[0, 0]
        # The second start is for steady noise, which has no peak and should pass for silence.
        usual = USUAL_OFFSET.copy()
        usual[0] = max(
            levels[-1] - PEAK_ABOVE_OFFSET, levels[len(levels) // 10] + QUIET_BELOW_OFFSET
        )
        offset, projected = usual, logs @ band.project
        for _ in range(ROUNDS):
            posteriors = self._posteriors(projected - offset @ band.precision, band)
            weights = stride * (posteriors @ self._weights)
            misfit = weights @ projected - weights @ posteriors @ self._means @ band.precision
            offset = np.linalg.solve(
                weights.sum() * band.precision + self._prior, misfit + self._prior @ usual
            )
        return offset

    def _posteriors(self, residuals: Doubles, band: _Band) -> Floats:
        scores = (residuals @ self._means.T + band.biases).astype(np.float32)
        scores -= scores.max(axis=1, keepdims=True)
        odds: Floats = np.exp(np.maximum(scores, -30, out=scores), out=scores)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def _band(self, filters: int, silent: Bools) -> _Band:
        spectra = self._spectra[:, :filters]
        covariance = spectra.T * self._variance @ spectra + RIPPLE**2 * np.eye(filters)
        project = np.linalg.solve(covariance, spectra.T)
        precision = spectra @ project
        biases = np.log(SILENCE_ODDS) * silent - (self._means @ precision * self._means).sum(1) / 2
        return _Band(filters, project, precision, biases)
