"""What rooms, noises and devices do to speech."""

import io
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from scipy.signal import fftconvolve, lfilter

from olgm.arrays import Floats
from olgm.audio import read_audio

RATE = 16_000
Random = np.random.Generator
MUSIC = Path("/usr/share/asterisk/moh")  # Debian's asterisk-moh-opsound-wav
HELD_OUT_TRACKS = ("macroform-robot_dity", "reno_project-system")


def room_response(rng: Random) -> Floats:
    """The direct sound, a few early echoes, and a tail whose high notes die first."""
    longest = 1.8 if rng.random() < 0.15 else 0.9
    seconds = rng.uniform(0.1, longest)  # for the tail to fall by 60 dB
    time = np.arange(int(0.7 * seconds * RATE)) / RATE
    white = rng.normal(size=len(time))
    white *= rng.random(len(time)) < (time / rng.uniform(0.01, 0.05)) ** 2 + 0.01
    low = lfilter([0.3], [1, -0.7], white)
    decay = 10 ** (-3 * time / seconds)
    tail = low * decay + (white - low) * decay ** rng.uniform(1, 2)
    tail *= 10 ** (rng.uniform(-10, 12) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return (tail / np.linalg.norm(tail)).astype(np.float32)


def in_room(samples: Floats, response: Floats) -> Floats:
    return fftconvolve(samples, response)[: len(samples)]


def coloured_noise(rng: Random, length: int) -> Floats:
    """A steady noise of random colour."""
    white = rng.standard_normal(length, np.float32)
    noise = lfilter([1], [1, -min(rng.uniform(-0.2, 1.2), 0.995)], white)
    return (noise / noise.std()).astype(np.float32)


def music(held_out: bool) -> Floats:
    """The tracks to train on, or those that are `held_out` to measure with, one after another."""
    paths = [p for p in sorted(MUSIC.glob("*.wav")) if (p.stem in HELD_OUT_TRACKS) == held_out]
    return np.concatenate([(track := read_audio(path, RATE)) / track.std() for path in paths])


def stretch_of(noise: Floats, length: int, rng: Random) -> Floats:
    """`length` samples from a random place, going round if need be."""
    start = rng.integers(len(noise))
    return noise.take(np.arange(start, start + length), mode="wrap").astype(np.float32)


def tones(rng: Random) -> Floats:
    """A chime, a beep, a chirp or a knock of one to three notes, with a peak of 1."""
    notes = []
    for _ in range(rng.integers(1, 4)):
        time = np.arange(rng.integers(RATE // 25, RATE // 2)) / RATE
        pitch = np.exp(rng.uniform(np.log(120), np.log(3500)))
        if rng.random() < 0.2:
            radius = rng.uniform(0.5, 0.99)
            poles = [1, -2 * radius * np.cos(2 * np.pi * pitch / RATE), radius**2]
            note = lfilter([1], poles, rng.normal(size=len(time)))
        else:
            glide = rng.uniform(-2, 2) if rng.random() < 0.3 else 0
            phase = 2 * np.pi * np.cumsum(pitch * 2 ** (glide * time / time[-1])) / RATE
            partials = [[1], [1, 2, 3], [1, 3, 5, 7], [1, 1.26, 1.5], [1, 2.76, 5.4]]
            note = sum(np.sin(k * phase) / k for k in partials[rng.integers(len(partials))])
        notes.append(note / np.std(note) * np.exp(-time / np.exp(rng.uniform(-3.5, 1))))
    sound = np.concatenate(notes)
    return (sound / np.abs(sound).max()).astype(np.float32)


def mixed(samples: Floats, noise: Floats, snr: float, rng: Random) -> Floats:
    """With a stretch of `noise` whose mean power is `snr` dB below that of the whole clip."""
    stretch = stretch_of(noise, len(samples), rng)
    return samples + stretch * np.float32(samples.std() / (stretch.std() + 1e-9) / 10 ** (snr / 20))


def faster(samples: Floats, times: float) -> Floats:
    """At the same pitch, by FFmpeg's overlapping windows, which training does not use."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE, layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(times)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
    frame.sample_rate = RATE
    graph.push(frame)
    graph.push(None)
    blocks = []
    with suppress(av.EOFError):
        while True:
            blocks.append(graph.pull().to_ndarray()[0])
    return np.concatenate(blocks)


def clipped(samples: Floats, decibels: float) -> Floats:
    """As if the gain had been this much too high."""
    limit = np.abs(samples).max() * 10 ** (-decibels / 20)
    return samples.clip(-limit, limit).astype(np.float32)


def by_telephone(samples: Floats, codec: str) -> Floats:
    """Through 8 kHz and one of libsndfile's codecs, such as GSM610 or ULAW."""
    narrow = soxr.resample(samples, RATE, 8000)
    file = io.BytesIO()
    soundfile.write(file, narrow * 0.7 / (np.abs(narrow).max() + 1e-9), 8000, codec, format="WAV")
    file.seek(0)
    return soxr.resample(soundfile.read(file, len(narrow), dtype="float32")[0], 8000, RATE)
