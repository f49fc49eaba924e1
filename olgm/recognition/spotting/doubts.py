"""Why a match that scores well may still be another sentence, which differs by a word."""

import math
from itertools import pairwise

import numpy as np

from olgm.acoustic.model import AcousticModel, Spellings
from olgm.arrays import Floats
from olgm.grammar import Grammar
from olgm.lexicon.rivals import GLUE
from olgm.recognition.contest import GrammarLanguage
from olgm.recognition.spotting.hearing import BLANK
from olgm.recognition.spotting.keywords import PHONE_REWARD, KeywordSearch, Match
from olgm.search.anchors import Stretch

RUNNERS = 4
CLOSE = 1.5  # nats within which another meaning makes a match ambiguous
LONGEST_PAUSE = 1.5  # seconds between two words
LEAD_IN, LEAD_OUT = 0.4, 0.08  # seconds, in which a negation or a word's ending may lie
TALK_COST = 1.0  # nats for each sound of the lead-in that a rival leaves unexplained


class Doubts:
    """Immutable."""

    def __init__(
        self, grammar: Grammar, model: AcousticModel, spellings: Spellings, search: KeywordSearch
    ) -> None:
        self._language, self._search = GrammarLanguage(grammar, model, spellings), search
        self._rate = 1 / model.frame_seconds

    def about(self, match: Match, scores: Floats) -> bool:
        """Whether to drop a whole sentence that was found in `scores`."""
        pauses = (start - end for (_, end), (start, _) in pairwise(match.spans))
        return (
            max(pauses, default=0) > LONGEST_PAUSE * self._rate
            or self._is_unclear(match, scores)
            or self._is_opposed(match, scores)
        )

    def _is_unclear(self, match: Match, scores: Floats) -> bool:
        """Whether a word was not heard, or another sentence of the grammar fits as well."""
        found = self._search.search(scores[match.start : match.end], RUNNERS)
        best, *others = found.sentences()
        for word, span in zip(best.words, best.spans, strict=True):
            phones, score = found.phone_scores(*span)
            if score + PHONE_REWARD * phones < 0 and word not in GLUE:
                return True
        meaning = self._language.meaning
        close = (other for other in others if other.score > best.score - CLOSE)
        return not all(self._language.same(meaning(best.words), meaning(o.words)) for o in close)

    def _is_opposed(self, match: Match, scores: Floats) -> bool:
        """Whether a word lost to its opposite, to another number, or to itself after a negation."""
        first = max(match.start - round(LEAD_IN * self._rate), 0)
        starts = [first, *(end for _, end in match.spans[:-1])]
        ends = [*(start for start, _ in match.spans[1:]), match.end + round(LEAD_OUT * self._rate)]
        scores = scores.copy()
        lead_in = scores[first : match.start, BLANK]
        np.maximum(lead_in, -TALK_COST, out=lead_in)
        stretches = (
            Stretch(scores[a:b], None, math.inf) for a, b in zip(starts, ends, strict=True)
        )
        return any(self._language.contest(match.words, *each)[1] for each in enumerate(stretches))
