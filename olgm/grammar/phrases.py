"""Lists of phrases, given in Python or saved one to a line."""

import re
from collections.abc import Iterable
from itertools import groupby

from olgm.errors import OlgmError
from olgm.grammar.language import Language
from olgm.grammar.lists import LIKE_A_RANGE
from olgm.grammar.transducer import END, START, Transducer

MAX_LENGTH = 10_000  # characters in one phrase
MAX_WORDS = 150_000  # in all; about what the largest graph holds

_COMMENT = re.compile(r"#(?![0-9])|//|```|sep=.?$")  # with Markdown's fence and Excel's hint
_LIST_MARKER = re.compile(r"([-*•]|[0-9]+[.)])\s+")
_COLUMNS = re.compile(r";|,[^\s0-9]|[^0-9],\S|\S\t\S")
_TITLE = re.compile(r"phrases?|.*:", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\ufeff]")
_RULE_SYNTAX = re.compile(r"[|<>\[\]{}]|/[0-9.e-]{1,12}/(?![0-9])|(?<=[0-9]) ?\.\.(?= ?-?[0-9])")


def compile_phrases(
    phrases: Iterable[str], source: str, unit: str, language: Language | None = None
) -> Transducer:
    """A transducer of these phrases. Messages count them in `unit`s of `source`."""
    # Checking them all first refuses a bad list before any slow work is done.
    checked, words = [], 0
    for number, phrase in enumerate(phrases, 1):
        if problem := _problem(phrase):
            raise OlgmError(f"{source}, {unit} {number}: {problem}")
        if (words := words + len(phrase.split())) > MAX_WORDS:
            raise _too_long(source)
        checked.append(phrase)
    machine = Transducer(source, language)
    for phrase in checked:
        state = START
        for token in phrase.split():
            state = machine.say(state, token)
        if state != START:
            machine.skip(state, END)
    return machine


def phrase_lines(text: str, source: str) -> list[str]:
    """The phrase on each line, if any, without what spreadsheets and editors put around it."""
    lines = [line.strip().strip(",;").strip() for line in _CONTROL.sub("", text).splitlines()]
    title = _title([_unquoted(line) for line in lines if not _COMMENT.match(line)])
    lines = ["" if _COMMENT.match(line) else _unquoted(line) for line in lines]
    for number, line in enumerate(lines, 1):
        if sign := re.search(r"\s(#|//)\s", line):
            raise OlgmError(
                f"{source}, line {number}: {sign[1]} may be a comment or a word; move a comment "
                "to a line of its own, or spell the word out"
            )
    if any(lines) and all(_COLUMNS.search(line) for line in lines if line):
        raise OlgmError(
            f"{source}: every line is split by commas, semicolons or tabs, like a table; "
            "keep only one phrase on each line"
        )
    if title:
        raise OlgmError(
            f"{source}, line {lines.index(title) + 1}: {title[:40]!r} may be a title; "
            "put # before it, or move it down if it is a phrase"
        )
    if all(_LIST_MARKER.match(line) for line in lines if line):
        return [_LIST_MARKER.sub("", line, count=1) for line in lines]
    return lines


def _too_long(source: str) -> OlgmError:
    return OlgmError(
        f"{source}: the phrases pass the limit of {MAX_WORDS:,} words in all; write what they "
        "share once, as JSGF rules, or split them and swap grammars between turns"
    )


def _title(lines: list[str]) -> str:
    """The first line, if it reads as a title or stands alone above one unbroken list."""
    blocks = [list(block) for filled, block in groupby(lines, bool) if filled]
    apart = len(blocks) == 2 and len(blocks[0]) == 1 < len(blocks[1])
    return blocks[0][0] if blocks and (apart or _TITLE.fullmatch(blocks[0][0])) else ""


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*+"', line) else line


def _problem(phrase: object) -> str | None:
    if not isinstance(phrase, str):
        return f"{phrase!r} is not text; pass strings"
    if len(phrase) > MAX_LENGTH:
        return f"longer than the limit of {MAX_LENGTH:,} characters; give one phrase at a time"
    if sign := _RULE_SYNTAX.search(phrase) or LIKE_A_RANGE.search(phrase):
        return f"{sign[0]} has no meaning in a list of phrases; write each one out, or use JSGF"
    return None
