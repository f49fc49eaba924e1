import math
import random

import pytest

from olgm.errors import OlgmError
from olgm.grammar import Grammar

MOST = 4  # words in the sentences that are compared


def sentences(grammar):
    network, found, pending = grammar.network, {}, [(0, (), 0.0)]
    while pending:
        state, words, weight = pending.pop()
        if (total := weight + network.final[state]) > found.get(" ".join(words), -math.inf):
            found[" ".join(words)] = total
        if len(words) < MOST:
            for word, target, step in network.arcs[state]:
                pending.append((target, (*words, network.words[word]), weight + step))
    return found


def best_of(pairs):
    return dict(sorted((pair for pair in pairs if len(pair[0]) <= MOST), key=lambda p: p[1]))


def joined(first, second):
    return best_of((a + b, x + y) for a, x in first.items() for b, y in second.items())


def random_expansion(rng, depth):
    """JSGF text, and its sentences of one-letter words worked out as sets."""
    if not depth:
        words = [(word, {word: 0.0}) for word in "abcabc"]
        return rng.choice([*words, ("<NULL>", {"": 0.0}), ("<VOID>", {})])
    (one, first), (two, second) = (random_expansion(rng, rng.randrange(depth)) for _ in "12")
    repeated = first
    for _ in range(MOST):
        repeated = best_of([*repeated.items(), *joined(repeated, first).items()])
    lighter = [(words, weight - math.log(4)) for words, weight in first.items()]
    return rng.choice(
        [
            (f"({one} {two})", joined(first, second)),
            (f"({one} {{tag}} {two} {{a=b}})", joined(first, second)),
            (f"({one} | {two})", best_of([*first.items(), *second.items()])),
            (f"(/0.5/ {one} | /2/ {two})", best_of([*lighter, *second.items()])),
            (f"[{one}]", {**first, "": 0.0}),
            (f"({one})+", repeated),
            (f"({one})*", {**repeated, "": 0.0}),
        ]
    )


def test_random_grammars_have_the_right_sentences_and_weights():
    rng = random.Random(0)
    for _ in range(300):
        (one, first), (two, second) = random_expansion(rng, 5), random_expansion(rng, 5)
        text = f"public <s> = {one} <t> | c; <t> = {two};"
        language = best_of([*joined(first, second).items(), ("c", 0.0)])
        expected = {" ".join(words): weight for words, weight in language.items() if words}
        grammar = Grammar.from_jsgf(text)
        assert sentences(grammar) == pytest.approx(expected, abs=1e-6), text
        for sentence in ("a", "a b", "c a b", "b b c a"):
            assert (grammar.parse(sentence) is not None) == (sentence in expected), text
        assert all(grammar.interpret(each.split())[0] == each for each in expected), text


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("public <a> = x; public <b> = y; <c> = z;", {"x", "y"}),
        ("public <a> = a | <VOID> b;", {"a"}),
        ("public <a> = /1/ a | /0/ b;", {"a"}),
        ("public <a> = /8f/ a | / 0.8e1 / b;", {"a", "b"}),
        ('public <a> = "New York" | "\\"x\\"" | "a | b";', {"new york", "x", "a | b"}),
        ("/** doc */ public <a> = a // b |\n /* c\n */ d;", {"a d"}),
        ("public <a> = public grammar import;", {"public grammar import"}),
        ("public <a> = [a];", {"a"}),
        ("public <a> = a b+;", {"a b", "a b b", "a b b b"}),
        ("public <a> = x | x and <a>;", {"x", "x and x"}),
        ("public <a> = x [<b>] <NULL>; <b> = y <a>;", {"x", "x y x"}),
        ("public <a> = <b> end; <b> = x y <b> | z;", {"z end", "x y z end"}),
        ("public <a> = <test.b> <com.example.test.b>; <b> = x;", {"x x"}),
    ],
)
def test_rules_mean_what_the_format_says(rules, expected):
    text = f"#JSGF V1.0 UTF-8 en;\ngrammar com.example.test;\n{rules}"
    assert set(sentences(Grammar.from_jsgf(text))) == expected


