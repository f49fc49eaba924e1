"""Running a transducer over spoken words, to find their text and slots."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from olgm.grammar.text import Choice, Words
from olgm.grammar.transducer import END, START, Output, Transducer

_Frontier = tuple[tuple[int, float], ...]  # where paths are after a word, and their weights
_Origins = tuple[tuple[int, tuple[Output, ...]], ...]  # each path's parent, and what it wrote since

_BEGINNING: _Frontier = ((START, 0.0),)
_FINISH = " "  # stands for the end of the sentence, since no word holds a space


class Interpreter:
    """Remembers recent steps, because hypotheses keep passing the same places."""

    def __init__(self, transducer: Transducer) -> None:
        self._step = lru_cache(maxsize=8192)(partial(_step, transducer))

    def interpret(self, words: Sequence[str]) -> tuple[str, dict[str, str]] | None:
        """The text and slots of the best path that reads `words`, if there is one."""
        frontier, history = _BEGINNING, []
        for word in (*words, _FINISH):
            frontier, origins = self._step(frontier, word)
            history.append(origins)
        if not (frontier and words):
            return None
        index, backwards = 0, list[Output]()
        for origins in reversed(history):
            index, written = origins[index]
            backwards += written
        return _meaning(reversed(backwards))

    def match(self, choices: Sequence[Choice]) -> Words | None:
        """The plainest reading of `choices` that is a sentence, if there is one."""
        heard: dict[int, Words] = {START: ()}
        for choice in choices:
            before, heard = heard, {}
            for state, said in before.items():
                for words in choice:
                    for target in self._follow(state, words):
                        heard.setdefault(target, said + words)
        return next((w for state, w in heard.items() if w and self._follow(state, [_FINISH])), None)

    def _follow(self, state: int, words: Iterable[str]) -> list[int]:
        frontier: _Frontier = ((state, 0.0),)
        for word in words:
            frontier = self._step(frontier, word)[0]
        return [target for target, _ in frontier]


def _step(transducer: Transducer, frontier: _Frontier, word: str) -> tuple[_Frontier, _Origins]:
    following, origins = [], []
    for state, weight, trail in transducer.closure(frontier):
        finished = state == END and word == _FINISH
        if targets := [END] if finished else transducer.arcs.get(state, {}).get(word):
            backwards = []
            while not isinstance(trail, int):
                trail, output = trail
                backwards.append(output)
            following += [(target, weight) for target in targets]
            origins += [(trail, tuple(backwards))] * len(targets)
    return tuple(following), tuple(origins)


def _meaning(outputs: Iterable[Output]) -> tuple[str, dict[str, str]]:
    tokens: list[str] = []
    slots = {}
    opened = []
    for output in outputs:
        if isinstance(output, str):
            tokens.append(output)
        elif output.opens:
            opened.append((output.tag, len(tokens)))
        else:
            # A recursive rule jumps back with its tags still open; they close with the rule.
            tag = None
            while tag is not output.tag:
                tag, start = opened.pop()
                if tag.name and tag.value is not None:
                    slots[tag.name] = tag.value
                elif tag.name and start < len(tokens):
                    slots[tag.name] = " ".join(tokens[start:])
    return " ".join(tokens), slots
