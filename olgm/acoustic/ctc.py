"""Neural CTC models from Hugging Face, such as wav2vec2 and Parakeet."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from olgm.acoustic.model import Scorer, Spellings
from olgm.arrays import Floats, Ints
from olgm.errors import OlgmError
from olgm.files import StrPath
from olgm.grammar import Grammar
from olgm.grammar.ctc import SEARCH, Tokens
from olgm.graph import Graph

try:
    import torch
    import transformers
except ImportError as error:
    raise OlgmError("neural models need torch and transformers; install olgm[ctc]") from error

KNOWN_MODELS = {0x0F6BD420: "facebook/wav2vec2-base-960h", 0x39613A6F: "nvidia/parakeet-ctc-0.6b"}

# Attention is quadratic, so long audio is heard in windows, each with context on both sides.
WINDOW_SECONDS, CONTEXT_SECONDS = 20.0, 2.0
MIN_SECONDS = 0.1  # shorter audio gives no frames
PROBE_SECONDS = 0.64  # a whole number of frames at any usual frame rate

# Typical speech in log-mel terms, which counts for PRIOR_FRAMES when a clip is normalized.
PRIOR_FRAMES = 100
LOUD_QUANTILE, MEAN_BELOW_LOUD, DEVIATION = 0.93, 2.0, 3.0


class CtcModel:
    """A model's name on the hub, or its folder. Code that comes with a model is never run.

    `bfloat16` halves the memory, and is several times as fast on processors that have it.
    """

    search = SEARCH

    def __init__(self, name: StrPath, *, bfloat16: bool = False) -> None:
        self._source, self._bfloat16 = os.fspath(name), bfloat16
        self._network, self._extractor, tokenizer = _load(self._source)
        # The last weights are the CTC layer's, and tell a model whatever its folder is called.
        checksum = zlib.crc32(list(self._network.parameters())[-1].detach().numpy().tobytes())
        self.name = KNOWN_MODELS.get(checksum, f"ctc-{checksum:08x}")
        if bfloat16:
            for layer in self._network.modules():
                if isinstance(layer, torch.nn.Linear | torch.nn.Conv1d):
                    layer.to(torch.bfloat16)
        self.sample_rate: int = self._extractor.sampling_rate
        probe = np.zeros(round(2 * PROBE_SECONDS * self.sample_rate), np.float32)
        whole, half = self.log_probabilities(probe), self.log_probabilities(probe[::2])
        self.frame_seconds = PROBE_SECONDS / (len(whole) - len(half))
        columns = {column: token for token, column in tokenizer.get_vocab().items()}
        if not isinstance(columns.get(0), str) or self._network.config.pad_token_id is None:
            raise OlgmError(f"{name}: its tokenizer has no token list or blank; use another model")
        names = [columns.get(column, "") for column in range(whole.shape[1])]
        self.tokens = Tokens(names, self._network.config.pad_token_id)
        self.units, self.phones = self.tokens.units, names

    def spell(self, words: Sequence[str], dictionary: StrPath | None) -> Spellings:
        if dictionary is not None:
            raise OlgmError(f"{dictionary}: {self.name} spells words itself; give no dictionary")
        return self.tokens.spell(words)

    def graph(self, grammar: Grammar, spellings: Spellings) -> Graph:
        return self.tokens.graph(grammar, spellings)

    def front_end(self) -> "CtcFrontEnd":
        return CtcFrontEnd(self)

    def scorer(self, units: Ints) -> Scorer:
        return lambda log_probabilities: log_probabilities.take(units, axis=1)

    def log_probabilities(self, samples: Floats) -> Floats:
        """Run the network once: shape (frames, tokens)."""
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, self._bfloat16):
            logits = self._network(self._inputs(samples)).logits[0]
        scores: Floats = logits.float().log_softmax(-1).numpy()
        return scores

    def _inputs(self, samples: Floats) -> Any:
        if type(self._extractor).__name__ == "ParakeetFeatureExtractor":
            return torch.from_numpy(normalize(log_mel(samples, self._extractor)))[None]
        inputs = self._extractor(samples, sampling_rate=self.sample_rate, return_tensors="pt")
        return inputs[self._network.main_input_name]

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (self._source, self._bfloat16)


class CtcFrontEnd:
    """The observations are the network's log-probabilities."""

    def __init__(self, model: CtcModel) -> None:
        self._model = model
        self._hop = round(model.frame_seconds * model.sample_rate)
        self._window = round(WINDOW_SECONDS / model.frame_seconds)
        self._context = round(CONTEXT_SECONDS / model.frame_seconds)
        self._pending = bytearray()  # float32 samples, from the open window's context on
        self._lead = 0  # frames of context before the open window

    def feed(self, samples: Floats) -> list[Floats]:
        self._pending += samples.tobytes()
        settled, frame_bytes = [], self._hop * samples.itemsize
        while len(self._pending) > (self._lead + self._window + self._context) * frame_bytes:
            end = self._lead + self._window
            scores = self._hear(self._pending[: (end + self._context) * frame_bytes])
            settled.append(scores[self._lead : end])
            del self._pending[: (end - self._context) * frame_bytes]
            self._lead = self._context
        return settled

    def rest(self) -> Floats:
        return self._hear(self._pending[:])[self._lead :]

    def _hear(self, data: bytearray) -> Floats:
        samples = np.frombuffer(data, np.float32)
        if len(samples) < MIN_SECONDS * self._model.sample_rate:
            return np.empty((0, len(self._model.tokens.names)), np.float32)
        return self._model.log_probabilities(samples)


