"""How many words a graph allows at each place in a sentence."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from olgm.arrays import Ints
from olgm.search._layout import Layout

_Place = bytes  # the states that the words so far lead to, sorted, as int32


class Choices:
    """Remembers recent places, since finding what follows one can take much of the graph."""

    def __init__(self, layout: Layout, start: int) -> None:
        self._start = np.int32(start).tobytes()
        following = lru_cache(4)(partial(_following, layout))
        self._count = lru_cache(4096)(lambda place: len(set(following(place)[0].tolist())))
        self._after = lru_cache(4096)(lambda place, word: _after(*following(place), word))

    def along(self, sentence: Sequence[int]) -> list[int]:
        """For each word of a sentence of the graph, how many could have stood there."""
        places = [self._start]
        for word in sentence[:-1]:
            places.append(self._after(places[-1], word))
        return [self._count(place) for place in places[: len(sentence)]]


def _following(layout: Layout, place: _Place) -> tuple[Ints, Ints]:
    return layout.next_words(np.frombuffer(place, np.int32))


def _after(words: Ints, targets: Ints, word: int) -> _Place:
    return np.array(sorted(set(targets[words == word].tolist())), np.int32).tobytes()
