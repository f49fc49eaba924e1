"""Home Assistant's sentence templates, against hassil's own reading of them."""

import json
import pickle
import random

import hassil
import pytest
import yaml
from hassil.sample import sample_intents
from home_assistant_intents import get_intents, get_speech_to_phrase_intents

import olgm
from olgm import Grammar, OlgmError
from scripts.home_sentences import commands, with_names
from scripts.home_sentences import meaning as hassils

SMALL = """
language: en
skip_words: [please]
intents:
  TurnOn:
    data:
      - sentences: ["<turn> on [the] {name}", "({name};on)"]
        requires_context: {domain: [light, fan]}
        slots: {power: full}
      - sentences: ["{area} light[s] on", "{area}'s lamp on"]
        slots: {domain: light}
  Lock:
    data:
      - sentences: ["lock [the] {name:door}"]
        requires_context: {domain: {value: lock, slot: true}}
  Dim:
    data:
      - sentences: ["dim {name} by {step}[%| percent]"]
        excludes_context: {domain: [lock, fan]}
      - sentences: ["heat to {heat}", "wait {1..3:minutes} minute[s]"]
expansion_rules:
  turn: (turn|switch)
lists:
  area: {values: [Kitchen, living room]}
  step: {range: {from: 0, to: 20, step: 10, multiplier: -1}}
  heat: {range: {from: 19, to: 20, fractions: halves}}
  name:
    values:
      - {in: "[desk] lamp", out: light.desk, context: {domain: light}}
      - {in: fan, out: fan.hall, context: {domain: fan}}
      - {in: front door, out: lock.front, context: {domain: lock}}
"""


def own(text, grammar):
    meaning = (words := grammar.parse(text)) and grammar.meaning(words)
    return meaning and (meaning.intent, meaning.slots)


def random_meaning(rng, grammar):
    network, state, words = grammar.network, 0, []
    while network.arcs[state] and (network.final[state] < 0 or rng.random() < 0.5):
        word, state, _ = rng.choice(network.arcs[state])
        words.append(network.words[word])
    return grammar._written(words)  # with a made-up word for each wildcard


def check_own_sentences(grammar, intents, count):
    rng, seen = random.Random(0), set()
    for _ in range(count):
        text, slots, intent = random_meaning(rng, grammar)
        assert hassils(text, intents) == (intent, slots), text
        seen.add(intent)
    return seen


def test_every_sentence_means_what_hassil_says():
    document = yaml.safe_load(SMALL)
    grammar, intents = Grammar.from_intents(document), hassil.Intents.from_dict(document)
    inline = {"1..3": hassil.RangeSlotList("1..3", 1, 3)}
    texts = [text for _, text in sample_intents(intents, inline, language="en")]
    texts += [f"{verb} {name}" for verb in ("turn on", "lock") for name in ("fan", "front door")]
    texts += ["dim fan by 10", "dim lamp by 15", "heat to 21", "please wait 2 minutes"]
    assert len(texts) > 50
    for text in texts:
        assert own(text, grammar) == hassils(text, intents), text
    assert check_own_sentences(grammar, intents, 400) == {"TurnOn", "Lock", "Dim"}


def test_the_speech_to_phrase_templates():
    document = get_speech_to_phrase_intents("en")
    domains = ["light", "switch", "fan", "media_player", "cover", "lock", "sensor", "climate"]
    names = ["Desk Lamp", "Plug 2", "Purifier", "TV", "Blinds", "Front Door", "CO2", "Ann's Heater"]
    lists = {
        "name": [
            {"in": name, "out": name, "context": {"domain": domain}}
            for name, domain in zip(names, domains, strict=True)
        ],
        "area": ["Kitchen", "Living Room"],
        "floor": ["Upstairs"],
    }
    grammar = Grammar.from_intents(document, lists)
    filled = document["lists"] | {name: {"values": values} for name, values in lists.items()}
    intents = hassil.Intents.from_dict(document | {"lists": filled})
    assert len(check_own_sentences(grammar, intents, 600)) > 15
    assert own("set the tv volume to 101 percent", grammar) is None


def test_a_sample_of_the_full_english_set():
    names = {
        "Kitchen Lights": "light", "Lamp (left)": "light", "Mr. Coffee": "switch",
        "Wi-Fi Fan": "fan", "TV": "media_player", "Garage Door": "cover", "Front Door": "lock",
        "CO2": "sensor", "Ann's Heater": "climate", "Film Night": "scene", "Bedtime": "script",
        "Rover": "vacuum", "Ann": "person", "Home": "weather", "Mains": "valve",
        "Plug 2": "switch",
    }  # fmt: skip
    lists = {
        "name": [{"in": n, "out": n, "context": {"domain": d}} for n, d in names.items()],
        "area": ["Kitchen", "Garage", "Living Room"],
        "floor": ["Upstairs", "First Floor"],
    }
    grammar = Grammar.from_intents(get_intents("en"), lists)
    intents = with_names(get_intents("en"), lists)
    texts = commands(random.Random(0), intents, 250)
    texts += ["turn off the kitchen lights", "could you please turn the TV on for me please"]
    for text in texts:
        assert own(text, grammar) == hassils(text, intents), text
    assert len(check_own_sentences(grammar, intents, 150)) > 8


def small(*blocks, **more):
    return Grammar.from_intents(
        {"intents": {f"I{n}": {"data": [block]} for n, block in enumerate(blocks)}, **more}
    )


