"""Home Assistant's templates as a small acceptor of typed tokens, in which a list is one symbol.

Templates join letters, not words, as in "light[s]" and "{level}%". So a state stands for the
unfinished token and the parts still to come, and sentences that agree in both share the state.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hassil.util import check_excluded_context, check_required_context, fold_case

from olgm.grammar.matcher import SATELLITE_KEY
from olgm.grammar.network import WordNetwork, build_network
from olgm.grammar.templates import Document, Entry, Group, Part, Sentence, Slot
from olgm.grammar.transducer import END, JOIN, START, Transducer

MAX_CLOCK_VALUES = 100  # on each side of a colon, for the pair to be read as a time

Entries = Mapping[str, tuple[Entry, ...]]


@dataclass(frozen=True, eq=False)
class Values:
    """Some of one list's texts. Equal ones are one object."""

    list_name: str
    texts: tuple[str, ...]


Token = tuple[str | Values, ...]  # pieces with no space between them


class Outline(NamedTuple):
    network: WordNetwork
    tokens: list[Token]  # for each of the network's words


class _Debt(NamedTuple):
    """What a sentence must still meet: a value for each key of context, and one of the keywords."""

    context: frozenset[str] = frozenset()
    keywords: frozenset[str] = frozenset()

    def after(self, text: str) -> "_Debt":
        met = self.keywords and not self.keywords.isdisjoint(fold_case(text).split())
        return _Debt(self.context) if met else self


@dataclass(frozen=True, eq=False)
class _Rest:
    """A linked list of what is still to come. Equal lists are one object."""

    first: Part
    others: "_Rest | None"


def outline(document: Document, lists: Entries) -> Outline:
    writer = _Writer(Transducer(document.source), lists)
    for sentence in document.sentences:
        debt = _Debt(needed_context(sentence), frozenset(sentence.block.required_keywords or ()))
        writer.link(START, (), writer.then(sentence.body, None), debt)
    network = build_network(writer.finish())
    tokens = list(writer.tokens)
    return Outline(network, [tokens[int(word)] for word in network.words])


def needed_context(sentence: Sentence) -> frozenset[str]:
    """The keys that the values in a sentence must give."""
    return frozenset(sentence.block.requires_context) - {SATELLITE_KEY}


class _Writer:
    def __init__(self, machine: Transducer, lists: Entries) -> None:
        self.tokens: dict[Token, str] = {}  # each is read as its number
        self._machine, self._lists = machine, lists
        self._rests: dict[object, _Rest] = {}
        self._unordered: dict[tuple[Part, ...], Group] = {}
        self._values: dict[tuple[str, tuple[str, ...]], Values] = {}
        self._fillings: dict[tuple[Slot, _Debt], list[tuple[Part | Values, _Debt]]] = {}
        self._states: dict[tuple[Token, _Rest | None, _Debt], int] = {}
        self._unwritten: list[tuple[Token, _Rest | None, _Debt]] = []

    def then(self, first: Part, others: _Rest | None) -> _Rest:
        return self._rests.setdefault((first, others), _Rest(first, others))

    def link(self, source: int, token: Token, rest: _Rest | None, debt: _Debt) -> None:
        """Go on from `source`, with `token` begun and `rest` to come."""
        if (key := (token, rest, debt)) not in self._states:
            self._states[key] = self._machine.state()
            self._unwritten.append(key)
        self._machine.skip(source, self._states[key])

    def finish(self) -> Transducer:
        while self._unwritten:
            key = self._unwritten.pop()
            self._write(self._states[key], *key)
        return self._machine

    def _write(self, state: int, token: Token, rest: _Rest | None, debt: _Debt) -> None:
        if rest is None:
            state, debt = self._say(state, token, debt)
            if not any(debt):
                self._machine.skip(state, END)
            return
        others = rest.others
        match rest.first:
            case str(text):
                *ended, last = re.split(r"\s+", text)
                for word in ended:
                    (state, debt), token = self._say(state, _longer(token, word), debt), ()
                self.link(state, _longer(token, last), others, debt)
            case Slot() as slot:
                for said, owed in self._filled(slot, debt):
                    if isinstance(said, Values):
                        self.link(state, (*token, said), others, owed)
                    else:
                        self.link(state, token, self.then(said, others), owed)
            case Group("series", parts):
                for part in reversed(parts):
                    others = self.then(part, others)
                self.link(state, token, others, debt)
            case Group("choice", parts):
                for part in parts:
                    self.link(state, token, self.then(part, others), debt)
            case Group(kind, parts, size):
                for place, part in enumerate(parts):
                    left = parts[:place] + parts[place + 1 :]
                    group = self._unordered.setdefault(left, Group(kind, left, size))
                    later = self.then(group, others) if left else others
                    self.link(state, token, self.then(part, later), debt)

    def _say(self, state: int, token: Token, debt: _Debt) -> tuple[int, _Debt]:
        for each in _spoken_apart(token):
            word = self.tokens.setdefault(each, str(len(self.tokens)))
            source, state = state, self._machine.state()
            self._machine.arcs.setdefault(source, {}).setdefault(word, []).append(state)
        return state, debt.after(token[0]) if token and isinstance(token[0], str) else debt

    def _filled(self, slot: Slot, debt: _Debt) -> list[tuple[Part | Values, _Debt]]:
        """What may stand in a slot, each with what is owed after it."""
        if (slot, debt) not in self._fillings:
            fillings = self._fillings[slot, debt] = []
            # Values of one context stay together, so that no two symbols share a text.
            kinds: dict[tuple[str, _Debt], list[str]] = {}
            for said, context in self._lists.get(slot.list_name, slot.entries) or ():
                if not _is_allowed(dict(context), slot):
                    continue
                owed = debt._replace(context=debt.context.difference(context))
                if not isinstance(said, str):
                    fillings.append((said, owed))
                elif said.strip():
                    kinds.setdefault((repr(context), owed.after(said)), []).append(said)
            for (_, owed), texts in kinds.items():
                key = slot.list_name, tuple(texts)
                fillings.append((self._values.setdefault(key, Values(*key)), owed))
        return self._fillings[slot, debt]


def _is_allowed(context: dict[str, object], slot: Slot) -> bool:
    required = check_required_context(dict(slot.requires), context, allow_missing_keys=True)
    return required and check_excluded_context(dict(slot.excludes), context)


def _longer(token: Token, text: str) -> Token:
    if token and isinstance(token[-1], str):
        return (*token[:-1], token[-1] + text)
    return (*token, text) if text else token


def _spoken_apart(token: Token) -> Iterator[Token]:
    """Cut "{level}%" in two, but not "{name}'s", "{day}th" or "{hour}:{minute}"."""
    begun: Token = ()
    for piece in token:
        lists = [each for each in begun if isinstance(each, Values)]
        if isinstance(piece, str):
            joins = piece[0].isalpha() or piece[0] == "'" or (piece == ":" and len(lists) == 1)
        elif lists:
            joins = (
                begun[-1] == ":" and max(len(v.texts) for v in [*lists, piece]) <= MAX_CLOCK_VALUES
            )
        else:
            joins = JOIN not in begun
        if begun and not joins:
            yield begun
            begun = (JOIN,)
        begun = (*begun, piece)
    if begun:
        yield begun
