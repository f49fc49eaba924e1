"""Damaged audio is never passed off as whole, and whole audio is never called damaged."""

import io
import json
import random
import struct
from functools import partial

import av
import numpy as np
import pytest
from audio_files import RATE, encoded, pipe, written
from click.testing import CliRunner

import olgm
from olgm.audio import Recording, read_audio
from olgm.capture import Timeline, read_pcm
from olgm.cli import main

CLIPS = ["lights-on", "lock-the-front-door", "turn-off-the-kitchen-lights"]
PHRASES = [name.replace("-", " ") for name in CLIPS]
TRIALS = 25

# What a format can reveal besides time missing from its middle: any changed byte, a missing end.
CHANGE, END = "change", "end"
ALL, LENGTH, NEITHER = {CHANGE, END}, {END}, set()


def by_ffmpeg(form, codec, rate, **options):
    return partial(encoded, form=form, codec=codec, rate=rate, **options)


FORMATS = {
    **{
        form: (partial(written, form=form), LENGTH)
        for form in ("WAV", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "MP3")
    },
    "adpcm": (partial(written, subtype="IMA_ADPCM"), LENGTH),
    "flac": (partial(written, form="FLAC"), ALL),
    "vorbis": (partial(written, form="OGG"), ALL),
    "opus": (by_ffmpeg("ogg", "libopus", 16_000), ALL),
    "ogg-flac": (by_ffmpeg("ogg", "flac", 16_000), ALL),
    "wavpack": (by_ffmpeg("wv", "wavpack", 16_000), ALL),
    "m4a": (by_ffmpeg("ipod", "aac", 16_000), LENGTH),
    "webm": (by_ffmpeg("webm", "libopus", 16_000), LENGTH),
    "wma": (by_ffmpeg("asf", "wmav2", 44_100), LENGTH),
    "live-webm": (by_ffmpeg("webm", "libopus", 16_000, piped=True), NEITHER),
    "live-mp4": (
        by_ffmpeg("mp4", "aac", 16_000, movflags="empty_moov", frag_duration="500000"),
        NEITHER,
    ),
    "aac": (by_ffmpeg("adts", "aac", 16_000), NEITHER),
    "mp2": (by_ffmpeg("mp2", "mp2", 32_000), NEITHER),
    "ac3": (by_ffmpeg("ac3", "ac3", 32_000), {CHANGE}),
    "ts": (by_ffmpeg("mpegts", "mp2", 32_000), NEITHER),
}


@pytest.fixture(scope="module")
def clips(examples):
    return [read_audio(examples / f"clips/{name}.flac", RATE) for name in CLIPS]


@pytest.fixture(scope="module")
def said(clips):
    return np.concatenate(clips)


@pytest.fixture(scope="module")
def spaced(clips):
    """Each clip starts 2 s into 6 s of its own."""
    samples = np.random.default_rng(0).normal(0, 3e-4, (len(clips), 6 * RATE)).astype(np.float32)
    for row, clip in zip(samples, clips, strict=True):
        row[2 * RATE : 2 * RATE + len(clip)] += clip
    return samples.reshape(-1)


@pytest.fixture(scope="module")
def recognizer(tmp_path_factory):
    """Its grammar allows what is left after any loss of whole words."""
    words = " | ".join(sorted({word for phrase in PHRASES for word in phrase.split()}))
    path = tmp_path_factory.mktemp("grammar") / "words.jsgf"
    path.write_text(f"#JSGF V1.0; grammar words; public <words> = ({words})+;")
    return olgm.Recognizer(path)