def test_a_sentence_needs_its_context_and_keywords(caplog):
    lock = {"in": "door", "context": {"domain": "lock"}}
    grammar = small(
        {"sentences": ["(open|unlock) [{name}]"], "requires_context": {"domain": "lock"}},
        {"sentences": ["open {name}"]},
        {"sentences": ["(start|stop|kick) {name}"], "required_keywords": ["Start", "blinds"]},
        {"sentences": ["cook"], "requires_context": {"area": "Kitchen"}},
        {"sentences": ["reboot"], "requires_context": {"user": "admin"}},
        lists={"name": {"values": ["blinds", lock]}},
    )
    heard = {"open door": "I0", "open blinds": "I1", "start door": "I2", "stop blinds": "I2"}
    for text, intent in (heard | {"cook": "I3"}).items():
        assert own(text, grammar)[0] == intent
    assert not any(map(grammar.parse, ["unlock", "unlock blinds", "stop door", "reboot"]))
    (notice,) = caplog.messages
    assert "user in 1" in notice


@pytest.mark.parametrize(
    ("template", "said", "text", "slots"),
    [
        ("{1..12:h}:{0..59:m}", "seven oh five", "7:05", {"h": "7", "m": "5"}),
        ("{1..12:h}:{0..59:m}", "half past nine", "9:30", {"h": "9", "m": "30"}),
        ("{1..31:n}(st|nd|rd|th)", "twenty second", "22nd", {"n": "22"}),
        ("{1..31:n}(st|nd|rd|th)", "twelfth", "12th", {"n": "12"}),
        ("{1..999:a}-{1..999:b}%", "five ten percent", "5-10%", {"a": "5", "b": "10"}),
        ("code {0..9:d} {0..9:d}", "code four two", "code 4 2", {"d": "4, 2"}),
    ],
)
def test_numbers_inside_words(template, said, text, slots):
    assert small({"sentences": [template]}).interpret(said.split()) == (text, slots)


def test_skip_words_are_dropped_where_hassil_would_drop_the_sentences_own():
    grammar = small({"sentences": ["can you stop"]}, skip_words=["can you", "please"])
    assert grammar.meaning(["can", "you", "stop", "please"]) == ("can you stop", {}, "I0")


def test_a_value_whose_in_is_its_out_is_text():
    names = {"lamp left": "Lamp (left)", "hall stairs": "Hall | Stairs", "lamp": "Lamp :)"}
    lists = {"name": {"values": [{"in": name, "out": name} for name in names.values()]}}
    grammar = pickle.loads(pickle.dumps(small({"sentences": ["dim {name} now"]}, lists=lists)))
    for said, name in names.items():
        assert grammar.interpret(f"dim {said} now".split()) == (f"dim {name} now", {"name": name})


def test_lists_given_at_run_time_are_text():
    grammar = Grammar.from_intents(yaml.safe_load(SMALL))
    name = {"in": "[old] {lamp}|<b>", "context": {"domain": "light"}}
    other = pickle.loads(pickle.dumps(grammar)).with_lists({"name": [name]})
    assert own("turn on old lamp b", other)[1] == {"power": "full", "name": "[old] {lamp}|<b>"}
    assert own("turn on fan", grammar) and not own("turn on fan", other)
    local = small({"sentences": ["go {to}"], "lists": {"to": {"values": ["up"]}}})
    assert own("go down", local.with_lists({"to": {"down": 0}})) == ("I0", {"to": "0"})


def test_a_key_may_not_come_twice_in_json(tmp_path):
    (tmp_path / "home.json").write_text('{"intents": {"X": {"data": []}, "X": {"data": []}}}')
    with pytest.raises(OlgmError, match="the key 'X' comes 2 times"):
        Grammar.load(tmp_path / "home.json")


def test_rules_that_double_are_refused_before_hassil_walks_them():
    rules = {f"r{n}": f"(<r{n + 1}>|<r{n + 1}>)" for n in range(40)} | {"r40": "stop"}
    with pytest.raises(OlgmError, match="limit of 1,000,000"):
        small({"sentences": ["<r0>"]}, expansion_rules=rules)


def test_lists_with_no_values_are_left_out_with_one_notice(caplog):
    grammar = Grammar.from_intents(
        {
            "intents": {"Play": {"data": [{"sentences": ["play {song}", "resume"]}]}},
        }
    )
    assert grammar.words == ("resume",)
    assert own("play jazz", grammar.with_lists({"song": ["jazz"]})) == ("Play", {"song": "jazz"})
    (notice,) = caplog.messages
    assert "left out" in notice and "{song}" in notice


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_a_result_carries_the_intent(tmp_path, examples, dump):
    document = yaml.safe_load(SMALL)
    document["intents"]["TurnOff"] = {"data": [{"sentences": ["turn off the {area} light[s]"]}]}
    (tmp_path / "home").write_text(dump(document))
    clip = examples / "clips/turn-off-the-kitchen-lights.flac"
    result = olgm.Recognizer(tmp_path / "home").recognize(clip)
    assert (result.text, result.intent) == ("turn off the Kitchen lights", "TurnOff")
    assert result.slots == {"area": "Kitchen"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<turn> on", "<flip> on", "intent TurnOn: <flip> is not defined"),
        ("lock [the]", "lock [the", "intent Lock: hassil cannot read it"),
        ("(turn|switch)", "(turn|<turn>)", "refer to themselves"),
        ("[Kitchen, living room]", "[on, off]", "quotes"),
        ("to: 20, step: 10", "to: 999999999", "limit of 20,000 numbers"),
        ("  Lock:", "  Dim:", "the key 'Dim' comes 2 times"),
        ("  Lock:", " Lock:", "not valid YAML.*line"),
        ("language: en", "language: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    (tmp_path / "home.yaml").write_text(SMALL.replace(old, new))
    with pytest.raises(OlgmError, match=f"home.yaml.*{message}"):
        Grammar.load(tmp_path / "home.yaml")
