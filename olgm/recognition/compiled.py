"""A grammar compiled for one acoustic model: observations in, evidence out."""

from collections.abc import Collection

import numpy as np

from olgm.acoustic.model import AcousticModel, Spellings
from olgm.arrays import Floats
from olgm.core.evidence import Evidence
from olgm.grammar import Grammar
from olgm.grammar.text import Words
from olgm.lexicon.pronunciations import UserDictionary
from olgm.recognition.contest import GrammarLanguage
from olgm.recognition.padding import PADDING, Padding
from olgm.search.decoder import Decoder, DecoderStream
from olgm.search.settings import Search

BLOCK_FRAMES = 128  # scored at a time: enough to reuse the Gaussians, few enough to stay in cache


class CompiledGrammar:
    """Immutable. `units` are the model's units that `scorer` computes and `decoder` reads.

    An English grammar skips stumbles and the phrases of `padding`, unless there are none.
    `dictionary` may have their pronunciations.
    """

    def __init__(
        self,
        grammar: Grammar,
        model: AcousticModel,
        spellings: Spellings,
        search: Search,
        padding: Words = PADDING,
        dictionary: UserDictionary | None = None,
    ) -> None:
        self.grammar, self.model, self.spellings, self.search = grammar, model, spellings, search
        self.padding, self._dictionary = padding, dictionary
        # A skipped word is judged against silence, so the model must have one.
        if padding and grammar.language.is_english and model.units.silent_anchors:
            skipper = Padding(grammar, model, spellings, padding, dictionary)
            graph = model.rival_graph(skipper.network, skipper.spellings, exact=True)
        else:
            skipper, graph = None, model.graph(grammar, spellings)
        needed = model.units.anchor.copy()
        needed[graph.units] = True
        self.units = np.flatnonzero(needed).astype(np.int32)
        self.scorer = model.scorer(self.units)
        self.decoder = Decoder(
            graph.renumbered(self.units),
            search,
            units=model.units.take(self.units),
            frame_seconds=model.frame_seconds,
            language=GrammarLanguage(grammar, model, spellings),
            skipper=skipper,
            settings={"model": model.name},
        )
        self.settings = self.decoder.settings

    def __reduce__(self) -> tuple[type["CompiledGrammar"], tuple[object, ...]]:
        given = self.grammar, self.model, self.spellings, self.search
        return type(self), (*given, self.padding, self._dictionary)

    def evidence(self, observations: Floats, expected: Collection[str] = ()) -> Evidence:
        """Search one whole utterance. An `expected` text wins a tie."""
        stream = self.decoder.stream()
        self.feed(stream, observations)
        return stream.finish(expected)

    def feed(self, stream: DecoderStream, observations: Floats) -> None:
        for start in range(0, len(observations), BLOCK_FRAMES):
            block = observations[start : start + BLOCK_FRAMES]
            stream.feed(self.scorer(block), block)
