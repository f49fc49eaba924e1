"""Drawing sentences from Home Assistant's templates, and asking hassil what they mean."""

import random
from typing import Any

import hassil
from hassil.expression import (
    Alternative,
    Expression,
    Group,
    ListReference,
    Permutation,
    RuleReference,
)

SATELLITE = {"area": "the satellite's"}  # context that Home Assistant adds
WILDCARD = "\0"
TRIES = 200  # for one template


def with_names(document: dict[str, Any], lists: dict[str, list[Any]]) -> hassil.Intents:
    """The templates with names as text, as Home Assistant holds them."""
    intents = hassil.Intents.from_dict(document)
    for name, values in lists.items():
        rows = [(v, v) if isinstance(v, str) else (v["in"], v["out"], v["context"]) for v in values]
        intents.slot_lists[name] = hassil.TextSlotList.from_tuples(rows, allow_template=False)
    return intents


def meaning(text: str, intents: hassil.Intents) -> tuple[str, dict[str, str]] | None:
    found = hassil.recognize_best(text, intents, intent_context=SATELLITE, best_slot_name="name")
    return found and (
        found.intent.name,
        {
            name: f"{value + 0:g}" if isinstance(value := entity.value, float) else str(value)
            for name, entity in found.entities.items()
            if entity.value != SATELLITE["area"]
        },
    )


def commands(rng: random.Random, intents: hassil.Intents, count: int) -> list[str]:
    """Every template that can do without a wildcard is as likely."""
    templates = [(s, b) for i in intents.intents.values() for b in i.data for s in b.sentences]
    drawn: list[str] = []
    while len(drawn) < count:
        template, block = rng.choice(templates)
        texts = (_draw(rng, template.expression, intents, block) for _ in range(TRIES))
        text = " ".join(next((text for text in texts if WILDCARD not in text), "").split())
        if text and meaning(text, intents):
            drawn.append(text)
    return drawn


def _draw(rng: random.Random, item: Expression, intents: hassil.Intents, block: Any) -> str:
    match item:
        case RuleReference():
            parts = [(intents.expansion_rules | block.expansion_rules)[item.rule_name].expression]
        case ListReference():
            known = (intents.slot_lists | block.slot_lists)[item.list_name]
            if isinstance(known, hassil.RangeSlotList):
                return str(rng.choice(list(known.get_numbers())))
            domains = block.requires_context.get("domain")
            fitting = [
                value.text_in
                for value in getattr(known, "values", ())
                if not (domains and value.context) or value.context["domain"] in domains
            ]
            if not fitting:
                return WILDCARD
            parts = [rng.choice(fitting)]
        case Alternative():
            parts = [rng.choice(item.items)]
        case Permutation():
            parts = rng.sample(item.items, len(item.items))
        case Group():
            parts = item.items
        case _:
            return item.text
    return "".join(_draw(rng, part, intents, block) for part in parts)
