"""Searching a graph with a matrix of scores, and gathering the evidence."""

import threading
from bisect import bisect_right

import numpy as np
from msgspec.structs import asdict
from numpy.typing import ArrayLike

from olgm._network import Network
from olgm._viterbi import Viterbi
from olgm.arrays import Floats, score_matrix
from olgm.errors import OlgmError
from olgm.evidence import Evidence, Hypothesis, Path, Search, Settings, Units, Word
from olgm.graph import Graph

MAX_FRAMES = 1_000_000
SPEECH_MARGIN = 2.0  # nats by which a speech anchor must beat silence for a frame to be speech
NOISE_MARGIN = 3.0  # nats by which one may beat silence in a pause, and only be noise

Marks = list[tuple[int, int]]


class Decoder:
    """Finds a graph's N best sentences. Immutable, so threads can share one.

    With `units`, the evidence also compares the best path with the model's anchor units.
    """

    def __init__(
        self,
        graph: Graph,
        search: Search | None = None,
        *,
        units: Units | None = None,
        frame_seconds: float = 0.01,
    ) -> None:
        self.graph, self.search, self.units = graph, search or Search(), units
        self.frame_seconds = frame_seconds
        self.settings: Settings = asdict(self.search)
        self.network = Network(graph)
        if self.network.cyclic_state >= 0:
            raise OlgmError(
                f"graph: a cycle of epsilon arcs leads to state {self.network.cyclic_state}; "
                "remove the cycle, with fstrmepsilon for example"
            )
        self.columns = self.network.units
        if units is not None:
            if len(units.phone) < self.columns:
                raise OlgmError(
                    f"units: {len(units.phone)} are described but the graph uses unit "
                    f"{self.columns - 1}; describe them all"
                )
            self.columns = len(units.phone)
            self.anchors = units.anchors
            self.silent_anchors = np.flatnonzero(units.silent[self.anchors])
            if len(self.silent_anchors) == len(self.anchors):
                raise OlgmError("units: no anchor is a speech sound; mark at least one")

    def decode(self, scores: ArrayLike) -> Evidence:
        """Search a whole utterance: natural-log scores of shape (frames, units)."""
        stream = self.stream()
        stream.feed(scores)
        return stream.finish()

    def stream(self) -> "DecoderStream":
        """Start an utterance whose scores come in blocks. Their sizes do not matter."""
        return DecoderStream(self)


class DecoderStream:
    """One utterance's search."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        search = decoder.search
        self._viterbi = Viterbi(
            decoder.network, search.beam, search.max_active, search.nbest, search.ranks
        )
        self._rank_sums = np.zeros(search.ranks)
        self._references: dict[str, list[Floats]] = {}
        self._speech_frames: int | None = None
        self._lock = threading.Lock()  # the kernel runs without the GIL

    @property
    def frames(self) -> int:
        return self._viterbi.frames

    def feed(self, scores: ArrayLike) -> None:
        """Search the next frames."""
        matrix = score_matrix(scores)
        if matrix.shape[1] < self._decoder.columns:
            raise OlgmError(
                f"scores: {matrix.shape[1]} columns, but unit {self._decoder.columns - 1} is "
                "needed; pass (frames, units) from the model that the graph was made for"
            )
        if self.frames + len(matrix) > MAX_FRAMES:
            raise OlgmError(f"scores: more than the limit of {MAX_FRAMES:,} frames; split them")
        with self._lock:
            ranked = self._viterbi.advance(matrix)
            self._rank_sums += ranked.sum(axis=0, dtype=np.float64)
            references = self._reference_scores(matrix, ranked)
            if (silence := references.pop("silence", None)) is not None:
                speech = np.count_nonzero(references["anchor"] > silence + SPEECH_MARGIN)
                self._speech_frames = (self._speech_frames or 0) + int(speech)
            for name, reference in references.items():
                self._references.setdefault(name, []).append(reference)

    def partial(self) -> Hypothesis | None:
        """The best words so far, which need not be a whole sentence."""
        with self._lock:
            sentences = self._viterbi.sentences(False)
            return self._hypothesis(*sentences[0]) if sentences else None

    def finish(self) -> Evidence:
        """The evidence for the frames fed so far. Only whole sentences are in it."""
        decoder = self._decoder
        with self._lock:
            sentences = self._viterbi.sentences(True) if self.frames else []
            hypotheses = [
                self._hypothesis(score, marks) for score, marks in sentences if score > -np.inf
            ]
            references = {name: np.concatenate(parts) for name, parts in self._references.items()}
            # A search that no path survived has frames with no active unit.
            rank_sums = np.nan_to_num(self._rank_sums, neginf=0)
            return Evidence(
                frames=self.frames,
                rank_means=(rank_sums / max(self.frames, 1)).tolist(),
                hypotheses=hypotheses,
                settings=decoder.settings,
                path=self._path(sentences[0][1], references) if sentences else None,
                choices=[len(decoder.graph.words)] * len(hypotheses[0].words) if sentences else [],
                unfinished=self._viterbi.unfinished(),
                speech_frames=self._speech_frames,
            )

    def _reference_scores(self, scores: Floats, ranked: Floats) -> dict[str, Floats]:
        """What each frame could have scored, to hold the best path against."""
        references = {
            "active": ranked[:, 0].copy(),
            "garbage": ranked.mean(axis=1, dtype=np.float64),
        }
        if self._decoder.units is not None:
            anchors = scores.take(self._decoder.anchors, axis=1)
            references["anchor"] = anchors.max(axis=1)
            if len(self._decoder.silent_anchors):
                silence = anchors[:, self._decoder.silent_anchors].max(axis=1)
                references["silence"] = silence
                references["intrusion"] = np.maximum(silence, references["anchor"] - NOISE_MARGIN)
        return references

    def _spans(self, marks: Marks) -> list[tuple[int, int, int]]:
        """Each word with its first frame and the frame after its last."""
        edges = [frame for _, frame in marks]
        edges = [0, *edges] if self._decoder.graph.marks == "end" else [*edges, self.frames]
        return [(word, edges[i], edges[i + 1]) for i, (word, _) in enumerate(marks) if word >= 0]

    def _hypothesis(self, score: float, marks: Marks) -> Hypothesis:
        names, rate = self._decoder.graph.words, 1 / self._decoder.frame_seconds
        words = [Word(names[i], start / rate, end / rate) for i, start, end in self._spans(marks)]
        return Hypothesis(" ".join([word.word for word in words]), {}, score, words)

    def _path(self, marks: Marks, references: dict[str, Floats]) -> Path:
        unit, start, score = map(np.array, zip(*self._viterbi.alignment(), strict=True))
        spans = self._spans(marks)
        ends = [end for _, _, end in spans]
        word = [bisect_right(ends, frame) for frame in start.tolist()]
        word = [
            i if i < len(spans) and spans[i][1] <= frame else -1
            for i, frame in zip(word, start.tolist(), strict=True)
        ]
        units = self._decoder.units
        return Path(
            frames=np.diff(start, append=self.frames).tolist(),
            phone=(units.phone[unit] if units else unit).tolist(),
            opens=units.opens[unit].tolist() if units else [True] * len(unit),
            word=np.where(units.silent[unit], -1, word).tolist() if units else word,
            gaps={
                name: (score - np.add.reduceat(reference, start, dtype=np.float64)).tolist()
                for name, reference in references.items()
            },
        )
