"""The kernel against a slow, obvious search on random graphs."""

import math
from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace

from olgm import Arc, Decoder, Grammar, Graph, OlgmError, Recognizer, Search, Units
from olgm.features import paper_features, word_features
from olgm.grammar.ctc import Tokens
from olgm.hosts.scores import ScoreDecoder
from olgm.search.graph import EPSILON, NO_WORD, PAUSE
from olgm.verifier.earlier import first_word_features

UNITS, WORDS = 6, ["a", "b", "c"]
EXACT = Search(beam=math.inf, nbest=8, ranks=4)


def random_graph(rng):
    states = int(rng.integers(2, 7))
    arcs = []
    for _ in range(rng.integers(states, 4 * states)):
        source, target = rng.integers(states, size=2).tolist()
        # Epsilon arcs only go forward, so they form no cycle.
        unit = EPSILON if source < target and rng.random() < 0.4 else int(rng.integers(UNITS))
        word = int(rng.choice([NO_WORD, NO_WORD, PAUSE, 0, 1, 2]))
        arcs.append(Arc(source, target, unit, word, rng.normal()))
    finals = {int(state): rng.normal() for state in rng.integers(states, size=2)}
    return arcs, finals


def slow_search(arcs, finals, scores):
    """The best score of every sequence of (word, end frame), and each frame's active scores."""

    def follow(paths, frame, row):
        reached = paths if row is None else {}
        for arc in sorted(arc for arc in arcs if (arc.unit == EPSILON) == (row is None)):
            for words, score in paths.get(arc.source, {}).items():
                score += arc.weight + (0 if row is None else row[arc.unit])
                words += ((WORDS[arc.word], frame),) if arc.word >= 0 else ()
                held = reached.setdefault(arc.target, {})
                held[words] = max(held.get(words, -math.inf), score)
        return reached

    paths, active = follow({0: {(): 0.0}}, 0, None), []
    for frame, row in enumerate(scores.tolist()):
        units = {arc.unit for arc in arcs if arc.source in paths and arc.unit != EPSILON}
        active.append([row[unit] for unit in units])
        paths = follow(follow(paths, frame, row), frame + 1, None)
    timed = {}
    for state, weight in finals.items():
        for words, score in paths.get(state, {}).items():
            timed[words] = max(timed.get(words, -math.inf), score + weight)
    return timed, active


def cases(count, frames):
    """Seeded cases in which some sentence can be completed."""
    rng = np.random.default_rng(0)
    while count:
        arcs, finals = random_graph(rng)
        scores = rng.normal(0, 3, (frames, UNITS)).astype(np.float32)
        if slow_search([arc._replace(word=NO_WORD) for arc in arcs], finals, scores)[0]:
            count -= 1
            yield arcs, finals, scores


def test_nbest_times_and_ranks_equal_brute_force():
    for arcs, finals, scores in cases(200, frames=4):
        timed, active = slow_search(arcs, finals, scores)
        rising = sorted(timed.items(), key=lambda item: item[1])
        sentences = {" ".join(word for word, _ in words): score for words, score in rising}
        evidence = Decoder(Graph.from_arcs(arcs, finals, WORDS), EXACT).decode(scores)
        best = sorted(sentences.values(), reverse=True)[: EXACT.nbest]
        assert [h.score for h in evidence.hypotheses] == pytest.approx(best, abs=1e-3)
        assert len({h.text for h in evidence.hypotheses}) == len(best)
        for found in evidence.hypotheses:
            words = tuple((word.word, round(100 * word.end)) for word in found.words)
            assert [sentences[found.text], timed[words]] == pytest.approx(
                [found.score] * 2, abs=1e-3
            )
        ranked = [(sorted(row, reverse=True) + [min(row)] * 3)[:4] for row in active]
        assert evidence.rank_means == pytest.approx(np.mean(ranked, axis=0), abs=1e-4)


def test_a_long_looping_search_survives_garbage_collection():
    rng = np.random.default_rng(1)
    arcs = [Arc(0, 1 + i, i, NO_WORD, -1.0) for i in range(UNITS)]
    arcs += [Arc(1 + i, 1 + i, i) for i in range(UNITS)]
    arcs += [Arc(1 + i, 0, EPSILON, i % 3, -float(i)) for i in range(UNITS)]
    # One unit wins outright in all but a few frames, so the best sentences are known.
    said = np.repeat(np.arange(600) % 3, 100)
    scores = np.where(np.arange(UNITS) == said[:, None], 0, -30 - rng.random((len(said), UNITS)))
    evidence = Decoder(Graph.from_arcs(arcs, {0: 0}, WORDS), Search(nbest=3)).decode(scores)
    best, second, _ = evidence.hypotheses
    assert best.text.split() == WORDS * 200
    assert [round(100 * word.end) for word in best.words] == list(range(100, 60_001, 100))
    assert best.score == pytest.approx(-600 - 200 * 3, abs=0.01)
    assert second.score == pytest.approx(best.score - 1, abs=0.01)  # one "a" said twice
    assert evidence.path.frames == [100] * 600