@pytest.mark.parametrize(
    ("rules", "said", "slots"),
    [
        ("lights (on {power=on} | off {power = off})", "lights off", {"power": "off"}),
        ("wait (5 Minutes) {time}", "wait five minutes", {"time": "5 Minutes"}),
        ("a b {last}", "a b", {"last": "b"}),
        ("(a {in} b) {out} {kind=x}", "a b", {"in": "a", "out": "a b", "kind": "x"}),
        ("[please] {polite} go <NULL> {verb=go} {}", "go", {"verb": "go"}),
        ("(a | b) {x}+", "a b", {"x": "b"}),
        ("(a | b)+ {x}", "a b", {"x": "a b"}),
        ("a {x=\\} \\\\ =}", "a", {"x": "} \\ ="}),
        ("/1/ a {x=rare} | /9/ a {x=usual}", "a", {"x": "usual"}),
        ("a {x=first} | a {x=second}", "a", {"x": "first"}),
        ("<n> {all} go; <n> = a <n> {rest} | b", "a a b go", {"all": "a a b", "rest": "a b"}),
    ],
)
def test_tags_fill_slots(rules, said, slots):
    assert Grammar.from_jsgf(f"public <s> = {rules};").interpret(said.split())[1] == slots


def test_a_grammar_that_cannot_be_made_deterministic_still_compiles():
    grammar = Grammar.from_jsgf(f"public <s> = (a | b)* a {'(a | b) ' * 40};")
    assert len(grammar.network.arcs) < 50
    assert grammar.parse("a " + "b " * 40)
    assert not grammar.parse("b " * 41)


def test_a_loop_over_many_words_stays_linear():
    words = " | ".join("".join(chr(97 + int(digit)) for digit in str(n)) for n in range(3000))
    assert sum(map(len, Grammar.from_jsgf(f"public <s> = ({words})+;").network.arcs)) == 6000


@pytest.fixture
def load(tmp_path):
    (tmp_path / "com/example").mkdir(parents=True)
    (tmp_path / "com/example/polite.gram").write_text(
        "grammar com.example.polite; public <ask> = <word>; <word> = please; public <end> = thanks;"
    )
    (tmp_path / "rude.jsgf").write_text("grammar rude; import <main.*>; public <ask> = hey [<go>];")

    def load(rules):
        (tmp_path / "main.jsgf").write_text(f"#JSGF V1.0;\ngrammar main;\n{rules}")
        return Grammar.load(tmp_path / "main.jsgf")

    return load


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("import <com.example.polite.ask>; public <s> = <ask> go;", {"please go"}),
        ("import <com.example.polite.*>; public <s> = <ask> <polite.end>;", {"please thanks"}),
        ("import <com.example.polite.*>; public <s> = <ask>; <ask> = do;", {"do"}),
        ("public <s> = <com.example.polite.end>;", {"thanks"}),
        ("import <rude.*>; public <s> = <ask>; public <go> = go;", {"hey", "hey go", "go"}),
    ],
)
def test_imports(load, rules, expected):
    assert set(sentences(load(rules))) == expected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a\n<room>;", "main.jsgf, line 4: <room> is not defined"),
        ("public <s> = a; <unused> = <x>;", "line 3: <x> is not defined"),
        ("import <gone.*>; public <s> = a;", r"line 3: <gone.\*> cannot be imported.*gone.jsgf"),
        ("import <../main.s>; public <s> = a;", "names no grammar"),
        ("import <com.example.polite.word>; public <s> = a;", "not a public rule"),
        (
            "import <rude.*>; import <com.example.polite.*>; public <s> = <ask>;",
            "<rude.ask> or <com.example.polite.ask>",
        ),
        ("public <s> = a <s> b | c;", "main.jsgf, line 3: <s> refers to itself"),
        ("public <s> = <s> a | b;", "<s> refers to itself"),
        ("public <s> = (a <t>)+;\n<t> = b | <s>;", "line 4: <s> refers to itself"),
        ("public <s> = a <s>;", "no sentence"),
        ("<s> = a;", "no rule is public"),
        ("public <s> = a;\n<s> = b;", "line 4: <s> is already defined on line 3"),
        ("public <s> = /2/ a | b;", "line 3: only some alternatives have a weight"),
        ("public <s> = /-1/ a | /1/ b;", "/-1/ is not a weight"),
        ("public <s> = /0/ a;", "every weight is zero"),
        ("public <s> = a\n<t> = b;", "line 4: unexpected =; end the rule before"),
        ("public <s> = a | | b;", "line 3: unexpected '| b;'"),
        ("public <s> = (a", "line 3: the file ends inside"),
        ("public <NULL> = a;", "built in"),
    ],
)
def test_mistakes_name_their_place(load, rules, message):
    with pytest.raises(OlgmError, match=message):
        load(rules)


def test_a_range_is_not_read_as_two_numbers():
    with pytest.raises(OlgmError, match="write out each number"):
        Grammar.from_jsgf("grammar g; public <s> = set it to (16..25) degrees;")
