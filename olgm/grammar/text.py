"""From text as it is typed to words as they are spoken."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from olgm.grammar import numerals

Words = tuple[str, ...]
Choice = tuple[Words, ...]  # the ways to say one piece of text, the plainest first

_CURRENCIES = {"$": ("dollar", "cent"), "€": ("euro", "cent"), "£": ("pound", "")}
_SYMBOLS = {
    "&": ["and"],
    "%": ["percent"],
    "+": ["plus"],
    "=": ["equals"],
    "@": ["at"],
    "#": ["number", "hash", "pound"],
    "*": ["star", "times"],
    "/": ["", "slash", "or"],
    "°": ["degrees", "degree"],
    "°c": ["degrees celsius", "degree celsius", "degrees"],
    "°f": ["degrees fahrenheit", "degree fahrenheit", "degrees"],
    "\N{MULTIPLICATION SIGN}": ["times", "by"],
    "÷": ["divided by"],
    "§": ["section"],
    "\N{MINUS SIGN}": ["minus"],
    **{sign: [f"{name}s", name] for sign, (name, _) in _CURRENCIES.items()},
}
_RETYPED = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'"),
        **dict.fromkeys("\u2010\u2011\u2013", "-"),
        **dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff™®"),  # never heard
        **{sign: f" {sign}" for sign in "¼½¾⅓⅔⅛"},  # or 1½ would become 11/2
    }
)
_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
_PIECE = re.compile(
    rf"""
      (?P<money>    [$€£] {_NUMBER} (?:\.[0-9][0-9])? (?!\.?[0-9]) )
    | (?P<clock>    (?:[01]?[0-9]|2[0-4]) : [0-5][0-9] (?![0-9]) )
    | (?P<fraction> [0-9]{{1,3}} / [0-9]{{1,3}} (?![0-9]) )
    | (?P<ordinal>  {_NUMBER} (?:st|nd|rd|th) \b )
    | (?P<decade>   [0-9]{{1,3}} 0 '?s \b )
    | (?P<decimal>  (?:{_NUMBER}|(?<![\w.])) \. [0-9]+ )
    | (?P<whole>    {_NUMBER} )
    | (?P<minus>    (?<![\w%°-]) - (?=[$€£.]?[0-9]) )
    | (?P<range>    (?<=[0-9]) - (?=[0-9]) )
    | (?P<dot>      (?<=\w\w) \. (?=\w\w) | (?<=[0-9]) \. (?=[0-9]) )
    | (?P<meridiem> (?<=[0-9]) [ap]m \b )
    | (?P<symbol>   °[cf]\b | [{re.escape("".join(s for s in _SYMBOLS if len(s) == 1))}] )
    | (?P<word>     [^\s0-9] )
    """,
    re.VERBOSE,
)


def spoken_words(text: str) -> Words:
    """The plainest reading of `text`: lower case, numerals spelled out, punctuation gone."""
    return tuple(word for choice in readings(text) for word in choice[0])


def unaccented(word: str) -> str:
    """`word` without its accents, for a model that has none."""
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def readings(text: str) -> list[Choice]:
    """The pieces of `text` in order, each with the ways to say it."""
    return [choice for token in text.split() for choice in _token_readings(token)]


def _token_readings(text: str) -> list[Choice]:
    if text.isascii() and text.isalpha():
        return [((text.lower(),),)]
    text = unicodedata.normalize("NFKC", text.translate(_RETYPED)).lower()
    return [_choice(ways) for ways in _pieces(text.replace("\N{FRACTION SLASH}", "/"))]


def _choice(ways: Iterable[str]) -> Choice:
    return tuple(dict.fromkeys(tuple(way.split()) for way in ways))


def _pieces(text: str) -> Iterator[list[str]]:
    position = 0
    while match := _PIECE.search(text, position):
        position = match.end()
        if match.lastgroup != "word":
            yield _ways(str(match.lastgroup), match[0])
        elif _is_letter(match[0]):
            position = _word_end(text, position)
            yield [text[match.start() : position].rstrip("'")]
        elif unicodedata.category(match[0])[0] in "SN":
            # An unknown symbol stays a word, so the lexicon asks how it is said.
            yield [match[0]]


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def _word_end(text: str, position: int) -> int:
    while position < len(text) and (_is_letter(text[position]) or text[position] == "'"):
        position += 1
    return position


def _ways(kind: str, text: str) -> list[str]:
    match kind:
        case "money":
            return _money(text)
        case "clock":
            return numerals.clock(*text.split(":"))
        case "fraction":
            return numerals.fraction(*text.split("/"))
        case "ordinal":
            return numerals.ordinal(text[:-2])
        case "decade":
            ways = numerals.whole(text.rstrip("'s"))
            return [re.sub("y$", "ie", way) + "s" for way in ways if not way.endswith(("o", "oh"))]
        case "decimal":
            return numerals.decimal(*text.split("."))
        case "whole":
            return numerals.whole(text)
        case "minus":
            return ["minus", "negative"]
        case "range":
            return ["", "to", "dash"]
        case "dot":
            return ["dot", "point", ""]
        case "meridiem":
            return [" ".join(text)]
    return _SYMBOLS[text]


def _money(text: str) -> list[str]:
    unit, small_unit = _CURRENCIES[text[0]]
    digits, _, cents = text[1:].partition(".")
    amounts = numerals.whole(digits)
    ways = [f"{amount} {unit}{'s' * (digits != '1')}" for amount in amounts]
    if not cents.strip("0"):
        return [*ways, f"{amounts[0]} {unit}"]
    change = numerals.whole(cents.lstrip("0"))[0]
    named = f"{change} {small_unit}{'s' * (cents != '01')}" if small_unit else f"{change} pence"
    endings = (named, f"and {named}", change)
    short = named if digits == "0" else f"{amounts[0]} {numerals.whole(cents)[-1]}"
    return [*(f"{way} {end}" for way in ways for end in endings), f"{amounts[0]} {change}", short]
