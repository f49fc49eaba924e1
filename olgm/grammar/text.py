"""From text as it is typed to words as they are spoken."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from olgm.grammar import numerals
from olgm.grammar.language import ENGLISH, Language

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
_CAPITALS = re.compile(r"(?<![^\W\d_])([A-Z]{2,8})('?s)?(?![^\W\d_])")  # as in LED and LEDs
_CODE = re.compile(r"[a-z][0-9]|[0-9][a-z]")  # as in mp3 and ESP32
_STYLED = re.compile(r"(?<=[a-z])[$!](?=[a-z])")  # as in Ke$ha and P!nk
_ODD = re.compile(r"[a-z][0-9]|[0-9][a-z]|[a-z][^\w\s'.,-]+\w|[a-z][$+#*]|[$#*@][a-z]")
_COUNTED = re.compile("act|book|chapter|class|episode|level|part|phase|stage|type|volume|war")
_FOREIGN_NUMERAL = re.compile(r"((?:(?<!\w)-)?[0-9]+(?:[.,:/][0-9]+)*)")
_AROUND = "\"'()[]{}<>,;:!?\u201c\u201d"


class Reader(NamedTuple):
    """How one model reads typed text.

    Its dictionary lists the `whole` tokens, which may also be said piece by piece unless they are
    `unsplit`. What has no known name in the `language` stays as typed.
    """

    whole: frozenset[str] = frozenset()
    unsplit: frozenset[str] = frozenset()
    language: Language = ENGLISH

    def whole_word(self, token: str) -> str | None:
        """The dictionary's entry for all of `token`, if it has one."""
        forms = whole_forms(token) if self.whole else ()
        return next((form for form in forms if form in self.whole), None)

    def pieces(self, token: str) -> tuple[Choice, ...]:
        """The pieces of `token` in order, each with the ways to say it."""
        if (word := self.whole_word(token)) and word in self.unsplit:
            return (((word,),),)
        if token.isascii() and token.isalpha() and token[1:].islower():
            return (((token.lower(),),),)
        if self.language.is_english:
            return _english_readings(token)
        return _foreign_readings(token, self.language.code)

    def ways(self, token: str, is_name: bool, before: str) -> list[Sequence[Choice]]:
        """Each way to cut `token` into pieces, where the token `before` it is known.

        Names come from other programs, so their stray symbols are passed over in silence.
        """
        pieces = self.pieces(token)
        ways: list[Sequence[Choice]]
        ways = [[p for p in pieces if not (is_name and self.is_stray(p))] or [((),)]]
        if (whole := self.whole_word(token)) and whole not in self.unsplit:
            ways.insert(0, [((whole,),)])
        if before and self.language.is_english and _counts(before, letter := token.rstrip(".,:")):
            ways.append([_choice(numerals.roman(letter.lower()))])
        return ways

    def is_stray(self, piece: Choice) -> bool:
        """Whether `piece` is a sign that has no name in the language."""
        return bool(piece[0]) and (is_symbol(piece[0][0]) or piece[0][0] in _SYMBOLS)

    def is_odd(self, token: str) -> bool:
        """Whether `token` mixes letters with digits or symbols, so that its reading is a guess."""
        if token.isalpha() or not _ODD.search(text := _retyped(token).lower().strip(_AROUND)):
            return False
        return not self.whole_word(token) and any(kind == "word" for kind, _ in _pieces(text))


PLAIN = Reader()


def spoken_words(text: str, reader: Reader = PLAIN) -> Words:
    """The plainest reading of `text`: lower case, numerals spelled out, punctuation gone."""
    return tuple(word for choice in readings(text, reader) for word in choice[0])


def unaccented(word: str) -> str:
    """`word` without its accents, for a model that has none."""
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def readings(text: str, reader: Reader = PLAIN) -> list[Choice]:
    """The pieces of `text` in order, each with the ways to say it."""
    return [choice for token in text.split() for choice in reader.pieces(token)]


def with_roman_capitals(text: str) -> str:
    """`text` with each word that may be a Roman numeral in capitals, which makes it one."""
    return re.sub(r"\b[ivxl]+\b", lambda word: word[0].upper(), text, flags=re.IGNORECASE)


