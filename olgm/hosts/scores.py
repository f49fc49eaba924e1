"""Searching another recognizer's graph with its score matrices."""

from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from olgm.arrays import score_matrix
from olgm.core.evidence import MANY_WORDS, Evidence, Settings
from olgm.core.markers import is_unknown
from olgm.errors import OlgmError
from olgm.hosts.odds import with_odds
from olgm.search.choices import Choices
from olgm.search.decoder import Decoder
from olgm.search.graph import Graph
from olgm.search.settings import Search, Units


def unknown_units(count: int, blank: int | None = None) -> Units:
    """Units of which at most the blank is known: each is a phone of its own, and an anchor."""
    every = np.arange(count, dtype=np.int32)
    return Units(phone=every, opens=every >= 0, silent=every == blank, anchor=every >= 0)


def _has_language_model(decoder: Decoder) -> bool:
    """An n-gram model backs off, so that any word may be said over and over, and then any other."""
    graph = decoder.graph
    if len(graph.words) < MANY_WORDS:
        return False
    words, _ = decoder.layout.next_words(np.array([graph.start], np.int32))
    choices = Choices(decoder.layout, graph.start).along(words[:1].tolist() * 4)
    return min(choices, default=0) >= MANY_WORDS


class ScoreDecoder:
    """A `Decoder` for scores that have a column for every unit of another recognizer's model.

    `units` describes the columns. Without it, the first utterance sets how many there are, and
    `blank` may name the one that is a CTC model's blank. The evidence's settings say if the graph
    has a language model, since other verifiers suit that.
    """

    def __init__(
        self,
        graph: Graph,
        search: Search | None = None,
        *,
        units: Units | None = None,
        blank: int | None = None,
        frame_seconds: float = 0.01,
        settings: Settings | None = None,
    ) -> None:
        if not 1e-6 <= frame_seconds <= 10:
            raise OlgmError(f"a frame lasts {frame_seconds} seconds; use a number such as 0.01")
        if blank is not None and (units is not None or blank not in graph.units):
            raise OlgmError(
                f"the blank is column {blank}; give a column that the graph reads, and only for "
                "a CTC model"
            )
        self._blank = blank
        self._with_units = partial(
            Decoder, graph, search, frame_seconds=frame_seconds, settings=settings
        )
        self._decoder = self._with_units(units=units)  # which also refuses a bad graph at once
        self._has_language_model = _has_language_model(self._decoder)

    def decode(self, scores: ArrayLike) -> Evidence:
        """Search one utterance: natural-log scores of shape (frames, units)."""
        matrix = score_matrix(scores)
        if len(matrix):
            evidence = self._decoder_for(matrix.shape[1]).decode(matrix)
        else:  # Kaldi gives an empty matrix no columns
            evidence = self._decoder.stream().finish()
        if self._has_language_model:
            evidence = replace(evidence, settings=evidence.settings | {"language_model": "yes"})
            evidence = evidence if self._blank is None else with_odds(evidence, matrix, self._blank)
        heard = evidence.hypotheses[0].words if evidence.hypotheses else []
        unknown = [place for place, word in enumerate(heard) if is_unknown(word.word)]
        return replace(evidence, opposed=unknown) if unknown else evidence

    def _decoder_for(self, columns: int) -> Decoder:
        if self._decoder.units is None:
            if columns < (needed := max(self._decoder.columns, 1)):
                raise OlgmError(
                    f"scores: {columns} columns, but the graph reads {needed}; pass (frames, "
                    "units) from the graph's own model, and for an HCLG give --transitions"
                )
            self._decoder = self._with_units(units=unknown_units(columns, self._blank))
        if columns != self._decoder.columns:
            raise OlgmError(
                f"scores: {columns} columns, but the model has {self._decoder.columns}; "
                "pass (frames, units) from the model that the graph was made for"
            )
        return self._decoder
