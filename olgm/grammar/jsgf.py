"""Reading the text of one JSGF file into rules."""

import math
import re
from functools import cache
from pathlib import Path

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from olgm.errors import OlgmError
from olgm.grammar.expansions import (
    NULL,
    VOID,
    Expansion,
    Module,
    Reference,
    Repeated,
    Rule,
    Series,
    Tagged,
    one_of,
    optional,
    weighted,
)
from olgm.grammar.language import declared_language
from olgm.grammar.lists import LIKE_A_RANGE, numbers_between
from olgm.grammar.transducer import Tag

_NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{1,6})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?:,({_NUMBER}))?([^\d.,]*)")
# The header names an encoding and then a locale. Two letters alone can only be the locale.
_LOCALE = re.compile(r"#JSGF\s+\S+\s+(?:\S+\s+([^\s;]+)|([a-z]{2}(?:[-_][a-z]{2})?))\s*;", re.I)
_SUBSTITUTION = re.compile(r"([^:]*[^\W\d]):([^:]+)")  # Rhasspy's said:meant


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
    language = None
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
        elif isinstance(statement, Token) and (locale := _LOCALE.fullmatch(statement)):
            language = declared_language(locale[1] or locale[2], source)
    return Module(source, name, tuple(imports), rules, language)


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


def _range(token: Token) -> Expansion:
    if not (match := _RANGE.fullmatch("".join(token.split()))):
        advice = "write one like 0..100, or 0..100,5 for steps of 5"
        raise _MistakeError(token.line, f"{token[:40]!r} is not a range; {advice}")
    first, last, step, unit = match.groups()
    try:
        numbers = numbers_between(first, last, step or "1")
    except OlgmError as error:
        raise _MistakeError(token.line, error) from None
    if step and len(numbers) == 1:
        advice = "a comma starts the step, so write thousands and decimals as in 1500 and 2.5"
        raise _MistakeError(token.line, f"the step of {token} is longer than the range; {advice}")
    return one_of([number + unit for number in numbers])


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
            return one_of(items)
        if len(given) < len(options):
            raise _MistakeError(given[0].line, "only some alternatives have a weight; weigh all")
        weights = [_weight(token) for token in given]
        if not any(weights):
            raise _MistakeError(given[0].line, "every weight is zero; raise at least one")
        return weighted(weights, items)

    def alternative(
        self, weight: Token | None, *items: Expansion
    ) -> tuple[Token | None, Expansion]:
        items = tuple(item for item in items if item is not NULL)
        return weight, items[0] if len(items) == 1 else Series(items)

    def word(self, token: Token) -> Expansion:
        if match := _SUBSTITUTION.fullmatch(token):
            advice = f'write {match[1]} {{slot={match[2]}}} to set a slot, or "{token}" to say both'
            raise _MistakeError(token.line, f"a colon has no meaning in JSGF; {advice}")
        return _range(token) if LIKE_A_RANGE.search(token) else str(token)

    def numbers(self, token: Token) -> Expansion:
        return _range(token)

    def quoted(self, token: Token) -> Expansion:
        return Series(tuple(_unescape(token).split()))

    def reference(self, name: Token) -> Expansion:
        special: dict[str, Expansion] = {"<NULL>": NULL, "<VOID>": VOID}
        return special.get(str(name), Reference(name[1:-1], name.line or 0))

    def optional(self, item: Expansion) -> Expansion:
        return optional(item)

    def any_number(self, item: Expansion) -> Expansion:
        return optional(Repeated(item))

    def repeated(self, item: Expansion) -> Expansion:
        return Repeated(item)

    def tagged(self, item: Expansion, tag: Token) -> Expansion:
        name, equals, value = _unescape(tag).partition("=")
        return Tagged(item, Tag(name.strip(), value.strip() if equals else None))


@cache
def _parser() -> Lark:
    syntax = Path(__file__).with_suffix(".lark").read_text("utf-8")
    return Lark(syntax, parser="lalr", transformer=_Builder())
