"""What a search finds out about one utterance, and the settings that it depends on."""

from bisect import bisect_left
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from msgspec import Struct

from olgm._ranks import MAX_RANKS
from olgm.arrays import Bools, Ints
from olgm.errors import OlgmError

MAX_NBEST = 200
MAX_ACTIVE = 100_000_000
TIE = 1e-3  # nats within which two sentences are homophones

Settings = dict[str, str | float]


def check_count(name: str, value: object, limit: int) -> None:
    """Refuse anything but a whole number from 1 to `limit`."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise OlgmError(f"{name} is {value!r}; use a whole number from 1 to {limit:,}")


class Search(Struct, frozen=True, kw_only=True):
    """How widely to search. Larger values are slower and miss less."""

    beam: float = 110.0  # nats behind a frame's best path at which others are dropped
    max_active: int = 7000  # states kept a frame
    nbest: int = 15  # the paper's N: distinct sentences returned
    ranks: int = 20  # the paper's L: best local scores kept a frame

    def __post_init__(self) -> None:
        if not isinstance(self.beam, Real) or not self.beam >= 1e-6:
            raise OlgmError(f"beam is {self.beam!r}; use a positive number of nats")
        check_count("max_active", self.max_active, MAX_ACTIVE)
        check_count("nbest", self.nbest, MAX_NBEST)
        check_count("ranks", self.ranks, MAX_RANKS)


@dataclass(frozen=True)
class Units:
    """What a model's score columns stand for. Each array has one entry a unit."""

    phone: Ints  # the phone or token that the unit is part of
    opens: Bools  # whether it is that phone's first state
    silent: Bools  # silence, or a CTC blank
    anchor: Bools  # ranked at every frame whatever the grammar

    def take(self, units: Ints) -> "Units":
        """The same facts for a score matrix that has only the columns `units`."""
        return Units(self.phone[units], self.opens[units], self.silent[units], self.anchor[units])

    @property
    def anchors(self) -> Ints:
        return np.flatnonzero(self.anchor).astype(np.int32)


class Word(Struct, frozen=True, gc=False):
    """A spoken word, with times in seconds. A verifier fills in `confidence`."""

    word: str
    start: float
    end: float
    confidence: float | None = None


class Hypothesis(Struct, frozen=True):
    """One sentence. `score` is its best path's natural-log score."""

    text: str
    slots: dict[str, str]
    score: float
    words: list[Word]

    def places(self, words: list[Word]) -> list[int | None]:
        """For each of another hypothesis's words, the index of the same word here at that time."""
        own, ends = self.words, [word.end for word in self.words]
        found = [(bisect_left(ends, (w.start + w.end) / 2), w.word) for w in words]
        return [i if i < len(own) and own[i].word == word else None for i, word in found]


class Path(Struct, frozen=True):
    """The best hypothesis's alignment. Each list has one entry for each run of one unit."""

    frames: list[int]
    phone: list[int]
    opens: list[bool]
    word: list[int]  # an index into the hypothesis's words, or -1 for silence
    gaps: dict[str, list[float]]  # by reference: the run's local scores minus the reference's


class Evidence(Struct, frozen=True, kw_only=True):
    """All that a verifier looks at. Only olgm's own search gives the fields after `settings`."""

    frames: int
    rank_means: list[float]  # the mean over frames of each rank's local score, best first
    hypotheses: list[Hypothesis]  # best first; empty when no sentence was completed
    settings: Settings  # always has `ranks` and `nbest`
    path: Path | None = None
    choices: list[int] = []  # for each best word, how many words the grammar allowed there
    decoyed: list[int] = []  # the best words that sounded more like their opposites
    unfinished: float = 0.0  # nats by which the best partial sentence beat the best whole one
    speech_frames: int | None = None  # frames that silence clearly fails to explain

    @property
    def rivals(self) -> list[tuple[float, Hypothesis]]:
        """The later hypotheses, each with the nats that it trails by. Homophones are left out."""
        gaps = [(self.hypotheses[0].score - other.score, other) for other in self.hypotheses[1:]]
        return [(gap, other) for gap, other in gaps if gap > TIE]

    def check(self) -> None:
        """Refuse evidence whose parts disagree, as those from a damaged file may."""
        if self.settings.get("nbest") not in range(1, MAX_NBEST + 1):  # files hold it as a float
            raise OlgmError(f"the settings need an nbest from 1 to {MAX_NBEST}")
        if not 0 <= self.frames < 2**31:
            raise OlgmError(f"frames is {self.frames}; give the utterance's length")
        words = len(self.hypotheses[0].words) if self.hypotheses else 0
        if self.decoyed and not (self.path and all(0 <= i < words for i in self.decoyed)):
            raise OlgmError("decoyed needs a path, and places among the best hypothesis's words")
        if (path := self.path) is None:
            return
        if min(self.unfinished, self.speech_frames or 0, *(n - 1 for n in self.choices), 0) < 0:
            raise OlgmError("a count or `unfinished` is too small")
        lengths = {len(path.frames), len(path.phone), len(path.opens), len(path.word)}
        if not (
            len(lengths.union(map(len, path.gaps.values()))) == 1
            and {"active", "garbage"} <= path.gaps.keys()
            and len(self.choices) == words
            and min(path.frames, default=0) > 0
            and sum(path.frames) == self.frames
            and -1 <= min(path.word) <= max(path.word) < words
        ):
            raise OlgmError("the path does not fit the frames and the best hypothesis")