def test_chunking_and_partials_change_nothing():
    rng = np.random.default_rng(2)
    for arcs, finals, scores in cases(40, frames=40):
        decoder = Decoder(Graph.from_arcs(arcs, finals, WORDS), Search(beam=6, max_active=3))
        stream = decoder.stream()
        for block in np.split(scores, np.sort(rng.integers(0, 41, 5))):
            stream.feed(block)
            stream.partial()
        assert stream.finish() == decoder.decode(scores)


def test_a_constant_added_to_a_frame_changes_no_feature():
    rng = np.random.default_rng(3)
    index = np.arange(UNITS, dtype=np.int32)
    units = Units(phone=index // 2, opens=index % 2 == 0, silent=index == 0, anchor=index < 5)
    for arcs, finals, scores in cases(40, frames=12):
        decoder = Decoder(Graph.from_arcs(arcs, finals, WORDS), EXACT, units=units)
        plain = decoder.decode(scores)
        shifted = decoder.decode(scores + rng.normal(0, 50, (len(scores), 1)))
        assert paper_features(shifted) == pytest.approx(paper_features(plain), abs=2e-3)
        # In these graphs a rival has many equally good times, and rounding chooses among them.
        shifted = replace(shifted, margins=plain.margins, hypotheses=shifted.hypotheses[:1])
        plain = replace(plain, hypotheses=plain.hypotheses[:1])
        if plain.hypotheses[0].words:
            # A square root magnifies the rounding of a gap near 0.
            for measure, error in (
                (partial(word_features, scale=1), 2e-2),
                (first_word_features, 2e-3),
            ):
                expected = [pytest.approx(row, abs=error) for row in measure(plain)]
                assert measure(shifted) == expected


@pytest.mark.parametrize("nbest", [1, 15])
def test_a_sentence_is_completed_even_if_it_fell_out_of_the_beam(nbest):
    # Units 0 to 2 spell "short". Unit 3 fits far better, but starts a sentence that is too long.
    arcs = [Arc(0, 1, 0), Arc(1, 2, 1), Arc(2, 3, 2, 0), Arc(3, 3, 2), Arc(0, 4, 3)]
    arcs += [Arc(state, state + 1, 3) for state in range(4, 30)]
    scores = np.tile([-50.0, -50, -50, 0], (8, 1))
    decoder = Decoder(Graph.from_arcs(arcs, {3: 0, 30: 0}, ["short"]), Search(beam=10, nbest=nbest))
    evidence = decoder.decode(scores)
    assert [(h.text, h.score) for h in evidence.hypotheses] == [("short", -400)]
    assert evidence.unfinished == 400
    assert decoder.decode(scores[:2]).hypotheses == []


def test_a_path_that_ends_too_soon_does_not_stand_for_one_that_can_end():
    graph = Graph.from_arcs([Arc(0, 0, 0), Arc(0, 1, 1, 0)], {1: 0}, WORDS)
    evidence = Decoder(graph, Search(beam=30, nbest=1)).decode([[0, -1], [-50, 0], [0, -1]])
    assert [(h.text, h.score) for h in evidence.hypotheses] == [("a", -51)]


def test_the_narrowest_search_for_one_sentence_finds_one_if_there_is_any():
    rng, tokens = np.random.default_rng(0), Tokens(list("_|abc"), 0)
    for _ in range(200):
        words = ["".join(rng.choice(list("abc"), rng.integers(1, 7))) for _ in range(6)]
        graph = tokens.graph(Grammar.from_phrases([" ".join(words[:3]), *words[3:]]))
        scores = rng.normal(0, 10, (rng.integers(1, 15), 5))
        narrow = Decoder(graph, Search(beam=0.1, max_active=1, nbest=1)).decode(scores)
        assert bool(narrow.hypotheses) == bool(Decoder(graph, EXACT).decode(scores).hypotheses)


@pytest.mark.parametrize(("search", "texts"), [(Search(), "abc"), (Search(beam=1.5), "ab")])
def test_the_beam_drops_rivals(search, texts):
    arcs = [Arc(0, 1, word, word) for word in range(3)]
    evidence = Decoder(Graph.from_arcs(arcs, {1: 0}, WORDS), search).decode([[0, -1, -2]])
    assert "".join(h.text for h in evidence.hypotheses) == texts


def test_max_active_keeps_the_best_states():
    arcs = [Arc(0, 1 + i, i, i) for i in range(50)]
    graph = Graph.from_arcs(arcs, dict.fromkeys(range(1, 51), 0), list(map(str, range(50))))
    evidence = Decoder(graph, Search(max_active=4)).decode([np.arange(50.0)])
    # The fifth is the best of those pruned, spared in case no other can finish.
    assert [h.text for h in evidence.hypotheses] == ["49", "48", "47", "46", "45"]


@pytest.mark.parametrize("spread", [1e-5, 1, 30, 1e6])
@pytest.mark.parametrize("beam", [20, math.inf])
def test_pruning_keeps_what_sorting_would(spread, beam):
    rng, states = np.random.default_rng(0), 150
    arcs = [Arc(0, 1 + i, i, i) for i in range(states)]
    finals = dict.fromkeys(range(1, 1 + states), 0)
    graph = Graph.from_arcs(arcs, finals, list(map(str, range(states))))
    for limit in (1, 7, 60, 149):
        scores = (rng.normal(0, spread, states) - rng.choice([0, 200])).astype(np.float32)
        kept = min(limit, np.sum(scores >= scores.max() - beam)) + 1  # and one that is spared
        found = Decoder(graph, Search(beam=beam, max_active=limit, nbest=200)).decode([scores])
        assert sorted(scores[int(h.text)] for h in found.hypotheses) == sorted(scores)[-kept:]


def test_any_array_layout_gives_the_same_evidence():
    arcs, finals, scores = next(cases(1, frames=6))
    decoder = Decoder(Graph.from_arcs(arcs, finals, WORDS))
    frozen = scores.copy()
    frozen.flags.writeable = False
    for variant in (np.asfortranarray(scores), scores.astype(">f8"), scores.tolist(), frozen):
        assert decoder.decode(variant) == decoder.decode(scores)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([[0, math.nan]], "frame 0, unit 1 is nan"),
        ([[0, 0], [math.inf, 0]], "frame 1, unit 0 is inf"),
        ([0, 0], r"shape is \(2,\)"),
        ([[0]], "unit 1 is needed"),
        ([["a", "b"]], "real numbers"),
    ],
)
def test_bad_scores_are_refused(scores, message):
    with pytest.raises(OlgmError, match=message):
        Decoder(Graph.from_arcs([Arc(0, 1, 1)], {1: 0}, [])).decode(scores)


