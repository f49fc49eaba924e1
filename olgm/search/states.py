"""A table of HMM states, built from the last state back, in which equal states are one."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

from msgspec import Struct

from olgm.search._rows import Rows
from olgm.search.graph import NO_WORD


class Hmm(Struct, frozen=True, cache_hash=True, gc=False):
    """A left-to-right model that is entered at its first state.

    `transitions` has a row of natural logs for each unit, -inf where there is no step. Its last
    column is the exit.
    """

    units: tuple[int, ...]
    transitions: tuple[tuple[float, ...], ...]


Link = tuple[int, int, float]  # target, word mark and weight; it consumes the target's unit
Links = tuple[Link, ...]


class StateTable(Rows):
    """Adds whole HMMs to the rows."""

    def __init__(self) -> None:
        self._steps = cache(_plain_steps)

    def loop(self, hmm: Hmm, exits: Links) -> int:
        """Add a model that may repeat before it takes `exits`, and return its first state."""
        again = self.junction()
        entrance = self.chain(hmm, ((again, NO_WORD, 0.0), *exits))
        self.fill(again, entrance)
        return entrance[0][0]

    def phone(self, branches: Sequence[tuple[Hmm, Links]]) -> Links:
        """Add models that are entered together, each with its exits, and return the ways in."""
        if len(branches) == 1:
            return self.chain(*branches[0])
        self.check_room()
        return tuple((state, NO_WORD, 0.0) for state in self._fan(branches, 0)[0])

    def chain(self, hmm: Hmm, exits: Links) -> Links:
        """`phone` for one model, and quick for the usual kind that skips no state."""
        if not (steps := self._steps(hmm)):
            return ((self._fan([(hmm, exits)], 0)[0][0], NO_WORD, 0.0),)
        return ((self.add(steps, exits), NO_WORD, 0.0),)

    def _fan(self, branches: Sequence[tuple[Hmm, Links]], depth: int) -> list[list[int]]:
        """The states at each depth from `depth` on. Models share states while they agree."""
        groups: dict[object, list[tuple[Hmm, Links]]] = {}
        for branch in branches:
            hmm = branch[0]
            groups.setdefault((hmm.units[depth], hmm.transitions[depth]), []).append(branch)
        levels: list[list[int]] = [[]]
        for group in groups.values():
            hmm = group[0][0]
            if len(group) == 1 and (steps := self._steps(hmm)):
                levels[0].append(self.add(steps[: len(steps) - depth], group[0][1]))
                continue
            units, row = hmm.units, hmm.transitions[depth]
            below = self._fan(group, depth + 1) if depth + 1 < len(units) else []
            links = [
                (state, NO_WORD, step)
                for step, level in zip(row[depth + 1 :], below, strict=False)
                if step > -math.inf
                for state in level
            ]
            if row[-1] > -math.inf:
                links += [(to, word, x + row[-1]) for _, exits in group for to, word, x in exits]
            levels[0].append(self.add([(units[depth], row[depth], 0.0)], tuple(links)))
            levels += [[] for _ in range(len(below) + 1 - len(levels))]
            for level, states in zip(levels[1:], below, strict=False):
                level += states
        return levels


def _plain_steps(hmm: Hmm) -> list[tuple[int, float, float]]:
    """Each state's unit, self-loop and step forward, last first; nothing if there are skips."""
    if not (weights := _plain_weights(hmm.transitions)):
        return []
    return [(unit, *pair) for unit, pair in zip(hmm.units, weights, strict=True)][::-1]


@lru_cache(256)  # thousands of triphones share a few matrices
def _plain_weights(transitions: tuple[tuple[float, ...], ...]) -> list[tuple[float, float]]:
    for index, row in enumerate(transitions):
        if row[index + 1] == -math.inf or max(row[index + 2 :], default=-math.inf) > -math.inf:
            return []
    return [(row[index], row[index + 1]) for index, row in enumerate(transitions)]
