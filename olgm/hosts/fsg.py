"""A PocketSphinx decoder's grammar and words, as olgm's.

To the decoder, a word such as "door_1" is only a name for some phones. olgm would read it aloud,
so it goes by an alias of plain letters.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count, takewhile
from typing import Any

from msgspec.structs import replace

from olgm.core.result import Result
from olgm.grammar import Grammar
from olgm.grammar.transducer import END, START, Transducer

# Silence, noises and second pronunciations, which PocketSphinx adds to a grammar by itself.
_ADDED = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+|.*\([0-9]+\)")
_PLAIN = re.compile(r"[a-z]+('[a-z]+)?", re.IGNORECASE | re.ASCII)
_MARK, _HEX, _LETTERS = "zqzq", "0123456789abcdef", "ghijklmnopqrstuv"
_ALIAS = re.compile(f"{_MARK}((?:[{_LETTERS}]{{2}})+)")


def aliased(text: str) -> str:
    """The decoder's words, each under a name that olgm takes as one word."""
    return " ".join(
        word
        if _PLAIN.fullmatch(word)
        else _MARK + word.encode().hex().translate(str.maketrans(_HEX, _LETTERS))
        for word in text.split()
    )


def with_own_words(result: Result) -> Result:
    """The same result with no alias in it."""
    hypotheses = [
        replace(
            each,
            text=unaliased(each.text),
            words=[replace(w, word=unaliased(w.word)) for w in each.words],
        )
        for each in result.hypotheses
    ]
    return replace(result, text=unaliased(result.text), hypotheses=hypotheses)


def read_fsg(text: str) -> tuple[Grammar, set[str]]:
    """The sentences of a grammar in the FSG format, without their weights, and its own words."""
    machine, words = Transducer("the decoder's grammar"), set()
    states: dict[str, int] = defaultdict(machine.state)
    for line in text.splitlines():
        match line.split():
            case ["START_STATE", state]:
                machine.skip(START, states[state])
            case ["FINAL_STATE", state]:
                machine.skip(states[state], END)
            case ["TRANSITION", source, target, _]:
                machine.skip(states[source], states[target])
            case ["TRANSITION", source, target, _, word] if not _ADDED.fullmatch(word):
                machine.skip(machine.say(states[source], aliased(word)), states[target])
                words.add(word)
    return Grammar(machine), words


def pronunciations(decoder: Any, words: Iterable[str]) -> dict[str, list[str]]:
    """Every pronunciation that the decoder has for these words, with any that it was taught."""

    def ways(word: str) -> list[str]:
        names = chain([word], (f"{word}({number})" for number in count(2)))
        return list(takewhile(bool, map(decoder.lookup_word, names)))

    return {aliased(word): found for word in words if (found := ways(word))}


def unaliased(text: str) -> str:
    digits = str.maketrans(_LETTERS, _HEX)
    return _ALIAS.sub(lambda match: bytes.fromhex(match[1].translate(digits)).decode(), text)
