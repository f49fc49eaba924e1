"""Telling a grammar's author what may not be heard as it was meant."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from olgm.grammar import Grammar
from olgm.grammar.homophones import Entry
from olgm.lexicon.dictionary import Phones
from olgm.lexicon.rivals import mean_the_same

MAX_LISTED = 20  # pairs of homophones
MAX_ALIKE = 5  # names that differ only in their digits; more are a range with a unit


def give_notices(grammar: Grammar, spellings: Mapping[str, Sequence[Phones]]) -> None:
    """Log what is doubtful in a grammar that a model has read."""
    if not grammar.gives_notices:
        return
    odd = grammar.odd_names()
    shapes = Counter(map(_shape, odd))
    names = [f"{name}: {' '.join(odd[name])}" for name in odd if shapes[_shape(name)] <= MAX_ALIKE]
    _notice(
        "These names hold digits or symbols, and are read as shown. Write one that is said another "
        "way as it is said, or put it whole in your dictionary (--dictionary FILE)",
        names,
    )
    pairs: dict[object, str] = {}
    for one, other in sorted(grammar.homophones(spellings), key=lambda pair: len(pair[0].text)):
        if not mean_the_same(one.meaning, other.meaning, grammar.language):
            # Two names clash wherever their list is used, and once is enough to say so.
            differing = frozenset(one.text.split()) ^ frozenset(other.text.split())
            pairs.setdefault(differing or one.text, _describe(one, other))
    more = [f"and {len(pairs) - MAX_LISTED:,} more"] if len(pairs) > MAX_LISTED else []
    _notice(
        "These entries sound the same but mean different things, so no speech can choose between "
        "them. Reword or remove one of each pair",
        [*pairs.values()][:MAX_LISTED] + more,
    )


def _shape(name: str) -> str:
    return re.sub("[0-9]+", "0", name)


def _describe(one: Entry, other: Entry) -> str:
    if one.text != other.text:
        return f'"{one.text}" and "{other.text}"'
    first, second = ({"intent": each.meaning.intent, **each.meaning.slots} for each in (one, other))
    name = next((n for n in first | second if first.get(n) != second.get(n)), "intent")
    return f'"{one.text}", whose {name} is {first.get(name)!r} or {second.get(name)!r}'


def _notice(heading: str, lines: list[str]) -> None:
    if lines:
        logging.getLogger("olgm").warning("%s:\n  %s", heading, "\n  ".join(lines))
