"""Audio as recorders and pipes deliver it."""

import io
from types import SimpleNamespace

import av
import numpy as np
import soundfile
import soxr

RATE = 16_000
LOSSY = {
    "mp3": ("mp3", "libmp3lame", 44_100),
    "m4a": ("ipod", "aac", 44_100),
    "aac": ("adts", "aac", 44_100),
    "webm": ("webm", "libopus", 48_000),
    "opus": ("ogg", "libopus", 48_000),
}


class Trickle(io.RawIOBase):
    """Gives an odd number of bytes at a time and cannot seek, as a pipe."""

    def __init__(self, data):
        self.source = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[:333])


def pipe(data):
    return io.BufferedReader(Trickle(data))


def written(samples, rate=RATE, form="WAV", subtype=None):
    """By libsndfile, which shares no code with the reader."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=form)
    return file.getvalue()


def compressed(samples, kind, **options):
    return encoded(samples, *LOSSY[kind], **options)


def encoded(samples, form, codec, rate, *, piped=False, start=0, **options):
    """By FFmpeg, which cannot go back to finish the header if it is `piped`."""
    file = io.BytesIO()
    target = SimpleNamespace(write=file.write) if piped else file
    with av.open(target, "w", form, container_options=options) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        if codec == "wmav2":  # which has no default
            stream.bit_rate = 64_000
        frame = av.AudioFrame.from_ndarray(soxr.resample(samples, RATE, rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, start * rate
        container.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


def pcm16(samples):
    return np.round(samples * 32767).astype("<i2")
