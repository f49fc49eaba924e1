"""The ready-made rules for yes and no, digits, telephone numbers and letters."""

import itertools
import random
import re

import pytest
import soundfile

from olgm import Grammar, OlgmError, Recognizer
from olgm.data.manifest import read_manifest
from olgm.grammar.text import spoken_words


def answer(rules):
    return Grammar.from_jsgf(f"import <olgm.answers.*>; public <s> = {rules};")


def heard(grammar, said):
    return grammar.parse(said) and grammar.interpret(grammar.parse(said))


@pytest.mark.parametrize(
    ("rule", "said", "value"),
    [
        ("yes_no", "yeah", "yes"),
        ("yes_no", "that's not right", "no"),
        ("yes_no", "yes no", None),
        ("digits_4", "double five oh seven", "5507"),
        ("digits_4", "zero treble nine", "0999"),
        ("digits_4", "one two three", None),
        ("digits_4", "one two three double four", None),
        ("digits_2_to_3", "one two", "12"),
        ("digits_2_to_3", "one", None),
        ("digits", "one " * 30, "1" * 30),
        ("digits", "twenty one", None),
        ("phone_10", "eight hundred five five five twelve twelve", "8005551212"),
        ("phone_10", "four one five two hundred and six forty thirty one", "4152064031"),
        ("phone_7", "five fifty five two thousand", "5552000"),
        ("phone_3", "twenty one", None),
        ("phone", "six hundred ten", "610"),
        ("phone", "hundred", None),
        ("letters", "b as in bravo a t for tom", "BAT"),
        ("letters_4", "j alpha double zed", "JAZZ"),
        ("letters", "double u e", "WE"),
        ("letters", "b as in delta", None),
    ],
)
def test_an_answer_gives_one_clean_slot(rule, said, value):
    slot = re.sub(r"_\d.*", "", rule)
    assert heard(answer(f"<{rule}>"), said) == (value and (value, {slot: value}))


def test_a_tag_names_the_slot():
    grammar = Grammar.from_jsgf(
        "public <s> = pin <olgm.answers.digits_2> {pin} <olgm.answers.yes_no> {sure};"
    )
    assert heard(grammar, "pin oh six nope") == ("pin 06 no", {"pin": "06", "sure": "no"})
    assert heard(grammar, "pin 06 no") == heard(grammar, "pin oh six nope")


def test_a_telephone_number_may_be_cut_into_any_groups():
    grammar, rng = answer("<phone_9>"), random.Random(0)
    for _ in range(200):
        groups = [rng.choice([rng.randint(0, 9), rng.randint(10, 99)]) for _ in range(9)]
        digits = "".join(map(str, groups))
        cuts = list(itertools.accumulate(len(str(group)) for group in groups))
        merges = any(a > 10 and a % 10 == 0 and 0 < b < 10 for a, b in itertools.pairwise(groups))
        if 9 in cuts and not merges:
            said = spoken_words(" ".join(map(str, groups[: cuts.index(9) + 1])))
            assert grammar.interpret(said)[1] == {"phone": digits[:9]}


def test_no_run_of_words_is_two_telephone_numbers():
    grammars = [answer(f"<phone_{length}>") for length in range(1, 9)]
    words = ["oh", "two", "twelve", "twenty", "hundred", "and", "double"]
    for said in itertools.product(words, repeat=4):
        assert sum(bool(each.parse(" ".join(said))) for each in grammars) <= 1, said


def test_srgs_takes_them_by_voicexmls_addresses(tmp_path):
    (tmp_path / "g").write_text(
        '<grammar root="s"><rule id="s"><ruleref uri="builtin:grammar/digits?length=2"/>'
        '<tag>out.pin = rules.digits</tag><ruleref uri="builtin:grammar/boolean"/>'
        '<ruleref uri="builtin:letters?minlength=1;maxlength=2"/></rule></grammar>'
    )
    slots = {"pin": "11", "boolean": "true", "letters": "B"}
    assert heard(Grammar.load(tmp_path / "g"), "double one yes bravo")[1] == slots


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <s> = <olgm.answers.digits_21>;", "not a ready-made answer.*limit of 20"),
        ("#JSGF V1.0 UTF-8 de; public <s> = <olgm.answers.digits>;", "answers are English"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(OlgmError, match=message):
        Grammar.from_jsgf(text)


def test_every_word_is_in_the_dictionary_and_no_two_answers_sound_alike(caplog):
    for rule in ("<yes_no>", "<phone_10>", "<letters>"):
        Recognizer(answer(rule), model="sphinx")
    assert not caplog.messages


def test_real_speakers_digits_become_one_slot(speech):
    recognizer, words = Recognizer(answer("<phone>")), answer("<digits>")
    clips = [c for c in read_manifest(speech / "tasks/numbers/fit.csv") if words.parse(c.text)][:5]
    results = [recognizer.recognize(soundfile.read(clip.audio)).slots for clip in clips]
    assert results == [{"phone": heard(words, clip.text)[0]} for clip in clips] != []
