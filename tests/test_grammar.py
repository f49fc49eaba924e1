"""Phrase lists, and text as people type it."""

import pickle
import subprocess
import sys

import pytest

from olgm.errors import OlgmError
from olgm.grammar import Grammar
from olgm.grammar.text import spoken_words


@pytest.mark.parametrize(
    ("typed", "spoken"),
    [
        ("Wood Planks", ["wood planks"]),
        ("What\u2019s the time?", ["what's the time"]),
        ("'Stop', he said - \"now!\"", ["stop he said now"]),
        ("living_room x-ray", ["living room x ray"]),
        ("5", ["five"]),
        ("21", ["twenty one"]),
        ("100", ["one hundred", "a hundred"]),
        ("105", ["one hundred five", "a hundred and five", "one oh five", "one zero five"]),
        ("1,500", ["one thousand five hundred", "fifteen hundred"]),
        ("1984", ["one thousand nine hundred eighty four", "nineteen eighty four"]),
        ("007", ["zero zero seven", "oh oh seven"]),
        ("1st 22nd 13th", ["first twenty second thirteenth"]),
        ("the 80s", ["the eighties"]),
        ("3.5", ["three point five", "three and a half"]),
        ("0.25", ["zero point two five", "point two five"]),
        ("50%", ["fifty percent"]),
        ("7:30", ["seven thirty", "half past seven"]),
        ("7:05pm", ["seven oh five p m"]),
        ("7:00 a.m.", ["seven o'clock a m", "seven a m"]),
        ("R&B", ["r and b"]),
        ("$1", ["one dollar"]),
        ("$5.20", ["five dollars twenty cents", "five twenty"]),
        ("-3°C", ["minus three degrees celsius", "negative three degrees"]),
        ("1½ cups", ["one one half cups", "one and a half cups"]),
        ("3/4", ["three quarters", "three fourths"]),
        ("24/7", ["twenty four seven"]),
        ("5-10", ["five ten", "five to ten"]),
        ("#1", ["number one"]),
        ("2+2=4", ["two plus two equals four"]),
        ("me@example.org", ["me at example dot org"]),
        ("CAFE\u0301 किताब", ["café किताब"]),
        ("Rocky IV", ["rocky four", "rocky i v"]),
        ("Henry VIII", ["henry eight", "henry the eighth"]),
        ("Rocky V", ["rocky v", "rocky five"]),
        ("World War I", ["world war i", "world war one"]),
        ("Super Bowl XLII", ["super bowl xlii", "super bowl forty two"]),
        ("Ke$ha and P!nk", ["kesha and pink"]),
        ("I ♥ tea", ["i ♥ tea"]),
    ],
)
def test_typed_text_has_its_usual_readings_and_comes_back_as_typed(typed, spoken):
    grammar = Grammar.from_phrases([typed])
    assert spoken_words(typed) == tuple(spoken[0].split())
    assert grammar.parse(typed) == spoken_words(typed)
    for reading in spoken:
        assert grammar.interpret(reading.split()) == (typed, {})


def test_parse_takes_any_spelling_of_a_sentence_and_nothing_else():
    grammar = Grammar.from_phrases(["room one oh five", "Set a timer for 5 minutes"])
    assert grammar.parse("Room 105.") == ("room", "one", "oh", "five")
    assert grammar.parse("SET A TIMER, for five minutes!")[-2:] == ("five", "minutes")
    for text in ("", "?", "room", "room 106", "room 105 please"):
        assert grammar.parse(text) is None
    with pytest.raises(OlgmError, match="not a sentence"):
        grammar.interpret(["room"])


def test_a_letter_by_itself_or_a_word_is_no_roman_numeral():
    grammar = Grammar.from_phrases(["May I", "V", "A X", "call Xi", "MIX", "Rocky II"])
    assert not any(map(grammar.parse, ["may one", "five", "a ten", "call eleven", "1009"]))
    assert grammar.parse("rocky ii") == ("rocky", "two")


