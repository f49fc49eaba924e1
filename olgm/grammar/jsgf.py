"""Reading the text of one JSGF file into rules."""

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from olgm.errors import OlgmError
from olgm.grammar.transducer import Tag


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


Expansion = str | Reference | Series | Alternatives | Repeated | Tagged
NULL, VOID = Series(()), Alternatives(())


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


class _MistakeError(Exception):
    """Holds a line number and what is wrong there."""


def read_module(text: str, source: str) -> Module:
    """Parse JSGF text, without following its imports."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    try:
        statements = _parser().parse(text).children
    except UnexpectedInput as error:
        raise OlgmError(f"{source}, line {error.line}: {_explain(error, text)}") from None
    except _MistakeError as error:
        raise OlgmError("{}, line {}: {}".format(source, *error.args)) from None
    name, imports, rules = "", list[Reference](), dict[str, Rule]()
    for statement in statements:
        if isinstance(statement, Reference):
            imports.append(statement)
        elif isinstance(statement, Rule):
            if (first := rules.setdefault(statement.name, statement)) is not statement:
                raise OlgmError(
                    f"{source}, line {statement.line}: <{first.name}> is already defined on line "
                    f"{first.line}; join the two with | or rename one"
                )
        elif isinstance(statement, Token) and statement.type == "WORD":
            name = str(statement)
    return Module(source, name, tuple(imports), rules)


def _explain(error: UnexpectedInput, text: str) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return "the file ends inside a statement; close its brackets and end it with ;"
    found = text[error.pos_in_stream or 0 :][:30].split("\n")[0]
    if found.startswith("="):
        return "unexpected =; end the rule before this one with ; or put the = in quotes"
    return (
        f"unexpected {found!r}; a rule reads like public <name> = words | other words; with "
        "every bracket, quote and comment closed and no alternative empty"
    )


def _unescape(token: Token) -> str:
    return re.sub(r'\\([\\"{}])', r"\1", token[1:-1])


def _weight(token: Token) -> float:
    try:
        weight = float(token[1:-1].strip().rstrip("fFdD"))  # Java's suffixes
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise _MistakeError(token.line, f"{token[:30]} is not a weight; write one like /2.5/")
    return weight


@v_args(inline=True)
class _Builder(Transformer[Token, object]):
    """One method for each rule of jsgf.lark."""

    def name(self, word: Token) -> Token:
        return word

    def import_(self, name: Token) -> Reference:
        return Reference(name[1:-1], name.line or 0)

    def rule(self, public: Token | None, name: Token, expansion: Expansion) -> Rule:
        if name in ("<NULL>", "<VOID>"):
            raise _MistakeError(name.line, f"{name} is built in; give the rule another name")
        return Rule(name[1:-1], name.line or 0, public is not None, expansion)

    def alternatives(self, *options: tuple[Token | None, Expansion]) -> Expansion:
        given = [weight for weight, _ in options if weight is not None]
        items = [item for _, item in options]
        if not given:
            return Alternatives(tuple((0.0, item) for item in items)) if items[1:] else items[0]
        if len(given) < len(options):
            raise _MistakeError(given[0].line, "only some alternatives have a weight; weigh all")
        weights = [_weight(token) for token in given]
        if not (largest := max(weights)):
            raise _MistakeError(given[0].line, "every weight is zero; raise at least one")
        pairs = zip(weights, items, strict=True)
        return Alternatives(tuple((math.log(w) - math.log(largest), i) for w, i in pairs if w))

    def alternative(
        self, weight: Token | None, *items: Expansion
    ) -> tuple[Token | None, Expansion]:
        items = tuple(item for item in items if item is not NULL)
        return weight, items[0] if len(items) == 1 else Series(items)

    def word(self, token: Token) -> Expansion:
        return str(token)

    def quoted(self, token: Token) -> Expansion:
        return Series(tuple(_unescape(token).split()))

    def reference(self, name: Token) -> Expansion:
        special: dict[str, Expansion] = {"<NULL>": NULL, "<VOID>": VOID}
        return special.get(str(name), Reference(name[1:-1], name.line or 0))

    def optional(self, item: Expansion) -> Expansion:
        return Alternatives(((0.0, item), (0.0, NULL)))

    def any_number(self, item: Expansion) -> Expansion:
        return Alternatives(((0.0, Repeated(item)), (0.0, NULL)))

    def repeated(self, item: Expansion) -> Expansion:
        return Repeated(item)

    def tagged(self, item: Expansion, tag: Token) -> Expansion:
        name, equals, value = _unescape(tag).partition("=")
        return Tagged(item, Tag(name.strip(), value.strip() if equals else None))


@cache
def _parser() -> Lark:
    syntax = Path(__file__).with_suffix(".lark").read_text("utf-8")
    return Lark(syntax, parser="lalr", transformer=_Builder())
