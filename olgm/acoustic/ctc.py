"""Neural CTC models from Hugging Face, such as wav2vec2 and Parakeet."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np

from olgm.acoustic.nemo import FLOOR, normalize
from olgm.acoustic.neural import Network, NeuralModel
from olgm.arrays import Floats
from olgm.errors import OlgmError
from olgm.files import StrPath
from olgm.grammar.ctc import Tokens
from olgm.grammar.language import ENGLISH

try:
    import torch
    import transformers
except ImportError as error:
    raise OlgmError(
        "model: it is not neural, small, sphinx or a folder of Sphinx or ONNX files; check the "
        "name, or for a Hugging Face model install olgm[ctc]"
    ) from error

KNOWN_MODELS = {0x0F6BD420: "facebook/wav2vec2-base-960h", 0x39613A6F: "nvidia/parakeet-ctc-0.6b"}

WINDOW_SECONDS = 20.0


class CtcModel(NeuralModel):
    """A model's name on the hub, or its folder. Code that comes with a model is never run.

    `bfloat16` halves the memory, and is several times as fast on processors that have it.
    """

    def __init__(self, name: StrPath, *, bfloat16: bool = False) -> None:
        self._source, self._bfloat16 = os.fspath(name), bfloat16
        module, extractor, tokenizer = _load(self._source)
        # The last weights are the CTC layer's, and tell a model whatever its folder is called.
        checksum = zlib.crc32(list(module.parameters())[-1].detach().numpy().tobytes())
        network = Network.probe(
            _TorchForward(module, extractor, bfloat16), extractor.sampling_rate, WINDOW_SECONDS
        )
        columns = {column: token for token, column in tokenizer.get_vocab().items()}
        blank = tokenizer.pad_token_id  # the network's own setting is often a stale default
        if not isinstance(columns.get(0), str) or blank not in range(network.columns):
            raise OlgmError(f"{name}: its tokenizer has no token list or blank; use another model")
        names = [columns.get(column, "") for column in range(network.columns)]
        tokens = Tokens(names, blank)
        tokens.language = ENGLISH if checksum in KNOWN_MODELS else None
        super().__init__(KNOWN_MODELS.get(checksum, f"ctc-{checksum:08x}"), network, tokens)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(CtcModel, bfloat16=self._bfloat16), (self._source,)


class _TorchForward:
    def __init__(self, module: Any, extractor: Any, bfloat16: bool) -> None:
        self._module, self._extractor, self._bfloat16 = module, extractor, bfloat16
        for layer in module.modules() if bfloat16 else ():
            if isinstance(layer, torch.nn.Linear | torch.nn.Conv1d):
                layer.to(torch.bfloat16)

    def __call__(self, samples: Floats) -> Floats:
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, self._bfloat16):
            logits = self._module(self._inputs(samples)).logits[0]
        scores: Floats = logits.float().log_softmax(-1).numpy()
        return scores

    def _inputs(self, samples: Floats) -> Any:
        if type(self._extractor).__name__ == "ParakeetFeatureExtractor":
            return torch.from_numpy(normalize(log_mel(samples, self._extractor)))[None]
        rate = self._extractor.sampling_rate
        inputs = self._extractor(samples, sampling_rate=rate, return_tensors="pt")
        return inputs[self._module.main_input_name]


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
    bands: Floats = np.log(power.T @ extractor.mel_filters.numpy().T + FLOOR)
    return bands


def _load(source: str) -> tuple[Any, Any, Any]:
    if not Path(source).is_dir():
        # The hub may stall, so it is asked only if the cache has no copy that loads.
        with suppress(OlgmError):
            return _load_copy(source, download=False)
    return _load_copy(source, download=True)


def _load_copy(source: str, download: bool) -> tuple[Any, Any, Any]:
    library: Any = transformers
    try:
        folder = _local_copy(source, download)
        with _quiet(library.logging):
            network, report = library.AutoModelForCTC.from_pretrained(
                folder,
                dtype=torch.float32,
                trust_remote_code=False,
                use_safetensors=True,  # the other format is a pickle
                output_loading_info=True,
            )
            extractor = library.AutoFeatureExtractor.from_pretrained(
                folder, trust_remote_code=False
            )
            tokenizer = library.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # transformers raises many kinds for a missing or broken model
        cause = str(error).strip().partition("\n")[0]
        raise OlgmError(
            f"{source}: cannot load it ({cause}); give a Sphinx or ONNX model's folder, or the "
            "name or folder of a Hugging Face CTC model with safetensors weights and no code of "
            "its own"
        ) from error
    if any("head" in key for key in report["missing_keys"]):
        raise OlgmError(f"{source}: it has no trained CTC layer; use a model tuned for recognition")
    return network.eval(), extractor, tokenizer


def _local_copy(source: str, download: bool) -> str:
    """Given a name, transformers would ask the hub to convert weights that are only a pickle."""
    if Path(source).is_dir():
        return source
    wanted = ["*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors"]
    return huggingface_hub.snapshot_download(
        source, allow_patterns=wanted, ignore_patterns="*/*", local_files_only=not download
    )


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hold back the loader's report on weights that only training uses."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