def log_mel(samples: Floats, extractor: Any) -> Floats:
    """Parakeet's features before they are normalized, which its extractor does not give."""
    emphasized = np.append(samples[0], samples[1:] - extractor.preemphasis * samples[:-1])
    spectra = torch.stft(
        torch.from_numpy(emphasized),
        extractor.n_fft,
        extractor.hop_length,
        extractor.win_length,
        torch.hann_window(extractor.win_length, periodic=False),
        pad_mode="constant",
        return_complex=True,
    )
    power = spectra.abs().square().numpy()[:, :-1]
    bands: Floats = np.log(power.T @ extractor.mel_filters.numpy().T + 2.0**-24)
    return bands


def normalize(bands: Floats, prior_frames: float = PRIOR_FRAMES) -> Floats:
    """Give each band zero mean and unit variance, as if typical speech had come before.

    The mean spectrum of one short word is largely its vowel, so removing just that makes the
    model hear another word.
    """
    share = prior_frames / (prior_frames + len(bands))
    typical = np.quantile(bands.mean(axis=1), LOUD_QUANTILE) - MEAN_BELOW_LOUD
    mean = share * typical + (1 - share) * bands.mean(axis=0)
    variance = share * (DEVIATION**2 + (typical - mean) ** 2)
    variance += (1 - share) * ((bands - mean) ** 2).mean(axis=0)
    normalized: Floats = ((bands - mean) / np.sqrt(variance)).astype(np.float32)
    return normalized


def _reload(source: str, bfloat16: bool) -> CtcModel:
    return CtcModel(source, bfloat16=bfloat16)


def _load(source: str) -> tuple[Any, Any, Any]:
    library: Any = transformers
    try:
        with _quiet(library.logging):
            network, report = library.AutoModelForCTC.from_pretrained(
                source,
                dtype=torch.float32,
                trust_remote_code=False,
                use_safetensors=True,  # the other format is a pickle
                output_loading_info=True,
            )
            extractor = library.AutoFeatureExtractor.from_pretrained(
                source, trust_remote_code=False
            )
            tokenizer = library.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # transformers raises many kinds for a missing or broken model
        cause = str(error).strip().partition("\n")[0]
        raise OlgmError(
            f"{source}: cannot load it ({cause}); give a Sphinx model's folder, or the name or "
            "folder of a Hugging Face CTC model with safetensors weights and no code of its own"
        ) from error
    if any("head" in key for key in report["missing_keys"]):
        raise OlgmError(f"{source}: it has no trained CTC layer; use a model tuned for recognition")
    return network.eval(), extractor, tokenizer


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hold back the loader's report on weights that only training uses."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
