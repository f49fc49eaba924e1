"""What the hosts share that give a transcript, and no path."""

import math
from collections.abc import Sequence

from olgm.core.evidence import MAX_NBEST
from olgm.errors import OlgmError
from olgm.grammar.network import WordArc, WordNetwork

MAX_CHARACTERS = 20_000  # in one hypothesis


def as_list(text: str | Sequence[str] | None) -> Sequence[str]:
    texts = [text or ""] if text is None or isinstance(text, str) else text
    if not isinstance(texts, Sequence) or not all(isinstance(each, str) for each in texts):
        raise OlgmError("text: pass the recognizer's words as a string, or a list of strings")
    if any(len(each) > MAX_CHARACTERS for each in texts):
        raise OlgmError(f"text: over {MAX_CHARACTERS:,} characters; verify one utterance at a time")
    return texts[:MAX_NBEST]


def network_of(words: Sequence[str]) -> WordNetwork:
    """The one sentence that has these words."""
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    arcs = [(WordArc(numbers[word], place, 0.0),) for place, word in enumerate(words, 1)]
    return WordNetwork(tuple(numbers), (*arcs, ()), (*[-math.inf] * len(words), 0.0))
