"""Folders as sherpa-onnx lays them out, with sherpa-onnx itself as the judge."""

import pickle
from functools import partial
from itertools import groupby

import numpy as np
import onnx
import pytest
import sherpa_onnx
from rapidfuzz.distance import Levenshtein

from olgm import OlgmError, load_model
from olgm.acoustic import nemo, onnx_ctc
from olgm.audio import read_audio

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def write_model(folder, kind, bands=80, normalization="per_feature"):
    """One random layer, whose best token changes with the least change in its features."""
    is_nemo = kind.startswith("EncDec")
    tokens = [*LETTERS, "<blk>"] if is_nemo else ["<blk>", *LETTERS]
    (folder / "tokens.txt").write_text("".join(f"{t} {i}\n" for i, t in enumerate(tokens)))
    shape, order = (f"{bands}, T", "0, 2, 1") if is_nemo else (f"T, {bands}", "0, 1, 2")
    lengths = "" if is_nemo else ", int64[N] frames"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        ctc (float[N, {shape}] x, int64[N] length) => (float[N, T, 27] scores{lengths}) {{
            rows = Transpose <perm = [{order}]> (x)
            scores = MatMul (rows, weights)
            frames = Identity (length)
        }}
    """)
    weights = np.random.default_rng(0).normal(size=(bands, 27)).astype(np.float32)
    weights -= 0.95 * weights.mean(axis=0)  # or the level alone would decide
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    facts = {"model_type": kind, "vocab_size": "27", "subsampling_factor": "1"}
    onnx.helper.set_model_props(model, facts | {"normalize_type": normalization * is_nemo})
    onnx.save(model, folder / "model.onnx")


@pytest.mark.parametrize(
    ("kind", "loader", "bands"),
    [
        ("EncDecCTCModelBPE", "from_nemo_ctc", 80),
        ("EncDecCTCModel", "from_nemo_ctc", 64),
        ("zipformer2_ctc", "from_zipformer_ctc", 80),
        ("wenet_ctc", "from_wenet_ctc", 80),
    ],
)
@pytest.mark.filterwarnings("ignore:.*in divide")  # with no prior, silence has no variance
def test_the_tokens_are_those_that_sherpa_onnx_hears(
    kind, loader, bands, examples, tmp_path, monkeypatch
):
    monkeypatch.setattr(onnx_ctc, "normalize", partial(nemo.normalize, prior_frames=0))
    write_model(tmp_path, kind, bands)
    samples = read_audio(examples / "clips/lock-the-front-door.flac", 16000)
    # sherpa-onnx dithers for WeNet, so that test needs louder noise and some slack.
    noise, slack = (1e-2, 4) if kind == "wenet_ctc" else (1e-3, 0)
    samples += np.random.default_rng(0).normal(0, noise, len(samples)).astype(np.float32)
    peer = getattr(sherpa_onnx.OfflineRecognizer, loader)(
        str(tmp_path / "model.onnx"), str(tmp_path / "tokens.txt"), feature_dim=bands
    )
    stream = peer.create_stream()
    stream.accept_waveform(16000, samples)
    peer.decode_stream(stream)

    model = pickle.loads(pickle.dumps(load_model(tmp_path)))
    best = [column for column, _ in groupby(model.network.forward(samples).argmax(axis=1))]
    heard = [model.phones[column] for column in best if column != model.alphabet.blank]
    assert len(heard) > 10
    assert Levenshtein.distance(heard, stream.result.tokens) <= slack
    assert model.frame_seconds == 0.01


def test_what_cannot_be_used_is_named(tmp_path):
    def refused(message, path=tmp_path):
        with pytest.raises(OlgmError, match=message):
            load_model(path)

    write_model(tmp_path, "sense_voice_ctc")
    refused("sense_voice_ctc model is not supported")
    write_model(tmp_path, "EncDecCTCModel", normalization="all_features")
    refused("normalize_type, all_features, is not supported")
    write_model(tmp_path, "EncDecCTCModel", normalization="NA")
    assert load_model(tmp_path).frame_seconds == 0.01
    (tmp_path / "tokens.txt").write_text("<blk> 0\r\n  1\r\n\r\n")
    refused("scores 27 tokens and the list has 2")
    (tmp_path / "tokens.txt").write_text("a 0")
    refused("no blank")
    (tmp_path / "tokens.txt").rename(tmp_path / "vocab.json")
    refused("takes x, length is not supported")
    (tmp_path / "vocab.json").unlink()
    refused("no token list")
    (tmp_path / "model.onnx").rename(tmp_path / "encoder.onnx")
    (tmp_path / "joiner.onnx").write_text("version https://git-lfs")
    refused("transducers")
    refused("cannot run it", tmp_path / "joiner.onnx")
