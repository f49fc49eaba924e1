"""Endless audio as each phone's score against on-line garbage, from short overlapping windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from olgm.acoustic.neural import Network
from olgm.acoustic.phones.spectrum import FRAME, MARGIN
from olgm.arrays import Floats
from olgm.audio.voice import is_steady

WINDOW, HOP = 40 * FRAME, 20 * FRAME  # samples; longer windows cost more and find no more
BLANK = 0
FLOOR = 8  # nats; no sound trails by more, so one that was misheard does not lose a phrase


class Hearing:
    """Blends what each window heard, trusting its middle most. Positions count from the start.

    The garbage score here is the soft one, the log of the sum over all sounds, so that a score
    against it is a log posterior.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._taper = np.hanning(WINDOW // network.hop + 2)[1:-1, None].astype(np.float32)
        self._samples, self._sums = np.empty(0, np.float32), self._no_frames(0)
        self.received = self.heard = 0  # samples
        self.first = 0  # the first frame that is remembered

    def add(self, samples: Floats) -> None:
        self._samples = np.concatenate([self._samples, samples])
        self.received += len(samples)

    def close(self) -> None:
        """Fill the last frame."""
        self.add(np.repeat(self._samples[-1:], -self.received % FRAME))

    def hear(self, end: int) -> None:
        """Hear the window that ends at this sample, a multiple of FRAME."""
        length = min(WINDOW, end)
        self._samples = self._samples[len(self._samples) - (self.received - end + length) :]
        shares = self._shares(self._samples[:length])
        new = self._no_frames((end - self.heard) // self._network.hop)
        self._sums, self.heard = np.concatenate([self._sums, new]), end
        count = min(len(shares), len(self._sums))
        self._sums[-count:] += shares[-count:] * self._taper[-count:]

    def scores(self) -> Floats:
        """Of the remembered frames. Those in the last window may still change."""
        shares = self._sums / self._sums.sum(axis=1, keepdims=True)
        scores: Floats = np.log(np.maximum(shares, np.float32(np.exp(-FLOOR))))
        return scores

    def forget(self, frame: int) -> None:
        """Drop the frames before this one."""
        self._sums = self._sums[max(frame - self.first, 0) :]
        self.first = max(frame, self.first)

    def _shares(self, samples: Floats) -> Floats:
        shares, hop = self._no_frames(len(samples) // self._network.hop), self._network.hop
        if not is_steady(samples):
            shares += np.exp(self._network.forward(samples)[MARGIN * FRAME // hop :][: len(shares)])
        # The recognizer's scores hold a cost on blanks, which would raise the false alarms.
        shares[:, BLANK] = np.maximum(1 - shares[:, BLANK + 1 :].sum(axis=1), 0)
        return shares

    def _no_frames(self, count: int) -> Floats:
        return np.zeros((count, self._network.columns), np.float32)


def settled_scores(network: Network, blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The final scores of all of the audio, in pieces."""
    hearing = Hearing(network)
    for block in blocks:
        hearing.add(block)
        while hearing.heard + HOP <= hearing.received:
            hearing.hear(hearing.heard + HOP)
            settled = max(hearing.heard - WINDOW, 0) // network.hop
            yield hearing.scores()[: settled - hearing.first]
            hearing.forget(settled)
    hearing.close()
    if hearing.heard < hearing.received:
        hearing.hear(hearing.received)
    yield hearing.scores()
