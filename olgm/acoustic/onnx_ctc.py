"""CTC models in ONNX, in the folders that sherpa-onnx and Optimum make. They need no torch."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy.special import log_softmax

from olgm.acoustic.nemo import FLOOR, normalize
from olgm.acoustic.neural import Forward, Network, NeuralModel
from olgm.acoustic.runtime import open_session
from olgm.arrays import Floats
from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, read_text
from olgm.grammar.ctc import Tokens

WINDOW_SECONDS = 20.0
MAX_TEXT_BYTES = 16 * MEGABYTE
SHERPA_RATE = 16_000
BLANKS = ("<blk>", "<eps>", "<blank>")  # in the order in which sherpa-onnx tries them
NEMO_TYPES = ("EncDecCTCModel", "EncDecCTCModelBPE", "EncDecHybridRNNTCTCBPEModel")
KALDI_SCALES = {"zipformer2_ctc": 1.0, "wenet_ctc": 32768.0}  # of the samples, by model type
NORMALIZATIONS = ("per_feature", "", "NA")  # NeMo writes NA for none

_Feed = Callable[[Floats], list[Any]]  # from samples to a network's inputs, in their order
_T = TypeVar("_T")


class _Extractor(msgspec.Struct):
    sampling_rate: int = 16_000
    do_normalize: bool = True


class _Processor(msgspec.Struct):
    feature_extractor: _Extractor


class _Token(msgspec.Struct):
    content: str


class _Tokenizer(msgspec.Struct):
    pad_token: str | _Token = "<pad>"
    added_tokens_decoder: dict[int, _Token] = {}


class OnnxModel(NeuralModel):
    """A folder with a network and its tokens.txt or vocab.json, or one .onnx file in it."""

    def __init__(self, path: StrPath) -> None:
        self._file = file = _network_file(Path(path)).absolute()
        folder = file.parent.parent if file.parent.name == "onnx" else file.parent
        try:
            session = open_session(str(file))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise _failed(file, error) from error
        if (folder / "tokens.txt").exists():
            rate, feed = SHERPA_RATE, _sherpa_feed(session, file)
            columns, blank = _sherpa_tokens(folder / "tokens.txt")
        elif (folder / "vocab.json").exists():
            rate, feed = _optimum_feed(session, file, folder)
            columns, blank = _optimum_tokens(folder)
        else:
            raise OlgmError(f"{folder}: no token list; add the model's tokens.txt or vocab.json")
        network = Network.probe(_forward(session, feed, file), rate, WINDOW_SECONDS)
        if blank >= network.columns or not columns.keys() >= set(range(network.columns)):
            raise OlgmError(
                f"{folder}: the network scores {network.columns:,} tokens and the list has "
                f"{len(columns):,}; use the list that belongs to it"
            )
        tokens = Tokens([columns[column] for column in range(network.columns)], blank)
        super().__init__(f"ctc-onnx-{_checksum(file):08x}", network, tokens)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self._file,)


def _network_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = sorted(path.glob("*.onnx")) or sorted(path.glob("onnx/*.onnx"))
    usual = [file for file in found if file.name == "model.onnx"] or found
    if len(usual) != 1:
        raise OlgmError(
            f"{path}: it holds {', '.join(file.name for file in found)}; give the path of one "
            "that is a whole CTC model, since transducers and Whisper are not supported"
        )
    return usual[0]


def _forward(session: Any, feed: _Feed, file: Path) -> Forward:
    names = [each.name for each in session.get_inputs()]

    def forward(samples: Floats) -> Floats:
        try:
            [logits] = session.run(None, dict(zip(names, feed(samples), strict=False)))[0]
            scores: Floats = log_softmax(logits.astype(np.float32), axis=1)
        except Exception as error:
            raise _failed(file, error) from error
        return scores

    return forward


def _sherpa_feed(session: Any, file: Path) -> _Feed:
    facts, inputs = session.get_modelmeta().custom_metadata_map, session.get_inputs()
    kind = facts.get("model_type", "")
    is_nemo = kind in NEMO_TYPES and facts.get("is_giga_am", "0") == "0"
    if not (is_nemo or kind in KALDI_SCALES) or len(inputs) != 2:
        raise OlgmError(
            f"{file}: this {kind[:40] or 'unnamed'} model is not supported; use one that is not "
            f"streaming, of the type {', '.join([*NEMO_TYPES, *KALDI_SCALES])}"
        )
    if (normalization := facts.get("normalize_type", "")) not in NORMALIZATIONS:
        raise OlgmError(
            f"{file}: its normalize_type, {normalization[:40]}, is not supported; use a model "
            "whose features are normalized per_feature, or not at all"
        )
    try:
        import kaldi_native_fbank as fbank
    except ImportError as error:
        raise OlgmError("model: for sherpa-onnx's models, install olgm[sherpa-onnx]") from error
    options = fbank.FbankOptions()
    frame, mel = options.frame_opts, options.mel_opts
    frame.dither, frame.snip_edges, mel.high_freq = 0, False, -400
    bands = inputs[0].shape[1 if is_nemo else -1] if len(inputs[0].shape) == 3 else None
    mel.num_bins = bands if bands in range(23, 129) else 80
    if is_nemo:
        frame.window_type, frame.remove_dc_offset, options.use_log_fbank = "hann", False, False
        mel.low_freq, mel.high_freq, mel.is_librosa = 0, 0, True

    def feed(samples: Floats) -> list[Any]:
        bank = fbank.OnlineFbank(options)
        bank.accept_waveform(SHERPA_RATE, samples * KALDI_SCALES.get(kind, 1.0))
        bank.input_finished()
        frames = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)], np.float32)
        if is_nemo:
            frames = np.log(frames + FLOOR)
        if normalization == "per_feature":
            frames = normalize(frames)
        return [(frames.T if is_nemo else frames)[None], np.array([len(frames)], np.int64)]

    return feed


def _sherpa_tokens(path: Path) -> tuple[dict[int, str], int]:
    columns = {}
    for number, line in enumerate(read_text(path, MAX_TEXT_BYTES).split("\n"), 1):
        match line.split():
            case [*token, column] if len(token) < 2 and column.isdecimal() and len(column) < 10:
                columns[int(column)] = token[0] if token else " "
            case [_, *_]:
                raise OlgmError(f"{path}, line {number}: write a token and its number, as in: a 1")
    numbers = {token: column for column, token in columns.items()}
    if (blank := next(filter(numbers.__contains__, BLANKS), None)) is None:
        raise OlgmError(f"{path}: it has no blank; use a CTC model, whose list has {BLANKS[0]}")
    return columns, numbers[blank]


def _optimum_feed(session: Any, file: Path, folder: Path) -> tuple[int, _Feed]:
    names = [each.name for each in session.get_inputs()]
    if names not in (["input_values"], ["input_values", "attention_mask"]):
        raise OlgmError(
            f"{file}: a model that takes {', '.join(names)[:80]} is not supported; use one that "
            "takes samples as input_values, as wav2vec2 and HuBERT do"
        )
    if (folder / "preprocessor_config.json").exists():
        extractor = _read_json(folder / "preprocessor_config.json", _Extractor)
    else:  # as transformers 5 saves it
        extractor = _read_json(folder / "processor_config.json", _Processor).feature_extractor
    if not 4_000 <= extractor.sampling_rate <= 96_000:
        raise OlgmError(f"{folder}: its sampling_rate is {extractor.sampling_rate}; correct it")

    def feed(samples: Floats) -> list[Any]:
        if extractor.do_normalize:
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + np.float32(1e-7))
        return [samples[None], np.ones((1, len(samples)), np.int64)]

    return extractor.sampling_rate, feed


def _optimum_tokens(folder: Path) -> tuple[dict[int, str], int]:
    tokenizer = _read_json(folder / "tokenizer_config.json", _Tokenizer)
    numbers = _read_json(folder / "vocab.json", dict[str, int])
    numbers |= {token.content: n for n, token in tokenizer.added_tokens_decoder.items()}
    if (folder / "added_tokens.json").exists():
        numbers |= _read_json(folder / "added_tokens.json", dict[str, int])
    blank = pad if isinstance(pad := tokenizer.pad_token, str) else pad.content
    if blank not in numbers:
        raise OlgmError(f"{folder}: vocab.json lacks the blank, {blank[:40]}; use the model's own")
    return {column: token for token, column in numbers.items()}, numbers[blank]


def _read_json(path: Path, shape: type[_T]) -> _T:
    try:
        return msgspec.json.decode(read_text(path, MAX_TEXT_BYTES), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise OlgmError(f"{path}: cannot use it ({error}); export the model again") from error


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, MEGABYTE), b""):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _failed(file: Path, error: Exception) -> OlgmError:
    cause = str(error).strip().partition("\n")[0][:200]
    return OlgmError(f"{file}: cannot run it ({cause}); give a whole CTC model in ONNX")
