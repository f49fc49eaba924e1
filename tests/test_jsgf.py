import math
import random
import re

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
        ("(a | b) {x}+", "a b a", {"x": "a, b, a"}),
        ("(a {x=1} | b {x=2})+", "a a b", {"x": "1, 1, 2"}),
        ("(a b) {x} to a {x}", "a b to a", {"x": "a b, a"}),
        ("(a {x=go} b) {x=go}", "a b", {"x": "go"}),
        ("(a {x=1} b) {x}", "a b", {"x": "1, a b"}),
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
        ("public <s> = a <t> | b; <t> = <s> c;", "<s> refers to itself"),
        ("public <s> = (up:open | down:close);", r"line 3: a colon.*write up \{slot=open\}"),
        ("public <s> = 9..1;", "line 3: the range 9..1 is empty"),
        ("public <s> = 1..9,0;", "by a step above 0"),
        ("public <s> = 1..10,500;", "the step of 1..10,500 is longer than the range"),
        ("public <s> = 1 ... 9;", "'1 ... 9' is not a range"),
        ("public <s> = 1...9;", "'1...9' is not a range"),
        ("public <s> = 0..999999999999;", "limit of 20,000 numbers"),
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


def derived(rules):
    """The short sentences of the first rule, by substituting until nothing new comes."""
    known, before = {name: set() for name in rules}, None
    while known != before:
        before = {name: set(each) for name, each in known.items()}
        for name, options in rules.items():
            for option in options:
                texts = {""}
                for symbol in option:
                    more = before.get(symbol, {symbol})
                    texts = {a + b for a in texts for b in more if len(a + b) <= MOST}
                known[name] |= texts
    return {" ".join(text) for text in known["S"] if text}


def nests(rules):
    """Whether some rule can come to stand inside itself, with something on both sides."""
    places = {
        (name, symbol, at > 0, at < len(option) - 1)
        for name, options in rules.items()
        for option in options
        for at, symbol in enumerate(option)
    }
    for _ in range(3):
        places |= {
            (a, d, p or r, q or s) for a, b, p, q in places for c, d, r, s in places if b == c
        }
    return any((name, name, True, True) in places for name in rules)


def test_recursive_rules_load_with_the_right_sentences_or_are_refused():
    rng, loaded = random.Random(0), 0
    for _ in range(600):
        rules = {
            name: [
                rng.choice("abc"),
                *(rng.choices("abcSTU", k=rng.choice([1, 2, 2, 3])) for _ in "12"),
            ][: rng.choice([2, 3])]
            for name in "STU"
        }
        text = "public " + "".join(
            f"<{name}> = {' | '.join(' '.join(option) for option in options)};"
            for name, options in rules.items()
        )
        head, _, body = text.partition("=")
        text = head + "=" + re.sub(r"(?<!<)([STU])", r"<\1> {tag}", body)
        try:
            grammar = Grammar.from_jsgf(text)
        except OlgmError as error:
            assert "refers to itself" in str(error) and nests(rules), text
            continue
        loaded += 1
        assert set(sentences(grammar)) == derived(rules), text
        assert all(grammar.interpret(s.split())[0] == s for s in sorted(derived(rules))[:9]), text
    assert loaded > 150


def read(grammar, text):
    words = grammar.parse(text)
    return words and grammar.interpret(words)


def test_a_rule_may_start_and_end_with_itself():
    grammar = Grammar.from_jsgf("public <s> = <x> {all} go; <x> = a | b | <x> <x>;")
    assert read(grammar, "a b a go") == ("a b a go", {"all": "a b a"})
    grammar = Grammar.from_jsgf("public <s> = a | <s> {before} then b;")
    assert read(grammar, "a then b then b")[1] == {"before": "a then b"}


def test_a_range_gives_its_number():
    grammar = Grammar.from_jsgf("public <s> = to (0..100) {n} percent | at (-2..3,0.5) {n};")
    for number in range(101):
        assert read(grammar, f"to {number} percent")[1] == {"n": str(number)}
    assert read(grammar, "to a hundred percent") == ("to 100 percent", {"n": "100"})
    assert read(grammar, "at minus one point five")[1] == {"n": "-1.5"}
    assert not any(read(grammar, text) for text in ("to 101 percent", "at 3.5", "at 1.2"))


@pytest.mark.parametrize("typed", ["1 .. 9,4", "1.. 9,4", "1 ..9, 4", "1..9 ,4"])
def test_a_range_may_hold_spaces(typed):
    assert Grammar.from_jsgf(f"public <s> = ({typed});").words == ("one", "five", "nine")


def test_lists_are_filled_and_replaced():
    first = Grammar.from_jsgf(
        "public <s> = <verb> <name> {name}; <verb> = call;", {"name": ["Mum", 7]}
    )
    second = first.with_lists({"name": {"the office": "ext. 12"}}).with_lists({"verb": ["ring"]})
    assert read(first, "call mum") == ("call Mum", {"name": "Mum"})
    assert read(first, "call seven") == ("call 7", {"name": "7"})
    assert read(second, "ring the office") == ("ring the office", {"name": "ext. 12"})
    assert not (read(second, "ring mum") or read(second, "call the office"))
    with pytest.raises(OlgmError, match=r"no list called 'names'.*name, verb"):
        first.with_lists({"names": ["Dad"]})
    with pytest.raises(OlgmError, match="not a list"):
        first.with_lists({"name": "Dad"})


@pytest.mark.parametrize(
    "name", ["a | b", "a; public <t> = b", "[old] lamp (2)", "{x=y} <s>", 'a "b', "1..5", "♥ den"]
)
def test_list_values_stay_text(name):
    grammar = Grammar.from_jsgf("public <s> = on <name> {name};", {"name": [name]})
    meanings = {repr(grammar.interpret(each.split())) for each in sentences(grammar)}
    assert meanings <= {repr((f"on {name}", {"name": name}))}
    assert read(grammar, f"on {name}") == (f"on {name}", {"name": name})
