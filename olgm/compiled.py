"""A grammar compiled for one acoustic model: observations in, evidence out."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import compress

import numpy as np
from msgspec.structs import replace

from olgm.acoustic.model import AcousticModel, Spellings
from olgm.arrays import Floats
from olgm.decoder import Decoder, DecoderStream
from olgm.evidence import Evidence, Hypothesis, Path, Search
from olgm.grammar import Grammar

BLOCK_FRAMES = 128  # scored at a time: enough to reuse the Gaussians, few enough to stay in cache


class CompiledGrammar:
    """Immutable. `units` are the model's units that `scorer` computes and `decoder` reads."""

    def __init__(
        self, grammar: Grammar, model: AcousticModel, spellings: Spellings, search: Search
    ) -> None:
        self.grammar, self.model, self.spellings, self.search = grammar, model, spellings, search
        self._decoys = model.decoys(spellings)
        padded = {word: [*spellings[word], *ways] for word, ways in self._decoys.items()}
        graph = model.graph(grammar, {**spellings, **padded})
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
        for found in evidence.hypotheses:
            text, slots = self.grammar.interpret([word.word for word in found.words])
            # "a hundred" and "one hundred" are no rivals where the grammar says "100".
            meanings.setdefault(
                (text, *slots.items()), Hypothesis(text, slots, found.score, found.words)
            )
        hypotheses = list(meanings.values())
        return replace(
            evidence,
            hypotheses=hypotheses,
            choices=self._choices(hypotheses[0]) if hypotheses else [],
            decoyed=self._decoyed(hypotheses[0], evidence.path) if evidence.path else [],
            settings=self.settings,
        )

    def _decoyed(self, hypothesis: Hypothesis, path: Path) -> list[int]:
        """The path does not name the pronunciations that it took, but a decoy has more phones."""
        phones = Counter(compress(path.word, path.opens))
        return [
            i
            for i, word in enumerate(each.word for each in hypothesis.words)
            if word in self._decoys and phones[i] > max(map(len, self.spellings[word]))
        ]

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
