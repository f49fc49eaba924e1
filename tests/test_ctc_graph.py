"""CTC graphs against the definition of CTC, by brute force."""

import itertools
import re

import numpy as np
import pytest

from olgm import Decoder, Grammar, OlgmError, Search
from olgm.grammar.ctc import Tokens

GRAMMAR = "#JSGF V1.0; grammar g; public <s> = (a | aa | ab | b | bab) [a | ba] b*;"


def collapsed(alignment, names):
    return "".join(names[unit] for unit, _ in itertools.groupby(alignment) if unit)


@pytest.mark.parametrize(
    ("names", "form"),
    [
        (["<pad>", "|", "A", "B"], r"\|?([AB]+(?:\|[AB]+)*)\|?"),
        (["<pad>", "▁a", "▁", "a", "b", "▁ab"], "▁([ab]+(?:▁[ab]+)*)"),
    ],
)
def test_every_sentence_scores_as_its_best_alignment(names, form):
    grammar, frames = Grammar.from_jsgf(GRAMMAR), 7 if len(names) == 4 else 5
    alignments = {}
    for alignment in itertools.product(range(len(names)), repeat=frames):
        if match := re.fullmatch(form, collapsed(alignment, names)):
            alignments.setdefault(re.sub("[|▁]", " ", match[1]).lower(), []).append(alignment)
    alignments = {text: each for text, each in alignments.items() if grammar.parse(text)}
    assert len(alignments) > 20
    decoder = Decoder(Tokens(names, 0).graph(grammar), Search(beam=1e4, nbest=200))
    for seed in range(5):
        scores = np.random.default_rng(seed).normal(size=(frames, len(names)))
        expected = {
            text: scores[np.arange(frames), each].sum(axis=1).max()
            for text, each in alignments.items()
        }
        found = {h.text: h.score for h in decoder.decode(scores).hypotheses}
        assert found == pytest.approx(expected, abs=1e-4)


def test_words_leave_out_the_blanks_around_them():
    tokens = Tokens(["on", "off", "##s", "light", "<blank>"], blank=4)
    graph = tokens.graph(Grammar.from_phrases(["lights on", "lights off"]))
    scores = np.log(np.eye(5)[[4, 3, 4, 2, 4, 4, 1, 1, 4]] + 1e-3)
    best = Decoder(graph, units=tokens.units, frame_seconds=1).decode(scores).hypotheses[0]
    assert [(w.word, w.start, w.end) for w in best.words] == [("lights", 1, 4), ("off", 6, 8)]


def test_all_the_words_that_cannot_be_spelled_are_named():
    tokens = Tokens(["_", " ", *"acefs"], 0)
    assert tokens.spell(["café's"]) == {"café's": [tuple("cafes")]}
    with pytest.raises(OlgmError, match="tea, да"):
        tokens.spell(["face", "tea", "да"])
    with pytest.raises(OlgmError, match="blank"):
        Tokens(["a", "b"], 2)
