"""A grammar compiled for one acoustic model: observations in, evidence out."""

from collections.abc import Callable
from functools import cache

import numpy as np
from msgspec.structs import replace

from olgm.acoustic.model import AcousticModel, Spellings
from olgm.arrays import Floats
from olgm.decoder import Decoder, DecoderStream
from olgm.evidence import Evidence, Hypothesis, Search
from olgm.grammar import Grammar
from olgm.grammar.opposites import Decoys

BLOCK_FRAMES = 128  # scored at a time: enough to reuse the Gaussians, few enough to stay in cache


class CompiledGrammar:
    """Immutable. `units` are the model's units that `scorer` computes and `decoder` reads."""

    def __init__(
        self, grammar: Grammar, model: AcousticModel, spellings: Spellings, search: Search
    ) -> None:
        self.grammar, self.model, self.spellings, self.search = grammar, model, spellings, search
        self._decoys = decoys = Decoys(grammar.network, spellings, model.phones)
        graph = model.graph(grammar.with_network(decoys.network), decoys.pronunciations)
        needed = model.units.anchor.copy()
        needed[graph.units] = True
        self.units = np.flatnonzero(needed).astype(np.int32)
        self.scorer = model.scorer(self.units)
        self.decoder = Decoder(
            graph.renumbered(self.units),
            search,
            units=model.units.take(self.units),
            frame_seconds=model.frame_seconds,
        )
        self.settings = {"model": model.name, **self.decoder.settings}
        self._following: Callable[[int], dict[str, list[int]]] = cache(self._words_after)

    def __reduce__(self) -> tuple[type["CompiledGrammar"], tuple[object, ...]]:
        return type(self), (self.grammar, self.model, self.spellings, self.search)

    def evidence(self, observations: Floats) -> Evidence:
        """Search one whole utterance."""
        stream = self.decoder.stream()
        self.feed(stream, observations)
        return self.interpret(stream.finish())

    def feed(self, stream: DecoderStream, observations: Floats) -> None:
        for start in range(0, len(observations), BLOCK_FRAMES):
            stream.feed(self.scorer(observations[start : start + BLOCK_FRAMES]))

    def interpret(self, evidence: Evidence) -> Evidence:
        """Add what the grammar knows to the decoder's evidence."""
        meanings: dict[object, Hypothesis] = {}
        decoyed: list[int] = []
        for found in evidence.hypotheses:
            words = found.words
            if replaced := self._decoys.replaced([word.word for word in words]):
                if meanings:  # a decoy that lost is of no interest
                    continue
                decoyed = list(replaced)
                words = [replace(w, word=replaced.get(i, w.word)) for i, w in enumerate(words)]
            text, slots = self.grammar.interpret([word.word for word in words])
            # "a hundred" and "one hundred" are no rivals where the grammar says "100".
            meanings.setdefault((text, *slots.items()), Hypothesis(text, slots, found.score, words))
        hypotheses = list(meanings.values())
        choices = self._choices(hypotheses[0]) if hypotheses else []
        return replace(
            evidence,
            hypotheses=hypotheses,
            choices=choices,
            decoyed=decoyed,
            settings=self.settings,
        )

    def _choices(self, hypothesis: Hypothesis) -> list[int]:
        choices, states = [], {0}
        for word in hypothesis.words:
            options = [self._following(state) for state in states]
            choices.append(max(map(len, options)))
            states = {target for option in options for target in option.get(word.word, ())}
        return choices

    def _words_after(self, state: int) -> dict[str, list[int]]:
        network, targets = self.grammar.network, dict[str, list[int]]()
        for word, target, _ in network.arcs[state]:
            targets.setdefault(network.words[word], []).append(target)
        return targets
