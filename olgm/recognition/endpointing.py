"""Where an utterance starts and ends, by its pauses and by how loud its speaker is."""

import heapq
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

from msgspec import Struct

from olgm.arrays import Floats
from olgm.audio.silero import FRAME, RATE
from olgm.errors import OlgmError

FRAME_SECONDS = FRAME / RATE
SUSTAINED = 5  # frames that must reach a level for it to be the speaker's, and not a click's
FAINT = 10 ** (-13 / 10)  # of that level; speech that stays below it for a pause is another's
WEAK_END = 0.2  # seconds more that are kept then, since a word's last sounds are faint too


class Endpointing(Struct, frozen=True, kw_only=True):
    """Where utterances start and end. Times are in seconds."""

    pause: float = 0.7  # of silence that ends an utterance; larger allows hesitation, but is slower
    hesitation: float = 2.0  # the same, after what is only the start of a sentence
    threshold: float = 0.3  # the probability of speech that counts; larger misses quiet voices
    before: float = 0.3  # of audio kept before the speech
    after: float = 0.2  # and after it
    longest: float = 30.0  # speech that goes on for longer is rejected unheard
    awake: float = 5.0  # after a wake phrase, within which a command must start

    def __post_init__(self) -> None:
        ranges = {"pause": (0.05, 10), "threshold": (0.01, 0.99), "longest": (1, 600)}
        ranges |= {"hesitation": (0, 10), "before": (0, 10), "after": (0, 10), "awake": (0, 600)}
        for name, (low, high) in ranges.items():
            if (
                not isinstance(value := getattr(self, name), Real)
                or not low <= float(value) <= high
            ):
                raise OlgmError(f"{name} is {value!r}; use a number from {low} to {high}")


class Frame(NamedTuple):
    number: int
    samples: Floats
    energy: float  # 0 unless it is speech


class Take:
    """One speaker's utterance, from frame `onset` on. `past` ends with the latest frame.

    One that starts with a wake phrase is `woken`, and may come in the middle of other speech.
    """

    def __init__(
        self, settings: Endpointing, past: Sequence[Frame], onset: int, woken: bool
    ) -> None:
        self._settings, self._pause = settings, in_frames(settings.pause)
        self.onset = self.latest = self._last_speech = self._last_own = onset
        self.first = max(onset - in_frames(settings.before), past[0].number)
        self._loudest: list[float] = []
        earlier = [each.energy for each in past if onset - self._pause <= each.number < onset]
        self._earlier = 0 if woken else max(earlier, default=0)
        self._over_talk = self._earlier > 0
        self._frames = [each for each in past if self.first <= each.number < onset]
        self._samples = 0  # in the latest frame, which at the audio's end is short
        for frame in past:
            if frame.number >= onset:
                self.add(frame)

    def add(self, frame: Frame) -> None:
        self.latest, self._samples = frame.number, len(frame.samples)
        if len(self._frames) < in_frames(self._settings.longest):
            self._frames.append(frame)
        if not frame.energy:
            return
        keep = heapq.heappush if len(self._loudest) < SUSTAINED else heapq.heappushpop
        keep(self._loudest, frame.energy)
        self._last_speech = frame.number
        if self._is_own(frame.energy):
            self._last_own = frame.number
        elif frame.number - self._last_own >= self._pause:
            self._over_talk = True

    def louder_onset(self, past: Sequence[Frame]) -> int | None:
        """Where the present speaker began, if the take began with a much quieter one."""
        onset = self.latest
        for frame in reversed(past) if self._last_own == self.latest else ():
            if frame.number < self.onset:
                break
            if self._is_own(frame.energy):
                onset = frame.number
            elif onset - frame.number >= self._pause:
                return onset
        return None

    @property
    def last_heard(self) -> int:
        """The speaker's last frame."""
        return self._last_own if self._over_talk else self._last_speech

    @property
    def ended(self) -> bool:
        return self.latest - self.last_heard >= self._pause

    @property
    def end(self) -> int:
        """The sample after its last, margin included."""
        last = self.last_heard + in_frames(self._settings.after + WEAK_END * self._over_talk)
        return min((last + 1) * FRAME, self.latest * FRAME + self._samples)

    @property
    def frames(self) -> list[Frame]:
        """Up to its end, or to `longest`."""
        return self._frames[: -(-self.end // FRAME) - self.first]

    def every_frame(self) -> list[Frame]:
        """With the pause after its end."""
        return self._frames.copy()

    @property
    def is_whole(self) -> bool:
        """Whether it is neither too long to keep, nor the rest of speech that was under way."""
        too_long = self.end > (self.first + len(self._frames)) * FRAME
        return not (too_long or self._is_own(self._earlier))

    def _is_own(self, energy: float) -> bool:
        return energy > FAINT * min(self._loudest, default=0)


def in_frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)
