"""Reading the script in an SRGS tag into assignments. Nothing is ever run."""

import re
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from olgm.grammar.semantics import LATEST, Assignment, Path, Read, Scalar

MAX_PATH = 20  # properties, one inside another

_Assignments = list[Assignment]


def read_script(text: str) -> tuple[Assignment, ...] | None:
    """What a script assigns, or None if it does anything else."""
    try:
        return cast(tuple[Assignment, ...], _parser().parse(text))
    except (UnexpectedInput, _UnsupportedError):
        return None


class _UnsupportedError(Exception):
    pass


def _under(path: Path, value: _Assignments) -> _Assignments:
    if any(len(path + each.path) > MAX_PATH for each in value):
        raise _UnsupportedError
    return [Assignment(path + each.path, each.terms) for each in value]


@v_args(inline=True)
class _Builder(Transformer[Token, object]):
    """One method for each rule of scripts.lark. A value is the assignments that make it `out`."""

    def start(self, *statements: _Assignments) -> tuple[Assignment, ...]:
        return tuple(each for statement in statements for each in statement)

    def assign(self, path: Path, value: _Assignments) -> _Assignments:
        return _under(path, value)

    def append(self, path: Path, value: _Assignments) -> _Assignments:
        # The right side is summed first, which matters where numbers are joined to a string.
        summed = ("+=",)
        return [
            *_under(summed, value),
            Assignment(path, (Read("", path), Read("", summed))),
            Assignment(summed, ()),
        ]

    def members(self, *members: _Assignments) -> _Assignments:
        value = [each for member in members for each in member]
        reads = (term for each in value for term in each.terms if isinstance(term, Read))
        if any(not (read.rule or read.text) for read in reads):  # it is emptied before it is read
            raise _UnsupportedError
        return [Assignment((), ()), *value]

    def member(self, name: str, value: _Assignments) -> _Assignments:
        return _under((str(name),), value)

    def sum(self, *terms: Scalar | Read) -> _Assignments:
        return [Assignment((), terms)]

    def number(self, token: Token) -> Decimal:
        return Decimal(token)

    def truth(self, token: Token) -> str:
        return str(token)

    def own(self, path: Path) -> Read:
        return self.other("", path)

    def other(self, rule: str, path: Path) -> Read:
        if "length" in path:  # which every string has, with no tag to set it
            raise _UnsupportedError
        return Read(rule, path)

    def text(self, rule: str = "") -> Read:
        return Read(rule, text=True)

    def rule(self, name: str = LATEST) -> str:
        return str(name)

    def path(self, *names: str) -> Path:
        return tuple(map(str, names))

    def string(self, token: Token) -> str:
        return re.sub(r"\\(.)", r"\1", token[1:-1])


@cache
def _parser() -> Lark:
    syntax = files(__package__).joinpath("scripts.lark").read_text("utf-8")
    return Lark(syntax, parser="lalr", transformer=_Builder())
