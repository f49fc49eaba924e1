"""A real neural model. These tests download wav2vec2, and skip without the ctc extra."""

import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest

from olgm import Grammar, OlgmError, Recognizer, Verifier, load_model
from olgm.acoustic import nemo, neural
from olgm.audio import read_audio
from olgm.data.manifest import is_right, read_manifest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from olgm.acoustic import ctc  # noqa: E402

NAME = "facebook/wav2vec2-base-960h"
PHRASES = ["lights on", "lights off", "Lock the front door", "set a timer for 5 minutes"]


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(Grammar.from_phrases(PHRASES), model=NAME)


def test_synthetic_commands_are_accepted_and_other_speech_is_not(recognizer, examples):
    assert recognizer.verifier.settings["model"] == NAME
    assert recognizer.model.frame_seconds == pytest.approx(0.02)
    assert recognizer.recognize(examples / "clips/lock-the-front-door.flac").text == PHRASES[2]
    assert not recognizer.recognize(examples / "clips/good-morning-everyone.flac").accepted
    for samples in (0, 160, 8000):
        assert not recognizer.recognize((np.zeros(samples), 16000)).accepted


def test_real_clips(recognizer, speech):
    recognizer = recognizer.with_grammar(speech / "tasks/commands/grammar.txt")
    clips = read_manifest(speech / "tasks/commands/test.csv")
    valid = [clip for clip in clips if clip.kind == "valid"][::130]
    others = [clip for clip in clips if clip.kind != "valid"][::95]
    assert sum(is_right(clip, recognizer.recognize(clip.audio)) for clip in valid) > len(valid) / 2
    assert sum(recognizer.recognize(clip.audio).accepted for clip in others) <= 1


def test_the_generic_verifier_serves_a_model_it_is_not_told_of(recognizer, examples):
    other = Recognizer(recognizer.grammar, model=recognizer.model, verifier=Verifier.default())
    assert other.recognize(examples / "clips/lock-the-front-door.flac").accepted
    assert not other.recognize(examples / "clips/order-a-large-pizza.flac").accepted


def test_windows_join_without_a_seam(recognizer, examples, monkeypatch):
    model = recognizer.model
    samples = read_audio(examples / "clips/lock-the-front-door.flac", 16000)
    whole = model.network.forward(samples)
    monkeypatch.setattr(neural, "CONTEXT_SECONDS", 0.4)

    def heard(chunks):
        front_end = neural.Windows(model.network._replace(window_seconds=0.4))
        settled = [part for c in np.array_split(samples, chunks) for part in front_end.feed(c)]
        return np.concatenate([*settled, front_end.rest()])

    joined = heard(1)
    assert np.array_equal(heard(7), joined)
    assert joined.shape == whole.shape
    assert np.mean(joined.argmax(axis=1) == whole.argmax(axis=1)) > 0.85


def test_parakeet_features_without_the_prior_are_its_extractors(examples):
    extractor = transformers.ParakeetFeatureExtractor()
    samples = read_audio(examples / "clips/lights-on.flac", 16000)
    inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
    expected = inputs.input_features[inputs.attention_mask.bool()].numpy()
    found = nemo.normalize(ctc.log_mel(samples, extractor), prior_frames=0)
    assert found == pytest.approx(expected, rel=0.02, abs=1e-3)


def test_bfloat16_hears_the_same(recognizer, examples):
    samples = read_audio(examples / "clips/lock-the-front-door.flac", 16000)
    exact = np.exp(recognizer.model.network.forward(samples))
    model = ctc.CtcModel(NAME, bfloat16=True)
    assert model.name == NAME
    assert 0 < np.abs(np.exp(model.network.forward(samples)) - exact).sum(axis=1).mean() < 0.05


@pytest.mark.filterwarnings("ignore")
def test_an_export_to_onnx_hears_the_same(recognizer, examples, tmp_path):
    transformers.AutoProcessor.from_pretrained(NAME).save_pretrained(tmp_path)
    torch.onnx.export(
        transformers.AutoModelForCTC.from_pretrained(NAME), (torch.ones(1, 4000),),
        tmp_path / "model.onnx", input_names=["input_values"], output_names=["logits"],
        dynamic_axes={"input_values": {1: "samples"}, "logits": {1: "frames"}}, dynamo=False,
    )  # fmt: skip
    model, clip = load_model(tmp_path), examples / "clips/lock-the-front-door.flac"
    samples = read_audio(clip, 16000)
    expected = recognizer.model.network.forward(samples)
    assert model.network.forward(samples) == pytest.approx(expected, abs=0.05)
    assert Recognizer(recognizer.grammar, model=model).recognize(clip).text == PHRASES[2]


@pytest.fixture
def tiny(tmp_path):
    """An untrained model whose settings and tokenizer disagree on the blank."""
    (tmp_path / "vocab.json").write_text(json.dumps({"a": 0, "|": 1, "[UNK]": 2, "[PAD]": 3}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(
        str(tmp_path / "vocab.json"), unk_token="[UNK]", pad_token="[PAD]"
    )
    config = transformers.Wav2Vec2Config(
        vocab_size=4, pad_token_id=0, hidden_size=48, num_hidden_layers=1, conv_dim=[8] * 7
    )
    network = transformers.Wav2Vec2ForCTC(config)
    for part in (tokenizer, transformers.Wav2Vec2FeatureExtractor(), network):
        part.save_pretrained(tmp_path)
    return tmp_path


def test_the_blank_is_the_tokenizers(tiny):
    assert load_model(tiny).alphabet.blank == 3


def test_the_hub_is_not_asked_to_convert_a_pickle(tiny, monkeypatch):
    (tiny / "model.safetensors").rename(tiny / "pytorch_model.bin")
    attempts = []
    monkeypatch.setattr(ctc.huggingface_hub, "snapshot_download", lambda *_, **__: str(tiny))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *where, **_: attempts.append(where) or [])
    with pytest.raises(OlgmError, match=r"model\.safetensors"):
        load_model("example/only-a-pickle")
    assert not attempts


@pytest.fixture
def cached(tiny, tmp_path_factory, monkeypatch):
    """The tiny model in the hub's cache, as example/tiny."""
    cache, commit = tmp_path_factory.mktemp("hub"), "0" * 40
    shutil.copytree(tiny, snapshot := cache / "models--example--tiny/snapshots" / commit)
    (refs := cache / "models--example--tiny/refs").mkdir()
    (refs / "main").write_text(commit)
    monkeypatch.setattr(ctc.huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
    return snapshot


def test_a_cached_model_starts_with_no_network_call(cached, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *where, **_: attempts.append(where) or [])
    monkeypatch.setattr(ctc.huggingface_hub.HfApi, "repo_info", lambda *_, **__: attempts.append(1))
    assert load_model("example/tiny").alphabet.blank == 3
    assert not attempts


def test_a_download_that_was_interrupted_is_finished(cached, tiny, monkeypatch):
    (cached / "model.safetensors").unlink()

    def download(*_, local_files_only, **__):
        return str(cached if local_files_only else tiny)

    monkeypatch.setattr(ctc.huggingface_hub, "snapshot_download", download)
    assert load_model("example/tiny").alphabet.blank == 3


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    trace = tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(trace)!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCTC": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(OlgmError, match="no code of its own"):
        ctc.CtcModel(tmp_path)
    assert not Path(trace).exists()