def whole_forms(token: str) -> Words:
    """How a dictionary may list a token that is more than one plain word, as "wi-fi" or "vs."."""
    if token.isalpha():
        return ()
    form = _retyped(token).lower().strip(_AROUND)
    forms = dict.fromkeys([form, form.rstrip(_AROUND + ".")])
    return tuple(f for f in forms if re.search(r"[^\w']|[\d_]", f) and not re.search(r"\s", f))


def is_symbol(word: str) -> bool:
    """Whether `word` is a sign, such as an emoji, that has no usual name."""
    return len(word) == 1 and unicodedata.category(word)[0] == "S" and word not in _SYMBOLS


def _retyped(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_RETYPED)).replace("\u2044", "/")


def _counts(before: str, letter: str) -> bool:
    """Whether one letter may be a numeral, as in "Rocky V" and "part I" but not in "May I"."""
    after_name = letter != "I" and len(before) > 2 and before.istitle()
    return letter in ("I", "V", "X") and (after_name or bool(_COUNTED.fullmatch(before.lower())))


@lru_cache(maxsize=4096)
def _foreign_readings(token: str, language: str) -> tuple[Choice, ...]:
    choices = []
    for place, part in enumerate(_FOREIGN_NUMERAL.split(_retyped(token).lower())):
        if place % 2:
            choices.append(_choice(numerals.spelled(part, language) or [part]))
        else:
            choices += [_choice([_as_typed(kind, piece)]) for kind, piece in _pieces(part)]
    return tuple(choices)


@lru_cache(maxsize=4096)
def _english_readings(token: str) -> tuple[Choice, ...]:
    typed = _retyped(token)
    text = _STYLED.sub(lambda sign: {"$": "s", "!": "i"}[sign[0]], typed.lower())
    spelled = {
        match[0].lower(): [" ".join(match[1].lower()) + "'s" * bool(match[2])]
        for match in _CAPITALS.finditer(typed)
    }
    if _CODE.search(text):
        short = re.findall(r"[a-z]+|[0-9]+", text)
        spelled |= {p: [" ".join(p)] for p in short if p.isalpha() and len(p) <= 3}
        spelled |= {p: numerals.one_by_one(p) for p in short if p.isdigit() and len(p) == 2}
    return tuple(
        _choice((_roman(piece, typed) or _ways(kind, piece)) + spelled.get(piece, []))
        for kind, piece in _pieces(text)
    )


def _roman(piece: str, typed: str) -> list[str]:
    if len(piece) < 2 or piece not in numerals.ROMAN or piece.upper() not in typed:
        return []
    may_be_a_name = "l" in piece or piece in ("vi", "xi")
    return [piece] * may_be_a_name + numerals.roman(piece)


def _as_typed(kind: str, text: str) -> str:
    return "" if kind in ("range", "dot") or text == "/" else text


def _choice(ways: Iterable[str]) -> Choice:
    return tuple(dict.fromkeys(tuple(way.split()) for way in ways))


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    while match := _PIECE.search(text, position):
        position = match.end()
        if match.lastgroup != "word":
            yield str(match.lastgroup), match[0]
        elif _is_letter(match[0]):
            position = _word_end(text, position)
            yield "word", text[match.start() : position].rstrip("'")
        elif unicodedata.category(match[0])[0] in "SN":
            # An unknown symbol stays a word, so the lexicon asks how it is said.
            yield "word", match[0]


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def _word_end(text: str, position: int) -> int:
    while position < len(text) and (_is_letter(text[position]) or text[position] == "'"):
        position += 1
    return position


def _ways(kind: str, text: str) -> list[str]:
    match kind:
        case "word":
            return [text]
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


def can_be_said(choices: Iterable[Choice], words: Words) -> bool:
    """Whether taking one way from each choice can give exactly `words`."""
    ends = {0}
    for ways in choices:
        ends = {at + len(way) for at in ends for way in ways if words[at : at + len(way)] == way}
    return len(words) in ends
