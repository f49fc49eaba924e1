"""The compiled graph against every path of every sentence, written out one by one."""

import itertools
import math
import random
from collections import defaultdict
from functools import cache

import pytest

from olgm.acoustic.sphinx.triphones import compile_graph
from olgm.errors import OlgmError
from olgm.grammar import Grammar
from olgm.search.graph import EPSILON, NO_WORD, PAUSE
from olgm.search.states import Hmm

NEVER = -math.inf
WORD, SILENCE, SCALE = -0.7, -1.9, 2.0
TOPOLOGIES = {
    "straight": ((NEVER, -0.3, NEVER), (NEVER, NEVER, -0.4)),
    "looping": ((-0.1, -0.3, NEVER), (NEVER, -0.2, -0.4)),
    "skipping": ((NEVER, -0.3, -0.5, NEVER), (NEVER, -0.1, -0.2, -0.6), (NEVER, NEVER, NEVER, -1)),
}
GRAMMARS = [
    "public <s> = a | b | c | d;",
    "public <s> = (a | b | c)+;",
    "public <s> = /3/ a [b] c | /1/ [d] (b | /* the same twice */ b) | /2/ a b;",
    "public <s> = a (/1/ b | /4/ c | /2/ <NULL>) | d <s>;",
    "public <s> = [a] (b c)* [d];",
]


def tied_model(rng, transitions):
    """Few units a state, so that triphones are tied wholly or in part."""

    @cache
    def hmm(base, left, right, position):
        if base == "SIL":
            return Hmm((100, 101, 102)[: len(transitions)], transitions)
        first = 10 * "XYZ".index(base)
        units = (first + 2 * state + rng.randrange(2) for state in range(len(transitions)))
        return Hmm(tuple(units), transitions)

    return hmm


def build(grammar, lexicon, hmm):
    return compile_graph(
        grammar.network, lexicon, hmm,
        silence="SIL", word_penalty=WORD, silence_penalty=SILENCE, language_weight=SCALE,
    )  # fmt: skip


def keep_best(table, key, weight):
    table[key] = max(table.get(key, NEVER), weight)


def graph_paths(graph, frames):
    """The best weight of each sequence of units and marks."""
    arcs = defaultdict(list)
    columns = (graph.source, graph.target, graph.unit, graph.word, graph.weight)
    for source, *arc in zip(*(column.tolist() for column in columns), strict=True):
        arcs[source].append(arc)
    found, pending = {}, [(graph.start, (), 0, 0.0)]
    while pending:
        state, trace, length, weight = pending.pop()
        if graph.final[state] > NEVER:
            keep_best(found, trace, weight + float(graph.final[state]))
        for target, unit, word, step in arcs[state]:
            mark = () if word == NO_WORD else ("pause" if word == PAUSE else graph.words[word],)
            heard = () if unit == EPSILON else (unit,)
            if length + len(heard) <= frames:
                pending.append((target, trace + mark + heard, length + len(heard), weight + step))
    return found


def sentences(network, most):
    pending = [(0, (), 0.0)]
    while pending:
        state, words, weight = pending.pop()
        if network.final[state] > NEVER:
            yield words, weight + network.final[state]
        if len(words) < most:
            for word, target, step in network.arcs[state]:
                pending.append((target, (*words, network.words[word]), weight + step))


def walks(items, frames, state=0):
    """Every way through HMMs and marks in at most `frames`."""
    if not items:
        yield (), 0.0
    elif isinstance(items[0], str):
        yield from (((items[0], *rest), x) for rest, x in walks(items[1:], frames))
    elif frames:
        units, transitions = items[0].units, items[0].transitions
        for target, step in enumerate(transitions[state]):
            if step > NEVER:
                leaves = target == len(units)
                onward = walks(items[1:] if leaves else items, frames - 1, 0 if leaves else target)
                yield from (((units[state], *rest), step + x) for rest, x in onward)


def expected_paths(grammar, lexicon, hmm, frames):
    found, most = {}, frames // 2  # every phone takes at least two frames
    for words, weight in sentences(grammar.network, most):
        for sounds in itertools.product(*(lexicon[word] for word in words)):
            spare = most - sum(map(len, sounds))
            for pauses in itertools.product(range(spare + 1), repeat=len(words) + 1):
                if sum(pauses) > spare:
                    continue
                steps = [("SIL", "s", "pause" if i == 1 else "") for i in range(pauses[0], 0, -1)]
                for word, phones, pause in zip(words, sounds, pauses[1:], strict=True):
                    places = "s" if len(phones) == 1 else "b" + "i" * (len(phones) - 2) + "e"
                    steps += zip(phones, places, [""] * (len(phones) - 1) + [word], strict=True)
                    steps += [("SIL", "s", "pause" if i == 1 else "") for i in range(pause, 0, -1)]
                context = ["SIL", *(phone for phone, _, _ in steps), "SIL"]
                items = []
                for i, (phone, place, mark) in enumerate(steps):
                    items += [hmm(phone, context[i], context[i + 2], place), *[mark][: bool(mark)]]
                fixed = SCALE * weight + WORD * len(words) + SILENCE * sum(map(bool, pauses[1:-1]))
                for trace, step in walks(items, frames):
                    keep_best(found, trace, fixed + step)
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("text", GRAMMARS)
def test_the_graph_has_exactly_the_paths_of_its_sentences(text, topology, seed):
    rng = random.Random(f"{text}{topology}{seed}")
    lexicon = {
        word: [tuple(rng.choices("XYZ", k=rng.randint(1, longest))) for longest in (2, 4)]
        for word in "abcd"
    }
    grammar, hmm = Grammar.from_jsgf(text), tied_model(rng, TOPOLOGIES[topology])
    frames = 12 if topology == "straight" else 8
    expected = expected_paths(grammar, lexicon, hmm, frames)
    assert expected
    assert graph_paths(build(grammar, lexicon, hmm), frames) == pytest.approx(expected, abs=1e-4)


def untied(base, left, right, position):
    units = [(base, left), (base, right)]
    return Hmm(tuple(int("".join(map(str, map(len, u)))) for u in units), TOPOLOGIES["looping"])


def test_words_share_the_states_of_a_common_beginning():
    lexicon = {"a": [("X", "YY", "ZZZZ")], "b": [("X", "YY", "WWWWW")]}
    one, both = (build(Grammar.from_phrases(p), lexicon, untied) for p in (["a"], ["a", "b"]))
    # The second word adds the later state of its middle phone, and its last phone.
    assert len(both.final) - len(one.final) == 3


def test_a_loop_does_not_copy_its_words():
    lexicon = {"a": [("X", "YY") * 10]}
    once, loop = (
        build(Grammar.from_jsgf(f"public <s> = a{repeat};"), lexicon, untied)
        for repeat in ("", "+")
    )
    assert len(loop.final) - len(once.final) < 8


def test_a_pronunciation_cannot_start_with_silence():
    with pytest.raises(OlgmError, match="'a' starts with SIL"):
        build(Grammar.from_phrases(["a"]), {"a": [("SIL", "X")]}, untied)
