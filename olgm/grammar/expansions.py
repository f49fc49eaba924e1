"""Rules as JSGF and SRGS both state them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from olgm.grammar.language import Language
from olgm.grammar.lists import Item
from olgm.grammar.transducer import Anything, Tag


class Reference(NamedTuple):
    name: str
    line: int


class Series(NamedTuple):
    items: tuple["Expansion", ...]


class Alternatives(NamedTuple):
    options: tuple[tuple[float, "Expansion"], ...]  # each with its natural-log weight


class Repeated(NamedTuple):
    """Once or more."""

    item: "Expansion"


class Tagged(NamedTuple):
    item: "Expansion"
    tag: Tag


class Answer(NamedTuple):
    """A ready-made rule, for so many characters. With `most` at 0 there is no limit."""

    kind: str
    least: int = 1
    most: int = 0


Expansion = str | Item | Reference | Series | Alternatives | Repeated | Tagged | Answer | Anything
NULL, VOID = Series(()), Alternatives(())
GARBAGE = Alternatives(((0.0, NULL), (0.0, Anything())))


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    line: int
    public: bool
    expansion: Expansion


@dataclass(frozen=True, eq=False)
class Module:
    """One file: `source` is what messages call it, and `name` what it calls itself."""

    source: str
    name: str
    imports: tuple[Reference, ...]
    rules: dict[str, Rule]
    language: Language | None = None
    has_values: bool = False  # whether each rule has a value of its own, as with SRGS's tags


def one_of(items: Sequence[Expansion]) -> Expansion:
    return items[0] if len(items) == 1 else Alternatives(tuple((0.0, item) for item in items))


def optional(item: Expansion) -> Expansion:
    return one_of([item, NULL])


def weighted(weights: Sequence[float], items: Sequence[Expansion]) -> Expansion:
    """The heaviest alternative costs nothing, and one of no weight is left out."""
    pairs = zip(weights, items, strict=True)
    largest = max(weights, default=0)
    return Alternatives(tuple((math.log(w) - math.log(largest), i) for w, i in pairs if w))
