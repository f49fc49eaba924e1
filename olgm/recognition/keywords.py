"""Looking inside a wildcard for a keyword that its sentence passed over."""

import math

from olgm.acoustic.model import AcousticModel, Spellings
from olgm.arrays import Floats
from olgm.grammar import Grammar
from olgm.grammar.network import WordNetwork, with_wildcards
from olgm.grammar.text import Words
from olgm.recognition.heats import FINALISTS, search
from olgm.search._layout import Layout
from olgm.search.graph import WILDCARD

LEAD = 6.0  # the natural-log odds by which a keyword must beat garbage


class Keywords:
    """The sentences of a grammar that may have other speech before or after them."""

    def __init__(self, grammar: Grammar, model: AcousticModel, spellings: Spellings) -> None:
        self._grammar, self._model, network = grammar, model, grammar.network
        ends = {0, *(state for state, weight in enumerate(network.final) if weight > -math.inf)}
        network = with_wildcards(network._replace(final=(0.0, *network.final[1:])), ends)
        graph = model.rival_graph(network, spellings, exact=False)
        self._graph = Layout(graph.renumbered(model.units.anchors)), graph.words
        nothing = with_wildcards(WordNetwork((), ((),), (0.0,)), {0})
        graph = model.rival_graph(nothing, spellings, exact=False)
        self._nothing = Layout(graph.renumbered(model.units.anchors)), graph.words

    def found_in(self, scores: Floats) -> list[Words]:
        """Those that clearly beat garbage somewhere in these anchors' scores."""
        beam, grammar = self._model.search.beam, self._grammar
        least = search(*self._nothing, scores, beam, 1).get((), math.inf)
        least += LEAD * self._model.language_weight
        found = search(*self._graph, scores, beam, FINALISTS)
        return [
            sentence
            for words in found
            if found[words] > least
            for sentence in [(WILDCARD, *words), (*words, WILDCARD), (WILDCARD, *words, WILDCARD)]
            if grammar.has(sentence)
        ]
