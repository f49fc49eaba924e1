"""Compiling a grammar into a graph over a CTC model's tokens.

Each network state gets a tree of its words' letters, and a token is a step of one or more letters
down that tree. So every way to cut a word into tokens is allowed, and no tokenizer is needed.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from olgm.errors import OlgmError
from olgm.grammar import Grammar
from olgm.grammar._ctc import compile_graph
from olgm.grammar.language import ENGLISH, UNNAMED, Language
from olgm.grammar.network import WordNetwork
from olgm.grammar.text import Reader, unaccented
from olgm.search.graph import Graph
from olgm.search.settings import Search, Units

WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece's mark
SEPARATORS = ("|", " ", "<space>")
MAX_LETTERS = 100  # in one word
SEARCH = Search(beam=30.0)  # posteriors are far sharper than likelihoods

Piece = tuple[str, ...]
Letters = Mapping[str, Sequence[Piece]]
Tree = dict[str, tuple[list[int], "Tree"]]  # by letter: the tokens that end there, and longer ones


class Alphabet(ABC):
    """What a CTC model's columns stand for. `pieces` has the letters or phones that each writes."""

    language: Language | None = None  # where the model's is known

    def __init__(
        self, names: Sequence[str], blank: int, separator: int | None, pieces: Mapping[int, Piece]
    ) -> None:
        self.names, self.blank, self.separator = tuple(names), blank, separator
        self.columns: dict[Piece, list[int]] = {}
        for unit, piece in pieces.items():
            if piece:
                self.columns.setdefault(piece, []).append(unit)
        self.tree = _tree(self.columns)

    @property
    def units(self) -> Units:
        """Every token is an anchor, so the best path is held against the best of all paths."""
        every = np.arange(len(self.names), dtype=np.int32)
        silent = (every == self.blank) | (every == self.separator)
        return Units(phone=every, opens=every >= 0, silent=silent, anchor=every >= 0)

    @cached_property
    def is_english(self) -> bool:
        """As far as can be told with no grammar to declare a language."""
        return (self.language or self._likely_language(None)).is_english

    def read(self, grammar: Grammar, dictionary: Any = None) -> Grammar:
        """The grammar in this model's words."""
        own = self.language or self._likely_language(grammar.declared_language)
        return grammar.read_by(Reader(language=grammar.language_with(own)))

    def _likely_language(self, declared: Language | None) -> Language:
        """A model of only a to z is English, unless the declared language needs no other letter."""
        letters = (letter for piece in self.columns for letter in piece if letter.isalpha())
        if not all(map(str.isascii, letters)):
            return UNNAMED
        return declared if declared and (declared.is_english or declared.fits_a_to_z()) else ENGLISH

    @abstractmethod
    def spell(self, words: Sequence[str], dictionary: Any = None) -> Letters:
        """The ways to write each word."""

    def graph(self, grammar: Grammar, spellings: Letters | None = None) -> Graph:
        """The graph whose paths are all the CTC alignments of the grammar's sentences."""
        return self.network_graph(grammar.network, spellings or self.spell(grammar.words))

    def network_graph(self, network: WordNetwork, spellings: Letters) -> Graph:
        return compile_graph(self, network, spellings)


class Tokens(Alphabet):
    """A CTC model's vocabulary: one name for each score column, and the blank's column.

    Words are set apart by a separator token, by SentencePiece's mark, or by WordPiece's "##".
    """

    def __init__(self, names: Sequence[str], blank: int) -> None:
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise OlgmError("tokens: not a list of strings; pass one name for each score column")
        if not isinstance(blank, int | np.integer) or not 0 <= blank < len(names):
            raise OlgmError(f"tokens: blank is {blank!r}; give its column, 0 to {len(names) - 1}")
        pieces = {unit: name.lower() for unit, name in enumerate(names) if unit != blank}
        if any(name.startswith("##") for name in pieces.values()):
            pieces = {u: p[2:] if p[:2] == "##" else WORD_START + p for u, p in pieces.items()}
        self._mark = WORD_START if any(p.startswith(WORD_START) for p in pieces.values()) else ""
        separator = next(
            (unit for unit, piece in pieces.items() if piece in SEPARATORS and not self._mark), None
        )
        letters = {unit: tuple(piece) for unit, piece in pieces.items() if unit != separator}
        super().__init__(names, int(blank), separator, letters)

    def spell(self, words: Sequence[str], dictionary: object = None) -> Letters:
        """Each word's letters. Accents and apostrophes that no token has are dropped."""
        if dictionary is not None:
            raise OlgmError("dictionary: this model spells words itself; give none")
        spellings = {}
        for word in words:
            plain = unaccented(word)
            ways = (self._mark + way for way in (word, plain, plain.replace("'", "")))
            if way := next(filter(self._can_write, ways), None):
                spellings[word] = [tuple(way)]
        if missing := [word for word in words if word not in spellings]:
            raise OlgmError(
                f"grammar: the model's tokens cannot spell {', '.join(missing)}; write each as it "
                f"is said, in at most {MAX_LETTERS} letters of the model's alphabet"
            )
        return spellings

    def _can_write(self, text: str) -> bool:
        if len(text) > MAX_LETTERS:
            return False
        cuts = [0]
        for end in range(1, len(text) + 1):
            if any(tuple(text[start:end]) in self.columns for start in reversed(cuts)):
                cuts.append(end)
        return cuts[-1] == len(text)


def _tree(columns: Mapping[Piece, list[int]]) -> Tree:
    root: Tree = {}
    for piece, units in columns.items():
        tree = root
        for letter in piece[:-1]:
            tree = tree.setdefault(letter, ([], {}))[1]
        tree.setdefault(piece[-1], ([], {}))[0].extend(units)
    return root