def damaged(rng, data, reveals):
    """The data with one fault: a flipped bit, zeros, noise, missing bytes or a missing end."""
    first = rng.randrange(200, len(data) - 200)
    size = rng.randrange(1, len(data) // 5)
    # Where no length is stated, a loss that reaches the last packets is a missing end.
    if END not in reveals:
        first = first * 3 // 4
    size = min(size, len(data) - first)
    faults = [
        (bytes([data[first] ^ 1 << rng.randrange(8)]), 1),
        (bytes(size), size),
        (rng.randbytes(size), size),
        (b"", size),
        *[(b"", len(data))] * (END in reveals),
    ]
    new, old = rng.choice(faults)
    return data[:first] + new + data[first + old :]


@pytest.mark.parametrize("name", FORMATS)
def test_no_damage_that_a_format_can_reveal_changes_an_accepted_result(recognizer, said, name):
    write, reveals = FORMATS[name]
    data, rng = write(said), random.Random(name)
    whole, refused = read_audio(Recording(io.BytesIO(data)), RATE), 0
    for _ in range(TRIALS):
        opened = rng.choice([io.BytesIO, pipe])
        try:
            found = read_audio(Recording(opened(damaged(rng, data, reveals))), RATE)
        except olgm.OlgmError:
            refused += 1
            continue
        if np.array_equal(found, whole) or (CHANGE not in reveals and len(found) >= len(whole)):
            continue
        assert len(found) > len(whole) - 0.2 * RATE
        result = recognizer.recognize((found, RATE))
        assert not result.accepted or result.text == " ".join(PHRASES)
    assert refused


@pytest.mark.parametrize("opened", [io.BytesIO, pipe])
@pytest.mark.parametrize("name", FORMATS)
def test_a_whole_file_is_read_whole_by_name_and_from_a_pipe(said, name, opened):
    found = read_audio(Recording(opened(FORMATS[name][0](said)), raw_rate=RATE), RATE)
    assert len(found) == pytest.approx(len(said), abs=0.15 * RATE)
    assert found.std() == pytest.approx(said.std(), rel=0.15)


@pytest.mark.parametrize("name", ["flac", "vorbis", "opus", "ogg-flac", "webm", "m4a", "mp2", "ts"])
def test_listening_goes_on_with_true_times_and_rejects_what_was_cut(examples, spaced, name, caplog):
    listener = olgm.Listener(olgm.Recognizer(examples / "home.jsgf"))
    options = {"cluster_time_limit": "1000"} if name == "webm" else {}
    data = FORMATS[name][0](spaced, **options)
    with av.open(io.BytesIO(data)) as container:
        packets = [(p.pts * p.time_base, p.pos) for p in container.demux() if p.size and p.pos]
    first, last = (next(at for t, at in packets if t - packets[0][0] > s) for s in (8.4, 8.9))
    holed = data[: first + 40] + bytes(last - first + 40) + data[last + 80 :]

    whole = list(listener.listen(Recording(io.BytesIO(data))))
    assert [u.result.text for u in whole] == PHRASES and not caplog.text
    heard = [u for u in listener.listen(read_pcm(pipe(holed))) if u.result.accepted]
    assert [u.result.text for u in heard] == PHRASES[::2]
    assert [u.start for u in heard] == pytest.approx([u.start for u in whole[::2]], abs=0.1)
    assert "because the stream is damaged" in caplog.text


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_listening_rejects_a_command_at_which_the_file_was_cut(examples, clips, rate, caplog):
    listener = olgm.Listener(olgm.Recognizer(examples / "home.jsgf"))
    spoken = read_audio((clips[0], RATE), rate)
    data = written(np.tile(spoken, 2), rate)[: 44 + 2 * len(spoken)]
    assert [u.result.accepted for u in listener.listen(Recording(io.BytesIO(data)))] == [False]
    assert "shorter than its header says" in caplog.text


def test_a_timeline_goes_on_after_more_damage_than_ffmpeg_searches(said):
    samples = np.tile(said, 3)
    data = encoded(samples, "ogg", "flac", RATE)
    timeline = Timeline(
        Recording(io.BytesIO(data[:50_000] + bytes(150_000) + data[200_000:])), RATE
    )
    found = np.concatenate(list(timeline))
    start, end = timeline.losses[0][0], timeline.losses[-1][1]
    for kept in (slice(round(start * RATE)), slice(round(end * RATE), None)):
        np.testing.assert_allclose(found[kept], samples[kept], atol=1e-4)
    assert end - start < 0.7 * len(samples) / RATE
    assert timeline.lost_between(0, start + 1) and not timeline.lost_between(end + 0.1, 99)


def test_an_ogg_whose_only_page_is_damaged_is_not_taken_for_silence(said):
    data = encoded(said[: RATE // 2], "ogg", "libopus", RATE)
    with pytest.raises(olgm.OlgmError, match=r"damaged|not readable"):
        read_audio(Recording(io.BytesIO(data[:-100] + bytes(100))), RATE)


def test_damage_after_a_stretch_does_not_touch_it(said):
    data = written(said, form="FLAC")[:-9000]
    np.testing.assert_array_equal(read_audio(Recording(io.BytesIO(data), 0, 1), RATE), said[:RATE])
    with pytest.raises(olgm.OlgmError, match="shorter than its header"):
        read_audio(Recording(io.BytesIO(data), 3), RATE)


@pytest.mark.parametrize(
    "coding",
    [("wav", "pcm_s16le"), ("au", "pcm_s16be"), ("caf", "pcm_s16be"), ("webm", "libopus"),
     ("matroska", "libmp3lame"), ("mp3", "libmp3lame"), ("adts", "aac")],
)  # fmt: skip
def test_a_stream_with_no_length_may_stop_anywhere(said, coding):
    data = encoded(said, *coding, RATE, piped=True)
    for opened in (io.BytesIO, pipe):
        found = read_audio(Recording(opened(data[: len(data) // 2 + 1])), RATE)
        assert len(found) == pytest.approx(len(said) / 2, rel=0.15)


@pytest.mark.parametrize("form", ["ogg", "webm"])
def test_a_piece_of_a_longer_stream_is_whole(said, form):
    data = encoded(said, form, "libopus", RATE, start=60)
    assert len(read_audio(Recording(io.BytesIO(data)), RATE)) == pytest.approx(len(said), rel=0.01)


@pytest.mark.parametrize("name", ["flac", "vorbis", "MP3", "WAV", "aac"])
def test_a_tag_at_the_end_is_no_damage(said, name):
    data = FORMATS[name][0](said)
    found = read_audio(Recording(io.BytesIO(data + b"TAG" + bytes(125))), RATE)
    np.testing.assert_array_equal(found, read_audio(Recording(io.BytesIO(data)), RATE))


def test_a_change_of_channels_is_no_damage(said):
    data = written(said, form="MP3") + written(np.outer(said, (1, 1)), form="MP3")
    found = read_audio(Recording(io.BytesIO(data)), RATE)
    assert len(found) == pytest.approx(2 * len(said), abs=0.25 * RATE)
    assert len(read_audio(Recording(io.BytesIO(data), 7), RATE)) > 2 * RATE
    assert found[len(said) :].std() == pytest.approx(said.std(), rel=0.15)


def test_a_wav_that_counts_its_header_twice_is_whole(said):
    data = bytearray(written(said))
    data[4:8], data[40:44] = struct.pack("<I", len(data) + 36), struct.pack("<I", len(data))
    np.testing.assert_array_equal(read_audio(Recording(io.BytesIO(data)), RATE), said)


def test_the_other_inputs_are_still_recognized(examples, said, tmp_path):
    (cut := tmp_path / "cut.wav").write_bytes(written(said)[:50_000])
    paths = [str(cut), str(examples / "clips/lights-on.flac")]
    run = CliRunner().invoke(main, ["recognize", "--json", "-g", f"{examples}/home.jsgf", *paths])
    assert (run.exit_code, json.loads(run.stdout)["text"]) == (1, "lights on")
    assert "cut.wav: it is shorter than its header says" in run.stderr


def test_the_track_that_is_read_is_named_and_may_be_the_shorter(said, tmp_path, caplog):
    with av.open(tmp_path / "two.mkv", "w") as container:
        streams = [container.add_stream("flac", RATE, layout="mono") for _ in range(2)]
        streams[0].metadata["title"] = "Room"
        for stream, samples in zip(streams, [said[:RATE], said], strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame) + stream.encode())
    np.testing.assert_array_equal(read_audio(tmp_path / "two.mkv", RATE), said[:RATE])
    assert "two.mkv: it has 2 audio tracks, and only track 1 (Room, flac) is read" in caplog.text
