"""The weighted graph that the decoder searches."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olgm.arrays import MAX_SCORE, Floats, Ints
from olgm.core._tracker import MAX_RANKS
from olgm.errors import OlgmError, check_count

EPSILON = -1  # the unit of an arc that consumes no frame
GARBAGE = -2  # the unit of an arc that scores its frame's on-line garbage score
NO_WORD = -1  # the word of an arc that marks nothing
PAUSE = -2  # the word of an arc that marks a pause: it bounds word times but is not a word
SKIPPED = -3  # less a word's index, marks that word as heard but left out of the sentence
WILDCARD = "<GARBAGE>"  # the word that names a stretch of garbage arcs; it is always skipped
GARBAGE_RANKS = 20

MAX_STATES = 20_000_000
MAX_ARCS = 50_000_000
MAX_UNITS = 1_000_000


class Arc(NamedTuple):
    """A step that consumes one frame of `unit`. `weight` is a natural log; larger is better."""

    source: int
    target: int
    unit: int = EPSILON
    word: int = NO_WORD
    weight: float = 0.0


class Graph:
    """Arcs as parallel arrays, checked once and read-only afterwards.

    `final` holds each state's weight for ending there, -inf where a path may not end. `word`
    indexes `words`. A word's mark falls just before its arc's frame, and `marks` says whether
    that is where the word ends or where it starts. A `GARBAGE` arc scores the mean of its frame's
    `garbage_ranks` best scores, so with fewer it takes more speech from the words.
    """

    def __init__(
        self,
        *,
        source: ArrayLike,
        target: ArrayLike,
        unit: ArrayLike,
        word: ArrayLike,
        weight: ArrayLike,
        final: ArrayLike,
        words: Sequence[str],
        start: int = 0,
        marks: Literal["end", "start"] = "end",
        garbage_ranks: int = GARBAGE_RANKS,
    ) -> None:
        check_count("garbage_ranks", garbage_ranks, MAX_RANKS)
        self.garbage_ranks = int(garbage_ranks)
        self.final = _weights("final weight", final)
        self.weight = _weights("weight", weight)
        _check_size(len(self.final), len(self.weight))
        self.words = tuple(words)
        self.source = _indices("source", source, 0, len(self.final))
        self.target = _indices("target", target, 0, len(self.final))
        self.unit = _indices("unit", unit, GARBAGE, MAX_UNITS)
        self.word = _indices("word", word, SKIPPED + 1 - len(self.words), len(self.words))
        if WILDCARD in self.words:
            index = self.words.index(WILDCARD)
            self.word = _frozen(np.where(self.word == index, SKIPPED - index, self.word), np.int32)
        self.start = int(_indices("start state", [start], 0, len(self.final))[0])
        self.marks = marks
        if len({len(a) for a in (self.source, self.target, self.unit, self.word, self.weight)}) > 1:
            raise OlgmError("graph: the arc arrays differ in length; give each one entry an arc")
        if not np.isfinite(self.final).any():
            raise OlgmError("graph: no state is final; give at least one a finite final weight")
        if marks not in ("end", "start"):
            raise OlgmError(f"graph: marks is {marks!r}; use 'end' or 'start'")

    @classmethod
    def from_arcs(
        cls,
        arcs: Iterable[Arc],
        finals: Mapping[int, float],
        words: Sequence[str],
        *,
        start: int = 0,
        marks: Literal["end", "start"] = "end",
        garbage_ranks: int = GARBAGE_RANKS,
    ) -> Self:
        """Build a graph from arcs and a map of final states to their weights."""
        source, target, unit, word, weight = list(zip(*arcs, strict=True)) or [()] * 5
        states = 1 + max([start, *source, *target, *finals])
        _check_size(states, len(source))
        final = np.full(states, -np.inf)
        final[_indices("final state", list(finals), 0, states)] = list(finals.values())
        return cls(
            source=source, target=target, unit=unit, word=word, weight=weight,
            final=final, words=words, start=start, marks=marks, garbage_ranks=garbage_ranks,
        )  # fmt: skip

    @property
    def units(self) -> Ints:
        """The score columns that a search of this graph reads, in rising order."""
        return np.flatnonzero(np.bincount(self.unit[self.unit >= 0])).astype(np.int32)

    def renumbered(self, units: Ints) -> "Graph":
        """The same graph for a score matrix that has only the columns `units`, in rising order."""
        if len(units) and units[-1] == len(units) - 1:
            return self
        columns = units.searchsorted(np.arange(self.unit.max(initial=0) + 1))
        columns = np.append(columns, [GARBAGE, EPSILON])  # which index the end, and so stay
        return Graph(**{**vars(self), "unit": columns.astype(np.int32)[self.unit]})


def _check_size(states: int, arcs: int) -> None:
    if states > MAX_STATES or arcs > MAX_ARCS:
        raise OlgmError(
            f"graph: {states:,} states and {arcs:,} arcs pass the limit of {MAX_STATES:,} and "
            f"{MAX_ARCS:,}; use a smaller grammar"
        )


def _indices(name: str, values: ArrayLike, low: int, end: int) -> Ints:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise OlgmError(f"graph: each {name} must be a whole number, in a flat list")
    if array.size and not low <= array.min() <= array.max() < end:
        wrong = array[(array < low) | (array >= end)][0]
        raise OlgmError(f"graph: {name} {wrong} does not exist; use {low} to {end - 1}")
    return _frozen(array, np.int32)


def _weights(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or not (array < MAX_SCORE).all():
        raise OlgmError(f"graph: each {name} must be a natural log or -inf, in a flat list")
    with np.errstate(over="ignore"):
        return _frozen(array, np.float32)


def _frozen(array: NDArray[Any], kind: type) -> NDArray[Any]:
    """A read-only copy, unless `array` is one already, as another graph's are."""
    array = array.astype(kind, copy=array.flags.writeable or not array.flags.owndata)
    array.flags.writeable = False
    return array
