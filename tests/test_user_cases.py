"""What people really bring to a recognizer, through the public API and the default settings.

The clips are synthetic. How grammars are read is tested in test_grammar.py and test_jsgf.py.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import olgm
from olgm.audio import read_audio
from olgm.data.manifest import read_manifest
from olgm.hosts.scores import ScoreDecoder

RATE = 16_000
COMMANDS = {
    "lights-on": "lights on",
    "lock-the-front-door": "lock the front door",
    "set-a-timer-for-five-minutes": "set a timer for 5 minutes",
    "turn-off-the-kitchen-lights": "turn off the kitchen lights",
}
OTHER_SPEECH = ["good-morning-everyone", "order-a-large-pizza"]


@pytest.fixture(scope="module")
def clips(examples):
    return {path.stem: (read_audio(path, RATE), RATE) for path in examples.glob("clips/*.flac")}


@pytest.fixture(scope="module")
def home(examples):
    return olgm.Recognizer(examples / "home.jsgf")


def with_phrases(recognizer, *phrases):
    return recognizer.with_grammar(olgm.Grammar.from_phrases(phrases))


def assert_rejected(result):
    assert (result.accepted, result.text, result.slots) == (False, "", {})
    assert result.reason
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("grammar", ["home.jsgf", "phrases.txt"])
def test_the_examples_do_as_their_names_say(examples, home, clips, grammar):
    recognizer = home.with_grammar(examples / grammar)
    texts = {name: recognizer.recognize(clip).text for name, clip in clips.items()}
    assert texts == COMMANDS | dict.fromkeys(OTHER_SPEECH, "")


def test_a_one_word_grammar_rejects_other_words_music_and_a_burst_of_noise(home, clips):
    time = np.arange(2 * RATE) / RATE
    chord = sum(np.sin(2 * np.pi * hertz * time) for hertz in (262, 330, 392, 523, 659, 784))
    hiss = np.random.default_rng(0).normal(size=len(time))
    sounds = [chord * np.exp(-6 * (time % 0.5)), hiss * np.exp(-((8 * (time - 1)) ** 2))]
    recognizer = with_phrases(home, "computer")
    for audio in [*clips.values(), *((0.1 * sound + 3e-4 * hiss, RATE) for sound in sounds)]:
        result = recognizer.recognize(audio)
        assert_rejected(result)
        assert result.confidence < 0.3


def test_a_one_word_grammar_rejects_real_noise(home, speech):
    recognizer = with_phrases(home, "stop")
    clips = read_manifest(speech / "tasks/commands/test.csv")
    accepted = [recognizer.recognize(clip.audio).accepted for clip in clips if clip.kind == "noise"]
    assert np.mean(accepted) <= 0.03


@pytest.mark.parametrize("seconds", [0, 0.01, 2])
def test_digital_silence_is_rejected_with_a_reason(home, tmp_path, seconds):
    soundfile.write(tmp_path / "silence.wav", np.zeros(round(seconds * RATE)), RATE)
    result = home.recognize(tmp_path / "silence.wav")
    assert_rejected(result)
    assert result.reason == "no_speech"


def test_an_empty_file_and_ten_milliseconds_of_speech_are_rejected(home, clips, tmp_path):
    (tmp_path / "empty.wav").touch()
    assert_rejected(home.recognize(tmp_path / "empty.wav"))
    assert_rejected(home.recognize((clips["lights-on"][0][6000:6160], RATE)))


@pytest.mark.parametrize("name", COMMANDS)
def test_half_a_command_is_rejected(home, clips, name):
    for half in np.array_split(clips[name][0], 2):
        result = home.recognize((half, RATE))
        assert_rejected(result)
        assert all(home.grammar.parse(each.text) for each in result.hypotheses)


@pytest.mark.parametrize(
    ("name", "phrase", "doubtful"),
    [
        ("lock-the-front-door", "unlock the front door", "unlock"),
        ("lock-the-front-door", "lock the back door", "back"),
        ("turn-off-the-kitchen-lights", "turn off the bedroom lights", "bedroom"),
    ],
)
def test_one_wrong_word_is_rejected_and_marked(home, clips, name, phrase, doubtful):
    result = with_phrases(home, phrase).recognize(clips[name])
    assert_rejected(result)
    assert min(result.hypotheses[0].words, key=lambda word: word.confidence).word == doubtful


@pytest.mark.parametrize("others", [[], ["unlock the back door"], ["lock up", "unlock the car"]])
def test_unlock_is_not_taken_for_lock(home, others):
    unlock = Path(__file__).parent / "clips/unlock-the-front-door.flac"
    result = with_phrases(home, "lock the front door", *others).recognize(unlock)
    assert_rejected(result)
    assert min(result.hypotheses[0].words, key=lambda word: word.confidence).word == "lock"
    both = with_phrases(home, "lock the front door", "unlock the front door", *others)
    assert both.recognize(unlock).text == "unlock the front door"


def test_a_word_too_many_does_not_hide_in_the_silence(home, clips):
    result = with_phrases(home, "off the kitchen lights").recognize(
        clips["turn-off-the-kitchen-lights"]
    )
    assert_rejected(result)


def test_a_model_with_no_garbage_unit_still_rejects():
    rng, verifier = np.random.default_rng(0), olgm.Verifier.default()
    path = np.repeat([3, 14, 15, 9, 26], 10)  # the grammar's one word, in a model of 30 phones
    arcs = [olgm.Arc(i + step, i + 1, unit) for i, unit in enumerate(path[::10]) for step in (0, 1)]
    decoder = ScoreDecoder(olgm.Graph.from_arcs([*arcs, olgm.Arc(5, 6, word=0)], {6: 0}, ["go"]))
    for spoken, accepted in [(path, True), (path + 1, False)]:
        scores = rng.uniform(-25, -10, (50, 30))
        scores[np.arange(50), spoken] = -0.01
        evidence = decoder.decode(scores)
        assert verifier.verify(evidence).accepted == accepted


def test_a_rejection_shows_distinct_hypotheses_and_why(home, clips):
    result = home.recognize(clips["good-morning-everyone"])
    assert_rejected(result)
    texts = [each.text for each in result.hypotheses]
    assert len(texts) == len(set(texts)) > 1


def test_readings_of_one_numeral_are_one_hypothesis(clips):
    grammar = olgm.Grammar.from_phrases(["lights 100", "lights 101"])
    any_search = olgm.Verifier(features=["d1"], weights=[1.0], threshold=0.0)
    wide = olgm.Recognizer(grammar, verifier=any_search, search=olgm.Search(beam=1e4))
    result = wide.recognize(clips["lights-on"])
    assert sorted(each.text for each in result.hypotheses) == ["lights 100", "lights 101"]


@pytest.mark.parametrize("size", [7, 160, 4097])
@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_chunks_of_any_size_give_the_same_result(home, clips, size, rate):
    samples = soxr.resample(*clips["lock-the-front-door"], rate)
    stream = home.stream(rate)
    for start in range(0, len(samples), size):
        stream.feed(samples[start : start + size])
    assert stream.finish() == home.recognize((samples, rate))


def test_earlier_clips_leave_no_trace(home, clips):
    first = home.recognize(clips["lights-on"])
    assert home.recognize(clips["lights-on"]) == first
    home.recognize(clips["order-a-large-pizza"])
    assert home.recognize(clips["lights-on"]) == first


def test_swapping_grammars_keeps_the_model_and_the_old_recognizer(home, clips):
    other = with_phrases(home, "Good morning, everyone!")
    assert other.model is home.model
    assert other.recognize(clips["good-morning-everyone"]).text == "Good morning, everyone!"
    assert home.recognize(clips["lights-on"]).slots == {"power": "on", "action": "lights"}


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 8_000, 1, "PCM_16"),
        ("a.wav", 44_100, 2, "PCM_24"),
        ("a.wav", 48_000, 1, "FLOAT"),
        ("a.flac", 22_050, 2, "PCM_16"),
        ("a.ogg", 44_100, 2, "VORBIS"),
        ("a.mp3", 44_100, 2, "MPEG_LAYER_III"),
    ],
)
def test_other_audio_is_converted(home, clips, tmp_path, name, rate, channels, subtype):
    clip = clips["turn-off-the-kitchen-lights"]
    samples = np.tile(soxr.resample(*clip, rate)[:, None], channels)
    soundfile.write(tmp_path / name, samples, rate, subtype)
    converted, original = home.recognize(tmp_path / name), home.recognize(clip)
    assert converted.text == "turn off the kitchen lights"
    last_words = [result.hypotheses[0].words[-1] for result in (converted, original)]
    assert last_words[0].start == pytest.approx(last_words[1].start, abs=0.1)


def test_text_comes_back_as_typed(home, clips):
    typed = "Set a Timer, for 5 minutes?"
    assert with_phrases(home, typed).recognize(clips["set-a-timer-for-five-minutes"]).text == typed


def test_missing_words_are_guessed_with_one_notice(clips, caplog):
    grammar = olgm.Grammar.from_phrases(["lyghts on", "zigbee off"])
    assert olgm.Recognizer(grammar).recognize(clips["lights-on"]).text == "lyghts on"
    (notice,) = (message for message in caplog.messages if "guessed" in message)
    assert "--dictionary" in notice and "lyghts L AY T S" in notice and "zigbee Z" in notice


def test_both_public_rules_are_heard(home, clips):
    rules = "public <a> = lights on; public <b> = lock the front door;"
    recognizer = home.with_grammar(olgm.Grammar.from_jsgf(rules))
    for name in ("lights-on", "lock-the-front-door"):
        assert recognizer.recognize(clips[name]).text == COMMANDS[name]


@pytest.mark.parametrize("likely", ["lock", "loch"])
def test_weights_choose_between_words_that_sound_alike(home, clips, likely):
    words = " | ".join(f"/{10 if word == likely else 1}/ {word}" for word in ("lock", "loch"))
    grammar = olgm.Grammar.from_jsgf(f"public <s> = ({words}) the front door;")
    result = home.with_grammar(grammar).recognize(clips["lock-the-front-door"])
    assert result.text == f"{likely} the front door"


def test_minutes_of_talk_and_kitchen_noise_give_no_commands(speech):
    listener = olgm.Listener(olgm.Recognizer(speech / "tasks/talk/grammar.txt"))
    talk = [clip.audio for clip in read_manifest(speech / "tasks/talk/test.csv")[:12]]
    for paths in [talk, [speech / "audio/kitchen.ogg"]]:
        chunks = (read_audio(path, RATE) for path in paths)
        accepted = [utterance.result.accepted for utterance in listener.listen((chunks, RATE))]
        assert accepted and not any(accepted)