@pytest.mark.parametrize(
    ("arcs", "finals", "message"),
    [
        ([Arc(0, 1), Arc(1, 0)], {1: 0}, "cycle of epsilon arcs"),
        ([Arc(0, 1, 0, 3)], {1: 0}, "word 3 does not exist"),
        ([Arc(0, -1, 0)], {0: 0}, "target -1 does not exist"),
        ([Arc(0, 1, 0, 0, math.nan)], {1: 0}, "weight"),
        ([Arc(0, 1, 0)], {}, "no state is final"),
        ([Arc(0, 10**9, 0)], {0: 0}, "limit"),
    ],
)
def test_bad_graphs_are_refused(arcs, finals, message):
    with pytest.raises(OlgmError, match=message):
        Decoder(Graph.from_arcs(arcs, finals, WORDS))


@pytest.mark.parametrize("setting", [{"beam": 0}, {"nbest": 201}, {"ranks": 129}, {"ranks": 1.5}])
def test_bad_search_settings_are_refused(setting):
    with pytest.raises(OlgmError, match=next(iter(setting))):
        Search(**setting)


def test_choices_are_the_words_that_the_grammar_allows_there(examples):
    recognizer = Recognizer(examples / "home.jsgf")
    network, tokens = (
        recognizer.grammar.network,
        Tokens(["", "|", *"abcdefghijklmnopqrstuvwxyz"], 0),
    )
    sentence, state, allowed = "set a timer for five minutes", 0, []
    for word in sentence.split():
        allowed.append(len(network.arcs[state]))
        state = next(to for own, to, _ in network.arcs[state] if network.words[own] == word)
    assert max(allowed) < len(network.words)

    units = [unit for letter in sentence for unit in (max(ord(letter) - ord("a") + 2, 1), 0)]
    scores, graph = 20 * np.eye(28)[units], tokens.graph(recognizer.grammar)
    assert Decoder(graph).decode(scores).choices == allowed
    assert ScoreDecoder(graph).decode(scores).choices == allowed
    clip = examples / "clips/set-a-timer-for-five-minutes.flac"
    assert recognizer.evidence(clip).choices == allowed
