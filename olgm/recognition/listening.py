"""Finding the utterances in continuous audio, and recognizing each as it ends."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from numbers import Real
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from olgm.arrays import Floats
from olgm.audio import Audio
from olgm.audio.silero import FRAME, RATE
from olgm.audio.voice import VoiceDetector
from olgm.capture import Chunks, Timeline
from olgm.core.evidence import Hypothesis
from olgm.core.result import Result
from olgm.errors import OlgmError
from olgm.recognition.recognizer import Recognizer, Stream

FRAME_SECONDS = FRAME / RATE
PARTIAL_FRAMES = 4  # between two looks at the words so far
IDLE_FRAMES = 8  # judged together between utterances, where nobody waits for an answer
BLOCK_FRAMES = 64  # the most that are judged together


class Endpointing(Struct, frozen=True, kw_only=True):
    """Where utterances start and end. Times are in seconds."""

    pause: float = 0.7  # of silence that ends an utterance; larger allows hesitation, but is slower
    threshold: float = 0.3  # the probability of speech that counts; larger misses quiet voices
    before: float = 0.3  # of audio kept before the speech
    after: float = 0.2  # and after it
    longest: float = 30.0  # speech that goes on for longer is rejected unheard

    def __post_init__(self) -> None:
        ranges = {"pause": (0.05, 10), "threshold": (0.01, 0.99), "longest": (1, 600)}
        for name, (low, high) in (ranges | {"before": (0, 10), "after": (0, 10)}).items():
            if (
                not isinstance(value := getattr(self, name), Real)
                or not low <= float(value) <= high
            ):
                raise OlgmError(f"{name} is {value!r}; use a number from {low} to {high}")


class _Span(NamedTuple):
    start: float
    end: float
    result: Result


class Utterance(_Span):
    """The tuple (start, end, result). Its times, and its words', count from the audio's start.

    `samples` is the mono audio that was recognized, up to `Endpointing.longest` seconds of it.
    """

    samples: Floats
    sample_rate = RATE


class Listener:
    """Listens with `recognizer`, which may be replaced at any time, for the next utterance on."""

    def __init__(self, recognizer: Recognizer, endpointing: Endpointing | None = None) -> None:
        self.recognizer = recognizer
        self.endpointing = endpointing or Endpointing()

    def listen(
        self, audio: Audio | Chunks, on_partial: Callable[[Hypothesis], object] | None = None
    ) -> Generator[Utterance, None, None]:
        """Yield each utterance of a file, of (samples, rate), or of (iterator of chunks, rate).

        `on_partial` is called with the unverified words so far, whenever they change.
        """
        settings, timeline = self.endpointing, Timeline(audio, RATE)
        feed = _Feed(timeline)
        recent = deque[Floats](maxlen=_frames(settings.before) + 1)
        take: _Take | None = None
        for index, (frame, probability) in enumerate(feed):
            recent.append(frame)
            speech = probability >= settings.threshold
            if take:
                take.add(frame, speech)
            elif speech:
                take = _Take(self.recognizer, settings, index, recent)
                feed.idle = False
            else:
                continue
            if take.ended:
                yield take.finish(timeline)
                take, feed.idle = None, True
            elif on_partial and index % PARTIAL_FRAMES == 0 and (words := take.news()):
                on_partial(words)
        if take:
            yield take.finish(timeline)


class _Feed:
    """Audio as the detector's frames, each with its probability of speech."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._blocks = blocks
        self._detector = VoiceDetector()
        self.idle = True

    def __iter__(self) -> Iterator[tuple[Floats, float]]:
        held: list[Floats] = []
        count = 0
        for block in self._blocks:
            held.append(block)
            if (count := count + len(block)) < (IDLE_FRAMES if self.idle else 1) * FRAME:
                held[-1] = block.copy()  # the caller may use its buffer again
                continue
            samples, count = np.concatenate(held), count % FRAME
            yield from self._judged(samples[: len(samples) - count])
            held = [samples[len(samples) - count :]]
        if count:
            samples = np.concatenate(held)
            judged = self._judged(np.pad(samples, (0, -count % FRAME), "edge"))
            for at, (_, probability) in zip(range(0, count, FRAME), judged, strict=True):
                yield samples[at : at + FRAME], probability

    def _judged(self, samples: Floats) -> Iterator[tuple[Floats, float]]:
        for at in range(0, len(samples), BLOCK_FRAMES * FRAME):
            frames = samples[at : at + BLOCK_FRAMES * FRAME].reshape(-1, FRAME)
            yield from zip(frames, self._detector.probabilities(frames), strict=True)


class _Take:
    """The utterance that is being spoken. `frames` end with frame `index`, its first of speech."""

    def __init__(
        self, recognizer: Recognizer, settings: Endpointing, index: int, frames: Iterable[Floats]
    ) -> None:
        self._settings = settings
        self._stream = recognizer.stream(RATE)
        self._held = list(frames)  # silence joins the utterance only if more speech follows
        self._kept: list[Floats] = []
        self._fed = 0  # of the kept frames
        self._onset = index * FRAME_SECONDS
        self._first_sample, self._samples = (index + 1 - len(self._held)) * FRAME, 0
        self._start = self._first_sample / RATE
        self._silent_frames = 0
        self._reported = ""
        self._release()

    @property
    def ended(self) -> bool:
        return self._silent_frames >= _frames(self._settings.pause)

    @property
    def _too_long(self) -> bool:
        return self._samples > self._settings.longest * RATE

    def add(self, frame: Floats, speech: bool) -> None:
        self._silent_frames = 0 if speech else self._silent_frames + 1
        self._held.append(frame)
        if self._silent_frames <= _frames(self._settings.after):
            self._release()

    def news(self) -> Hypothesis | None:
        """The words so far, unless they were already reported."""
        words = None if self._too_long else self._fed_stream().partial()
        if not words or words.text in ("", self._reported):
            return None
        self._reported = words.text
        return self._shifted(words)

    def finish(self, timeline: Timeline) -> Utterance:
        end = (self._first_sample + self._samples) / RATE
        # Audio lost within a pause of the speech may have held more of the same sentence.
        earliest = self._onset - self._settings.pause
        latest = end + len(self._held) * FRAME_SECONDS + 1 / RATE  # resampling rounds the end
        if self._too_long or timeline.lost_between(earliest, latest):
            # A piece cut out of longer speech must never pass for a command.
            result = Result(False, "", {}, 0.0, "no_complete_sentence", [])
        else:
            result = self._fed_stream().finish()
        hypotheses = [self._shifted(each) for each in result.hypotheses]
        utterance = Utterance(self._start, end, replace(result, hypotheses=hypotheses))
        utterance.samples = np.concatenate([np.empty(0, np.float32), *self._kept])
        return utterance

    def _release(self) -> None:
        for frame in self._held:
            self._samples += len(frame)
            if not self._too_long:
                self._kept.append(frame)
        self._held.clear()

    def _fed_stream(self) -> Stream:
        if self._fed < len(self._kept):
            self._stream.feed(np.concatenate(self._kept[self._fed :]))
            self._fed = len(self._kept)
        return self._stream

    def _shifted(self, hypothesis: Hypothesis) -> Hypothesis:
        words = [
            replace(w, start=round(self._start + w.start, 3), end=round(self._start + w.end, 3))
            for w in hypothesis.words
        ]
        return replace(hypothesis, words=words)


def _frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)
