"""From samples to the feature streams that a Sphinx model scores."""

import numpy as np

from olgm.acoustic.cepstra import CepstrumStream, MelCepstrum
from olgm.acoustic.sphinx_params import Params
from olgm.arrays import Floats
from olgm.errors import OlgmError

CONTEXT = 4  # frames on each side that the differences reach


class FeatureRecipe:
    """How a model turns normalized cepstra into streams, each padded to the widest."""

    def __init__(self, params: Params, transform: Floats | None, widths: list[int]) -> None:
        self.cepstrum = MelCepstrum(params)
        self._four_streams = params.feat == "s2_4x"
        size = 51 if self._four_streams else 3 * params.ncep
        self._transform = None if transform is None else transform[: params.ldadim or None].T
        fits = self._transform is None or len(self._transform) == size
        size = size if self._transform is None else self._transform.shape[1]
        if self._four_streams:
            streams = [list(range(*span)) for span in ((0, 12), (12, 36), (36, 39), (39, 51))]
        else:
            streams = params.streams or [list(range(size))]
        if not fits or list(map(len, streams)) != widths or max(sum(streams, [0])) >= size:
            raise OlgmError(
                f"feat.params: its features do not make the model's streams of {widths} values; "
                "use the file that the model was trained with"
            )
        self._columns = np.concatenate([np.resize(stream, max(widths)) for stream in streams])

    def features(self, cepstra: Floats, start: int = 0) -> Floats:
        """The streams of frames `start` onward."""
        frames = len(cepstra) - start
        if frames <= 0:
            return np.empty((0, len(self._columns)), np.float32)
        rows = np.arange(start - CONTEXT, len(cepstra) + CONTEXT)
        padded = cepstra.take(rows, axis=0, mode="clip") - self.mean(cepstra)

        def at(offset: int) -> Floats:
            return padded[CONTEXT + offset : CONTEXT + offset + frames]

        parts = [at(0), at(2) - at(-2), (at(3) - at(-1)) - (at(1) - at(-3))]
        if self._four_streams:
            static, delta, second = (part[:, 1:] for part in parts)
            energy = [part[:, :1] for part in parts]
            parts = [static, delta, (at(4) - at(-4))[:, 1:], *energy, second]
        features = np.concatenate(parts, axis=1)
        if self._transform is not None:
            features = features @ self._transform
        return features.take(self._columns, axis=1)

    def mean(self, cepstra: Floats) -> Floats:
        audible = cepstra[cepstra[:, 0] >= 0]
        return (audible if len(audible) else cepstra).mean(axis=0)


class SphinxFrontEnd:
    def __init__(self, recipe: FeatureRecipe) -> None:
        self._recipe = recipe
        self._stream = CepstrumStream(recipe.cepstrum)

    def feed(self, samples: Floats) -> None:
        self._stream.feed(samples)

    def observations(self, start: int = 0) -> Floats:
        return self._recipe.features(self._stream.cepstra(), start)
