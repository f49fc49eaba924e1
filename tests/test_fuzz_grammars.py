"""Damaged grammars, lists and Wyoming events give a sound result or an OlgmError."""

import asyncio
import io
import json
import logging
import math

import pytest
import yaml
from test_fuzz import SPLICES, VALUES, fuzz, mutate, mutate_json, mutate_value
from test_templates import SMALL
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import write_event
from wyoming.info import Describe
from wyoming.ping import Ping

import olgm
from olgm.grammar.ctc import Tokens
from olgm.hosts.wyoming import Service

SRGS = b"""<grammar root="a"><rule id="a"> please put me through to the desk that deals with
<item repeat="0-2">all the new and old</item> <one-of><item weight="2.5">bills and payments of
every kind<tag>out="bills"</tag></item><item><ruleref uri="#b"/><tag>out.x=rules.b+1
</tag></item></one-of></rule>
<rule id="b">repairs to line 2 or to any of the other lines <tag>fix</tag></rule></grammar>"""
XML = [
    *SPLICES,
    *b"<item> </item> <item/> <tag>x</tag> <tag/> <token/> <one-of/> &amp; &e; &#0;".split(),
    b'<ruleref uri="#a"/>',
    b'<ruleref special="VOID"/>',
]
JSGF = b"""public <s> = <x> {x} set it to (0..20,5) {n} | <name> {name} at -1..1,0.5% | <s> and go;
<x> = now | please | <x> <x>;"""
LISTS = {"name": ["desk lamp", {"in": "fan", "out": 2, "context": {"domain": "fan"}}]}


def check(rng, grammar):
    network, state, words = grammar.network, 0, []
    while network.arcs[state] and len(words) < 30:
        word, state, _ = rng.choice(network.arcs[state])
        words.append(network.words[word])
    if network.final[state] > -math.inf:
        text, slots, intent = grammar.meaning(words)
        assert all(isinstance(each, str) for each in (text, intent, *slots, *slots.values()))
    spellings = {word: [tuple(rng.choices("ab", k=rng.randint(1, 4)))] for word in grammar.words}
    tokens = Tokens(rng.choice([["_", "a", "b", "ab", "aab"], ["_", "|", "a", "b"]]), 0)
    olgm.Decoder(tokens.graph(grammar, spellings))


@pytest.mark.parametrize(
    ("seed", "change", "lists"),
    [
        (SRGS, lambda rng, data: mutate(rng, data, XML), None),
        (SMALL.encode(), mutate, None),
        (json.dumps(yaml.safe_load(SMALL)).encode(), mutate_json, None),
        (JSGF, mutate, LISTS),
    ],
    ids=["srgs", "yaml", "json", "jsgf"],
)
def test_files(tmp_path, seed, change, lists):
    def case(rng):
        (tmp_path / "grammar").write_bytes(change(rng, seed))
        check(rng, olgm.Grammar.load(tmp_path / "grammar", lists))

    fuzz(case)


def test_lists():
    grammars = [
        olgm.Grammar.from_jsgf(JSGF.decode(), LISTS),
        olgm.Grammar.from_intents(yaml.safe_load(SMALL)),
    ]

    def case(rng):
        lists = mutate_value(rng, json.loads(json.dumps(LISTS)))
        if rng.random() < 0.5:
            lists = {"name": [mutate(rng, b"Ann's lamp 2").decode(errors="replace")]}
        check(rng, rng.choice(grammars).with_lists(lists))

    fuzz(case)


def test_wyoming_events(examples, caplog):
    service = Service(olgm.Recognizer(examples / "phrases.txt"))
    audio = [AudioStart(16_000, 2, 1), AudioChunk(16_000, 2, 1, bytes(64)), AudioStop()]

    def stream(rng):
        data = io.BytesIO()
        for message in (Describe(), Ping("hello"), Transcribe(language="en"), *audio):
            event = message.event()
            if rng.random() < 0.2:
                event.data = mutate_value(rng, event.data)
            write_event(event, data)
        lines = data.getvalue().split(b"\n")
        key = rng.choice(["type", "data", "data_length", "payload_length"])
        if rng.random() < 0.3:
            lines.insert(1, json.dumps({"type": "ping", key: rng.choice(VALUES)}).encode())
        return mutate(rng, b"\n".join(lines)) if rng.random() < 0.5 else b"\n".join(lines)

    async def send(data):
        async with service.listening("tcp://127.0.0.1:0") as uri:
            reader, writer = await asyncio.open_connection("127.0.0.1", uri.rpartition(":")[2])
            writer.write(data)
            writer.write_eof()
            await asyncio.gather(reader.read(), return_exceptions=True)
            writer.close()

    def case(rng):
        asyncio.run(send(stream(rng)))
        assert not [record for record in caplog.records if record.levelno >= logging.ERROR]

    fuzz(case)
