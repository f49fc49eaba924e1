"""The common English words that sound nearest to a given one."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from olgm.lexicon._edits import Pronunciations
from olgm.lexicon.dictionary import Phones, open_dictionary
from olgm.lexicon.english import PHONES, bundled_models, english_dictionary

COMMON_WORDS = 20_000

_CONTRACTION = re.compile("[a-z][^-.]*[a-z]")
# Many speakers say "cot" as "caught", so those two vowels are one.
_CODES = {phone: PHONES.index("AA" if phone == "AO" else phone) for phone in PHONES}


def neighbours(ways: Sequence[Phones], count: int) -> list[str]:
    """The likeliest `count` words that are near one of these pronunciations and match none."""
    words, pronunciations = _common()
    return [words[number] for number in pronunciations.nearest(ways, count)]


def rarity(word: str) -> int:
    """A word's place among the commonest, counted from 1. Any other comes last."""
    return _places().get(word, COMMON_WORDS)


def sound_alike(first: Sequence[Phones], second: Sequence[Phones]) -> bool:
    return not set(map(_encoded, first)).isdisjoint(map(_encoded, second))


def _encoded(phones: Phones) -> bytes:
    return bytes([_CODES[phone] for phone in phones])


@cache
def _places() -> dict[str, int]:
    return {word: place for place, word in enumerate(_common()[0], 1)}


@cache
def _common() -> tuple[list[str], Pronunciations]:
    words, index = _common_words(), open_dictionary(english_dictionary()).index
    return words, Pronunciations(map(index.find, words), _CODES)


def _common_words() -> list[str]:
    """Commonest first, by the unigrams of PocketSphinx's language model."""
    # The file has a header of 36 bytes, three tables of 65,536 floats, and then 12 bytes a word,
    # which start with its log probability. The words' names come last.
    file = np.memmap(bundled_models() / "en-us.lm.bin", np.uint8, "r")
    count = int(file[20:24].view("<u4")[0])
    scores = file[36 + 3 * 4 * 65_536 :][: 12 * count].view("<f4")[::3]
    names = file[-12 * count :].tobytes().decode("latin-1").split("\0")[-count - 1 : -1]
    often = np.flatnonzero(scores >= np.partition(scores, -COMMON_WORDS)[-COMMON_WORDS])
    commonest = often[np.argsort(-scores[often], kind="stable")[:COMMON_WORDS]].tolist()
    # Entries such as "<s>", "b." and "'em" are no words to name as what was said.
    return [name for i in commonest if (name := names[i]).isalpha() or _CONTRACTION.fullmatch(name)]
