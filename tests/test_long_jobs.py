"""`olgm fit` on users' files: it uses what it should, keeps its work, and destroys nothing."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from olgm import Recognizer, Verifier
from olgm.audio import read_audio
from olgm.cli import main
from olgm.training import decode_clips, load_examples, read_manifest

SAID = ["lights on", "turn off the kitchen lights", "lock the front door", "order a large pizza"]
# The other two are close enough to match a sentence, as a fit needs.
PHRASES = [*SAID[::2], "turn off the kitchen light", "order a large piece"]


def olgm(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def corpus(examples, tmp_path, monkeypatch):
    """One recording of four sentences, cut three times, and listed in each format."""
    monkeypatch.chdir(tmp_path)
    clips = [read_audio(examples / f"clips/{text.replace(' ', '-')}.flac", 16000) for text in SAID]
    padded = [np.pad(clip, (0, 48_000 - len(clip))) for clip in clips]
    soundfile.write("all.flac", np.concatenate(padded), 16000)
    ends = [3 * i + len(clip) / 16000 for i, clip in enumerate(clips)]
    rows = [(3 * i + late, ends[i], SAID[i]) for late in (0, 0.03, 0.06) for i in range(4)]
    nemo = [
        {"audio_filepath": "all.flac", "offset": start, "duration": end - start, "text": text}
        for start, end, text in rows
    ]
    files = {
        "phrases.txt": PHRASES,
        "clips.csv": ["audio,start,end,text", *(f"all.flac,{a},{b},{text}" for a, b, text in rows)],
        "nemo.json": map(json.dumps, nemo),
        "kaldi/wav.scp": ["r all.flac"],
        "kaldi/segments": [f"u{start} r {start} {end}" for start, end, _ in rows],
        "kaldi/text": [f"u{start} {text.upper()}" for start, _, text in rows],
    }
    (tmp_path / "kaldi").mkdir()
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    return tmp_path


@pytest.mark.parametrize("name", ["clips.csv", "nemo.json", "kaldi"])
def test_each_row_is_its_stretch_of_the_recording(corpus, name):
    examples = decode_clips(read_manifest(name), Recognizer("phrases.txt"))
    assert [example.clip.kind for example in examples] == ["valid", "speech"] * 6
    assert [any(example.right[:1]) for example in examples] == [True, False] * 6
    assert "give their grammar" in olgm("fit", name, "-o", "v.json").stderr


def test_a_verifier_can_be_fitted_again_in_its_kaldi_folder(corpus):
    for _ in range(2):
        result = olgm("fit", "kaldi", "-g", "phrases.txt", "-o", "kaldi/verifier.json")
        assert "6 valid, 6 speech" in result.stdout


def test_bad_clips_are_named_and_the_others_are_used(corpus):
    (corpus / "broken.wav").write_text("not audio")
    with (corpus / "clips.csv").open("a") as file:
        file.write("\nbroken.wav,,,lights on\ngone.wav,,,lights on\nall.flac,50,60,lights on")
    result = olgm("fit", "clips.csv", "-g", "phrases.txt", "-o", "v.json", "--save-evidence", "e")
    assert result.exit_code == 0
    for part in ("broken.wav: not readable", "gone.wav: cannot", "all.flac: it", "3 of 15 clips"):
        assert part in result.stderr
    assert [example.clip.start for example in load_examples("e")][:5] == [0, 3, 6, 9, 0.03]
    assert Verifier.load("v.json").features


@pytest.mark.parametrize(("command", "option"), [("fit", "-o"), ("evaluate", "--report")])
@pytest.mark.parametrize(
    ("table", "output", "message"),
    [
        ("clips.csv", "all.flac", "already uses that file"),
        ("clips.csv", "link", "already uses that file"),
        ("clips.csv", "phrases.txt", "already uses that file"),
        ("kaldi", "kaldi/text", "already uses that file"),
        ("clips.csv", "kept.json", "read-only"),
        ("clips.csv", "kaldi", "not a regular file"),
        ("clips.csv", "nowhere/v.json", "folder does not exist"),
    ],
)
def test_a_bad_output_is_refused_before_any_decoding(
    corpus, monkeypatch, command, option, table, output, message
):
    monkeypatch.setattr(Recognizer, "evidence", lambda *_: pytest.fail("it began to decode"))
    (corpus / "link").symlink_to("all.flac")
    (corpus / "kept.json").touch(0o444)
    before = {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()}
    result = olgm(command, table, "-g", "phrases.txt", option, output)
    assert result.exit_code == 1 and message in result.stderr
    assert before == {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()}


def test_fit_shows_its_columns_and_verify_reads_the_same_table(tmp_path):
    valid = np.arange(400) < 200
    values = np.random.default_rng(0).normal(size=(400, 2)) * [100, 1] - np.outer(valid, [200, 0])
    rows = [f"{i},{'yes' if valid[i] else 'no'},{a},{b}" for i, (a, b) in enumerate(values)]
    table, verifier = tmp_path / "scores.csv", tmp_path / "v.json"
    table.write_text("\n".join(['utt_id,Correct?,"gap, mean",margin', *rows, "400,yes,,1"]))
    assert "--label" in olgm("fit", table, "-o", verifier).stderr
    fit = ["fit", table, "-o", verifier, "--label", "Correct?", "--false-accept", "5%"]
    result = olgm(*fit)
    assert "1 of 401 rows are left out" in result.stderr and "'utt_id'" in result.stderr
    assert "\n  gap, mean  " in result.stdout and "utt_id" not in result.stdout

    weights = json.loads(olgm(*fit, "--json").stdout)["standardized_weights"]
    assert list(weights) == ["gap, mean", "margin"]
    assert weights["gap, mean"] > 5 * abs(weights["margin"])  # though its own weight is the smaller
    lines = olgm("verify", table, "--verifier", verifier, "--json").stdout.splitlines()
    *accepted, blank = (json.loads(line)["accepted"] for line in lines)
    assert np.mean(accepted == valid) > 0.75 and not blank


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")  # noqa: PTH110
@pytest.mark.parametrize("command", ["recognize", "listen"])
def test_a_full_disk_on_standard_output_is_one_line(examples, command):
    arguments = [sys.executable, "-m", "olgm", command, "-g", "home.jsgf", "clips/lights-on.flac"]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        run = subprocess.run(arguments, cwd=examples, stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr.count(b"\n")) == (1, 1)
    assert b"No space left" in run.stderr


@pytest.mark.parametrize("module", ["click", "numpy", "soxr", "av"])
def test_ctrl_c_while_a_library_loads_is_quiet(examples, module):
    script = f"""
import runpy, signal, sys
def interrupt(event, values):
    if event == "import" and values[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module("olgm", run_name="__main__")
"""
    arguments = [sys.executable, "-c", script, "listen", "-g", "home.jsgf", "clips/lights-on.flac"]
    run = subprocess.run(arguments, cwd=examples, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (130, b"", b"")