def test_phrases_share_prefixes_and_suffixes():
    rooms = ("hall", "kitchen", "living room")
    phrases = [f"turn {how} the {room} light" for how in ("on", "off") for room in rooms]
    assert sum(map(len, Grammar.from_phrases(phrases).network.arcs)) == 9


def test_many_numerals_in_a_phrase_are_not_multiplied_out():
    assert len(Grammar.from_phrases(["105 " * 50]).network.arcs) < 500


def test_the_first_of_two_phrases_that_sound_alike_is_returned():
    assert Grammar.from_phrases(["Go 2", "go two"]).interpret(["go", "two"]) == ("Go 2", {})


@pytest.mark.parametrize(
    "content",
    [
        b"lights on\nWhat's up?",
        b"\xef\xbb\xbflights on\r\nWhat's up?\r\n",
        b"lights on\rWhat's up?\r",
        b"# Home\n\n  lights \t on \n// more\nWhat's up?\n\n",
        b"lights on,,\nWhat's up?,,\n,,\n",
        b'"lights on"\n"What\'s up?"\n',
        b"```text\nlights on\nWhat's up?\n```\n",
        b"sep=,\nlights on\nWhat's up?\n",
        b"- lights on\n- What's up?\n",
        b"1. lights on\n2. What's up?\n",
        b"lights on\x00\nWhat's up?\n\x1a",
        "lights\u00a0on\nWhat's up?".encode("utf-16"),
    ],
)
def test_a_phrase_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "phrases").write_bytes(content)
    grammar = Grammar.load(tmp_path / "phrases")
    assert grammar.words == ("lights", "what's", "on", "up")
    assert grammar.interpret(["lights", "on"])[0] == "lights on"
    assert grammar.interpret(["what's", "up"])[0] == "What's up?"


@pytest.mark.parametrize(
    ("phrases", "message"),
    [
        ("lights on", "not a list"),
        (None, "not a list"),
        ([], "no sentence"),
        (["", "?!"], "no sentence"),
        (["go", 5], "item 2: 5 is not text"),
        (["lights (on|off)"], r"item 1: \| has no meaning"),
        (["set 1 .. 10"], r"\.\. has no meaning"),
        (["wake up /1e-20/"], "/1e-20/ has no meaning"),
    ],
)
def test_bad_phrases_are_explained(phrases, message):
    with pytest.raises(OlgmError, match=message):
        Grammar.from_phrases(phrases)


def test_what_may_be_a_comment_or_a_word_is_not_guessed(tmp_path):
    (tmp_path / "phrases").write_text("press #\nlights on # the hall")
    with pytest.raises(OlgmError, match="line 2: # may be a comment"):
        Grammar.load(tmp_path / "phrases")


@pytest.mark.parametrize("title", ["Phrase", "Things to say:", "My commands\n"])
def test_a_title_is_not_taken_for_a_phrase(tmp_path, title):
    (tmp_path / "phrases").write_text(f"\n{title}\nlights on\nstop")
    with pytest.raises(OlgmError, match=f"line 2: '{title.strip()}' may be a title"):
        Grammar.load(tmp_path / "phrases")


@pytest.mark.parametrize("content", ["yes,no,stop", "lights on;1\nstop;2", "go on\tgo\nno\tstop"])
def test_a_table_is_not_taken_for_phrases(tmp_path, content):
    (tmp_path / "phrases").write_text(content)
    with pytest.raises(OlgmError, match="like a table"):
        Grammar.load(tmp_path / "phrases")


def test_a_grammar_survives_pickling_and_its_callers():
    grammar = Grammar.from_jsgf("public <s> = go {verb} <s> | home {place};")
    grammar.interpret(["go", "home"])[1].clear()
    for each in (grammar, pickle.loads(pickle.dumps(grammar))):
        assert each.interpret(["go", "home"]) == ("go home", {"verb": "go", "place": "home"})


def test_plain_phrases_load_no_parser():
    code = (
        "import sys; from olgm.grammar import Grammar; Grammar.from_phrases(['go']);"
        "assert not {'lark', 'unicode_rbnf'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
