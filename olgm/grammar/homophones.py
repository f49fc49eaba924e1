"""Finding the entries of a grammar that sound the same.

An entry is a stretch of the transducer between two places where paths meet: a phrase, an item of a
list, or one of a rule's alternatives. Those that join the same places can stand for each other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from olgm.core.evidence import Meaning
from olgm.grammar.interpreter import meaning_of
from olgm.grammar.network import next_fork
from olgm.grammar.text import Choice
from olgm.grammar.transducer import END, JOIN, START, Transducer

MAX_WAYS = 12  # to say one entry
MAX_LENGTH = 1_000  # characters in the names of its phones
MAX_PAIRS = 2_000  # whose meanings are worked out

Sounds = tuple[str, ...]  # each is the names of phones or letters, and a space after each
_SILENT: Sounds = ("",)


class Entry(NamedTuple):
    """`meaning` is that of a sentence which holds the entry."""

    text: str
    meaning: Meaning


def homophones(
    machine: Transducer, spellings: Mapping[str, Sequence[tuple[str, ...]]]
) -> Iterator[tuple[Entry, Entry]]:
    """Pairs of entries that can be said with the same phones, in the same sentence."""

    @cache
    def of_word(word: str) -> Sounds:
        return tuple(" ".join(way) + " " for way in spellings.get(word, ()))

    @cache
    def of_choice(choice: Choice) -> Sounds:
        return tuple(sound for words in choice for sound in _chain(*map(of_word, words)))

    @cache
    def of_token(token: str, is_name: bool, before: str) -> Sounds:
        ways = machine.reader.ways(token, is_name, before)
        return tuple(sound for pieces in ways for sound in _chain(*map(of_choice, pieces)))

    paths, seen = _Paths(machine), set[tuple[int, int, int, int]]()
    for root in (START, *paths.meetings):
        first: dict[tuple[int, str], tuple[int, int]] = {}
        pending = [(root, _SILENT)]
        while pending:
            state, sounds = pending.pop()
            for target in paths.following.get(state, ()):
                if said := paths.said.get(target):
                    pending.append((target, _chain(sounds, of_token(*said))))
                elif (fork := paths.meetings.get(target)) is None:
                    pending.append((target, sounds))
                else:
                    edge = state, target
                    for sound in filter(None, sounds):
                        other = first.setdefault((fork, sound), edge)
                        if other != edge and (pair := other + edge) not in seen:
                            seen.add(pair)
                            if len(seen) > MAX_PAIRS:
                                return
                            yield from paths.entries(*sorted([other, edge]))


def _chain(*parts: Sounds) -> Sounds:
    sounds = parts[0] if parts else _SILENT
    for part in parts[1:]:
        sounds = tuple([a + b for a in sounds if len(a) < MAX_LENGTH for b in part][:MAX_WAYS])
    return sounds


class _Paths:
    """The transducer with one step for each typed token, whatever its readings."""

    def __init__(self, machine: Transducer) -> None:
        self._outputs, self._matcher = machine.outputs, machine.matcher
        self._compared: set[tuple[str, str]] = set()
        self.said: dict[int, tuple[str, bool, str]] = {}
        self.following: dict[int, list[int]] = defaultdict(list)
        for (source, token, is_name), end in machine.said.items():
            self.said[end] = token, is_name, machine.token_before(source, token)
            self.following[source].append(end)
        arrivals = Counter[int]()
        for source, skips in machine.skips.items():
            targets = [target for target, _ in skips if target not in self.said]
            self.following[source] += targets
            arrivals.update(targets)
        # Where paths meet, and the next place at which they can part.
        self.meetings = {s: next_fork(machine, s)[0] for s, count in arrivals.items() if count > 1}

    def entries(self, *edges: tuple[int, int]) -> Iterator[tuple[Entry, Entry]]:
        """The entries that end in two edges, unless no sentence passes them."""
        if all(state in self._towards_start and to in self._towards_end for state, to in edges):
            one, other = (self._entry(*edge) for edge in edges)
            if not self._matcher:
                yield one, other
            # Only the text counts, and hassil is slow, so each pair of texts is asked about once.
            elif one.text != other.text and (one.text, other.text) not in self._compared:
                self._compared.add((one.text, other.text))
                one, other = (Entry(e.text, self._matcher(e.meaning.text)) for e in (one, other))
                yield one, other

    def _entry(self, state: int, target: int) -> Entry:
        before, after = _walk(self._towards_start, state)[::-1], _walk(self._towards_end, target)
        start = max((at for at, each in enumerate(before) if each in self.meetings), default=0)
        text = " ".join(self.said[each][0] for each in before[start:] if each in self.said)
        outputs = (self._outputs[each] for each in before + after if each in self._outputs)
        return Entry(text.replace(" " + JOIN, "").strip(JOIN), meaning_of(outputs))

    @cached_property
    def _towards_start(self) -> dict[int, int]:
        return _tree(self.following, START)

    @cached_property
    def _towards_end(self) -> dict[int, int]:
        preceding = defaultdict(list)
        for source, targets in self.following.items():
            for target in targets:
                preceding[target].append(source)
        return _tree(preceding, END)


def _tree(edges: Mapping[int, list[int]], root: int) -> dict[int, int]:
    """Each state's next one on a shortest way to `root`."""
    parents, queue = {root: root}, [root]
    for state in queue:
        for target in edges.get(state, ()):
            if target not in parents:
                parents[target] = state
                queue.append(target)
    return parents


def _walk(parents: dict[int, int], state: int) -> list[int]:
    states = [state]
    while parents[states[-1]] != states[-1]:
        states.append(parents[states[-1]])
    return states
