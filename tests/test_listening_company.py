"""Listening with a wake phrase, a quieter talker, or a speaker who hesitates."""

import json

import numpy as np
import pytest
import soundfile
from audio_files import RATE
from click.testing import CliRunner

import olgm
from olgm.audio import read_audio
from olgm.capture import Gap
from olgm.cli import main

TIMER = "set a timer for 5 minutes"


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * RATE)).astype(np.float32)


def heard(listener, *parts):
    return list(listener.listen((np.concatenate(parts), RATE)))


def accepted(listener, *parts):
    return [u.result.text for u in heard(listener, *parts) if u.result.accepted]


@pytest.fixture(scope="module")
def clips(examples):
    """At one level, and without the quiet at their ends."""
    clips = {}
    for path in examples.glob("clips/*.flac"):
        samples = read_audio(path, RATE)
        loud = np.flatnonzero(np.abs(samples) > 0.02 * np.abs(samples).max())
        clips[path.stem.split("-")[0]] = 0.05 * (kept := samples[loud[0] : loud[-1]]) / kept.std()
    return clips


@pytest.fixture(scope="module")
def recognizer(examples):
    return olgm.Recognizer(examples / "home.jsgf", model="small")


@pytest.fixture(scope="module")
def listener(recognizer):
    return olgm.Listener(recognizer)


def waking(recognizer, phrase):
    spotter = olgm.Spotter(olgm.Grammar.from_phrases([phrase]), model="small")
    return olgm.Listener(recognizer, wake=spotter)


@pytest.fixture(scope="module")
def sleeper(recognizer):
    return waking(recognizer, "good morning everyone")


@pytest.fixture(scope="module")
def halves(recognizer, clips):
    """The timer's sentence, cut before its number."""
    words = recognizer.recognize((clips["set"], RATE)).hypotheses[0].words
    return np.split(clips["set"], [round((words[4].start - 0.1) * RATE)])


def test_a_quieter_talker_does_not_hold_an_utterance_open(listener, clips):
    said = np.concatenate([hiss(3), clips["lock"], hiss(3), clips["set"], hiss(6)])
    radio = 0.1 * np.resize(np.concatenate([clips["order"], clips["good"]]), len(said))
    chunks = iter(np.split(said + radio, range(1600, len(said), 1600)))
    utterances = (u for u in listener.listen((chunks, RATE)) if u.result.accepted)
    assert [next(utterances).result.text for _ in range(2)] == ["lock the front door", TIMER]
    assert sum(map(len, chunks)) > 4.5 * RATE


def test_the_rest_of_the_quieter_talk_is_no_command(listener, clips):
    """The radio says a command just where the speaker's utterance has ended."""
    radio = 0.1 * np.concatenate([clips["order"], clips["good"], clips["order"]])
    for pause in (1.0, 1.1, 1.2):
        said = np.zeros_like(radio)
        said[-round(pause * RATE) - len(clips["lock"]) : -round(pause * RATE)] = clips["lock"]
        parts = hiss(1), radio + said, 0.1 * clips["lights"], hiss(2)
        assert accepted(listener, *parts) == ["lock the front door"]


def test_a_soft_last_word_is_not_taken_for_another_talker(recognizer, halves):
    grammar = olgm.Grammar.from_phrases(["set a timer for", TIMER])
    listener = olgm.Listener(recognizer.with_grammar(grammar))
    assert accepted(listener, hiss(1), halves[0], 0.2 * halves[1], hiss(2)) == [TIMER]


def test_an_unfinished_sentence_is_waited_for(listener, halves):
    parts = hiss(1), halves[0], hiss(1.3), halves[1], hiss(1)
    [utterance] = heard(listener, *parts)
    assert utterance.result.text == TIMER
    stretch = slice(round(utterance.start * RATE), round(utterance.end * RATE))
    np.testing.assert_array_equal(utterance.samples, np.concatenate(parts)[stretch])
    hasty = olgm.Listener(listener.recognizer, olgm.Endpointing(hesitation=0))
    assert [u.result.accepted for u in heard(hasty, *parts)] == [False, False]


def test_a_real_pause_of_one_second(speech, examples):
    if not (case := speech.parent / "cases/padding/pause-one-second.flac").exists():
        pytest.skip("the case is not beside the recorded tasks")
    listener = olgm.Listener(olgm.Recognizer(examples / "home.jsgf"))
    assert [utterance.result.text for utterance in listener.listen(case)] == [TIMER]


def test_the_wait_ends_and_spoils_no_other_command(listener, clips, halves):
    late = heard(listener, hiss(1), halves[0], hiss(3), halves[1], hiss(1))
    assert [u.result.accepted for u in late] == [False, False]
    other = heard(listener, hiss(1), halves[0], hiss(1.3), clips["lights"], hiss(1))
    assert [u.result.text for u in other] == ["", "lights on"]
    assert len(heard(listener, hiss(1), halves[0])) == 1


def test_halves_are_not_joined_across_a_loss(listener, halves):
    chunks = [hiss(1), halves[0], hiss(1), Gap(160), hiss(0.3), halves[1], hiss(1)]
    assert not any(u.result.accepted for u in listener.listen((iter(chunks), RATE)))


@pytest.mark.parametrize("pause", [0, 0.4, 3])
def test_one_command_is_taken_after_the_wake_phrase(sleeper, clips, pause):
    before = np.concatenate([clips["set"], hiss(1), clips["order"], clips["good"], hiss(pause)])
    [utterance] = heard(sleeper, before, clips["lock"], hiss(1), clips["lights"], hiss(1))
    assert utterance.result.text == "lock the front door"
    assert utterance.start == pytest.approx(len(before) / RATE, abs=0.5)
    assert utterance.result.hypotheses[0].words[0].start == pytest.approx(
        len(before) / RATE, abs=0.2
    )


def test_a_command_in_the_same_breath(recognizer, clips):
    commands = recognizer.with_grammar(olgm.Grammar.from_phrases(["for five minutes", "stop"]))
    assert accepted(waking(commands, "set a timer"), clips["set"]) == ["for five minutes"]


def test_it_goes_back_to_sleep_but_allows_another_try(sleeper, clips):
    assert heard(sleeper, clips["good"], hiss(6), clips["lights"], hiss(1)) == []
    again = heard(sleeper, clips["good"], clips["order"], hiss(1), clips["lights"], hiss(1))
    assert [u.result.text for u in again] == ["", "lights on"]


def test_chunking_changes_nothing_after_a_wake_phrase(sleeper, clips):
    samples, partials = np.concatenate([clips["good"], clips["lock"], hiss(1)]), []
    chunks = iter(np.array_split(samples, 77))
    assert list(sleeper.listen((chunks, RATE), partials.append)) == heard(sleeper, samples)
    assert partials[-1].text.startswith("lock the")


def test_the_command_takes_a_wake_phrase(examples, clips, tmp_path):
    parts = [clips["lights"], hiss(1), clips["good"], clips["lock"]]
    soundfile.write(tmp_path / "talk.wav", np.concatenate(parts), RATE)
    options = ["-g", examples / "home.jsgf", "--wake", "good morning everyone", "--json"]
    result = CliRunner().invoke(main, ["listen", *map(str, [*options, tmp_path / "talk.wav"])])
    assert json.loads(result.stdout)["text"] == "lock the front door"
