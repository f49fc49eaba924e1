import io
import json
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

import olgm
from olgm.audio import read_audio
from olgm.capture import microphone, read_pcm

RATE = 16_000
SAID = {"lights-on": "lights on", "lock-the-front-door": "lock the front door"}


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * RATE)).astype(np.float32)


def texts(utterances):
    return [utterance.result.hypotheses[0].text for utterance in utterances]


@pytest.fixture(scope="module")
def clips(examples):
    return {path.stem: read_audio(path, RATE) for path in examples.glob("clips/*.flac")}


@pytest.fixture(scope="module")
def recording(clips):
    return np.concatenate([part for name in SAID for part in (hiss(1), clips[name], hiss(1))])


@pytest.fixture(scope="module")
def pcm(recording):
    return (recording * 32767).astype("<i2").tobytes()


@pytest.fixture
def listener(examples):
    return olgm.Listener(olgm.Recognizer(examples / "home.jsgf"))


def test_each_utterance_gets_the_result_of_its_own_stretch(listener, recording, clips):
    utterances = list(listener.listen((recording, RATE)))
    assert texts(utterances) == list(SAID.values())
    second_clip = 3 + len(clips["lights-on"]) / RATE
    assert [u.start for u in utterances] == pytest.approx([1, second_clip], abs=0.3)
    for start, end, result in utterances:
        stretch = recording[round(start * RATE) : round(end * RATE)]
        alone = listener.recognizer.recognize((stretch, RATE))
        assert (result.accepted, result.confidence) == (alone.accepted, alone.confidence)
        words = [each.hypotheses[0].words[0] for each in (result, alone)]
        assert words[0].start == pytest.approx(start + words[1].start)


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_neither_chunking_nor_partial_results_change_a_result(listener, recording, rate):
    samples = soxr.resample(recording, RATE, rate)
    cuts = np.sort(np.random.default_rng(rate).integers(len(samples), size=300))
    partials = []
    chunked = list(listener.listen((iter(np.split(samples, cuts)), rate), partials.append))
    assert len(chunked) == 2
    assert chunked == list(listener.listen((samples, rate)))
    assert any(words.text in ("lock", "lock the", "lock the front") for words in partials)


def test_what_was_said_before_does_not_change_a_result(listener, clips):
    lasts = []
    for earlier in (hiss(1), clips["order-a-large-pizza"], clips["set-a-timer-for-five-minutes"]):
        past = hiss(5) + np.pad(earlier, (0, 5 * RATE - len(earlier)))
        lasts.append([*listener.listen((np.concatenate([past, clips["lights-on"]]), RATE))][-1])
    assert lasts[0] == lasts[1] == lasts[2]
    assert texts(lasts[:1]) == ["lights on"]


def test_a_result_comes_as_soon_as_the_pause_is_over(listener, recording):
    chunks = iter(np.split(recording, range(160, len(recording), 160)))
    first = next(listener.listen((chunks, RATE)))
    consumed = (len(recording) - sum(map(len, chunks))) / RATE
    settings = listener.endpointing
    assert consumed == pytest.approx(first.end - settings.after + settings.pause, abs=0.05)


def test_the_grammar_can_be_swapped_between_utterances(listener, recording):
    utterances = listener.listen((recording, RATE))
    first = next(utterances)
    other = olgm.Grammar.from_phrases(["Lock the FRONT door!"])
    listener.recognizer = listener.recognizer.with_grammar(other)
    assert texts([first, *utterances]) == ["lights on", "Lock the FRONT door!"]


def test_endless_speech_is_rejected_whole_and_not_kept(listener, clips):
    listener.endpointing = olgm.Endpointing(longest=2)
    held = []

    def chunks():
        for _ in range(12):
            yield clips["lights-on"]
            held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        yield from (hiss(2), clips["lights-on"])

    tracemalloc.start()
    endless, after = listener.listen((chunks(), RATE))
    assert (endless.result.accepted, endless.result.hypotheses) == (False, [])
    assert endless.end > 12
    assert texts([after]) == ["lights on"]
    assert held[-1] - held[2] < 30_000  # the cepstra alone would be twice that


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(10), np.zeros(3 * RATE), hiss(3)])
def test_silence_has_no_utterances(listener, samples):
    assert list(listener.listen((samples, RATE))) == []


@pytest.mark.parametrize("setting", [{"pause": 0}, {"threshold": np.nan}, {"before": "1"}])
def test_bad_settings_are_named(setting):
    with pytest.raises(olgm.OlgmError, match=next(iter(setting))):
        olgm.Endpointing(**setting)


class Trickle(io.BytesIO):
    """Gives an odd number of bytes at a time, as a pipe may."""

    def readinto(self, buffer):
        return super().readinto(memoryview(buffer)[:333])


def encoded(samples, rate, **form):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, **form)
    return io.BufferedReader(Trickle(file.getvalue()))


def test_pcm_keeps_its_alignment_and_obeys_a_wav_header():
    samples = np.arange(-3000, 3000, dtype="<i2").reshape(-1, 2)
    raw = read_pcm(io.BufferedReader(Trickle(samples.tobytes() + b"x")), 8000, 2)
    for chunks, rate in (raw, read_pcm(encoded(samples, 8000, format="WAV"))):
        assert rate == 8000
        assert np.array_equal(np.concatenate(list(chunks)), samples)


@pytest.mark.parametrize(
    "form", [{"format": "FLAC"}, *({"format": "WAV", "subtype": s} for s in ("PCM_U8", "FLOAT"))]
)
def test_other_encodings_are_not_taken_for_pcm(form):
    with pytest.raises(olgm.OlgmError, match="PCM input"):
        read_pcm(encoded(hiss(0.1), RATE, **form))


def test_the_microphone_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(olgm.OlgmError, match=r"olgm\[microphone\]"):
        microphone()


@pytest.fixture
def start(examples):
    def start(*arguments):
        command = [sys.executable, "-m", "olgm", "listen", "-g", examples / "home.jsgf", *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, **pipes)

    return start


def test_the_command_reads_a_file_and_a_pipe_alike(start, pcm, tmp_path):
    soundfile.write(tmp_path / "long.flac", np.frombuffer(pcm, "<i2"), RATE)
    from_file = start("--json", tmp_path / "long.flac").communicate()
    assert from_file == start("--json").communicate(pcm)
    lines = [json.loads(line) for line in from_file[0].splitlines()]
    assert [line["hypotheses"][0]["text"] for line in lines] == list(SAID.values())
    assert lines[0]["start"] < lines[0]["end"] < lines[1]["start"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_it_quietly(start, pcm):
    with start("-") as process:
        process.stdin.write(pcm)
        process.stdin.flush()
        assert b"lights on" in process.stdout.readline()  # while the input is still open
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")


def test_a_closed_pipe_ends_it_quietly(start, pcm, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.frombuffer(pcm, "<i2"), RATE)
    with start("--partial", tmp_path / "long.wav") as process:
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (0, b"")
