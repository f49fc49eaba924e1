"""The usual readings of numerals, in English unless a language is named, the plainest first."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

LONGEST_CARDINAL = 12  # digits; anything longer is a code, not an amount
LONGEST_CODE = 3  # from this many digits on, a number may also be read digit by digit
ROMAN = {
    tens + units: 10 * ten + unit
    for ten, tens in enumerate(["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx"])
    for unit, units in enumerate(["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"])
    if ten or unit
}


def whole(digits: str) -> list[str]:
    """Readings of "7", "120", "1,500", "1984" or "007"."""
    grouped = "," in digits
    digits = digits.replace(",", "")
    if len(digits) > LONGEST_CARDINAL or (digits[0] == "0" and len(digits) > 1):
        return one_by_one(digits)
    number = int(digits)
    readings = _casual(_spell(number))
    if 100 < number < 10_000 and number % 1000:
        head, tail = _spell(number // 100), number % 100
        if not tail:
            readings.append(f"{head} hundred")
        elif not grouped:
            readings.append(f"{head} {_pair(tail)}")
    if not grouped and (len(digits) >= LONGEST_CODE or number == 0):
        readings += one_by_one(digits)
    return readings


def ordinal(digits: str) -> list[str]:
    """Readings of the digits in "21st"."""
    digits = digits.replace(",", "")
    if len(digits) > LONGEST_CARDINAL:
        return one_by_one(digits)
    return _casual(_spell(int(digits), "spellout-ordinal"))


def decimal(digits: str, places: str) -> list[str]:
    """Readings of "3.5" or ".25"."""
    heads = whole(digits) if digits else [""]
    if digits == "0":
        heads.append("")
    readings = [f"{head} point {tail}" for head in heads for tail in one_by_one(places)]
    if places == "5" and digits.strip("0"):
        readings.append(f"{heads[0]} and a half")
    return readings


def clock(hours: str, minutes: str) -> list[str]:
    """Readings of "7:30"."""
    hour, minute = _spell(int(hours)), int(minutes)
    if not minute:
        return [f"{hour} o'clock", hour, *([f"{hour} hundred"] if int(hours) > 12 else [])]
    past = {15: ["quarter past", "a quarter past"], 30: ["half past"]}.get(minute, [])
    return [f"{hour} {_pair(minute)}", *(f"{words} {hour}" for words in past)]


def fraction(above: str, below: str) -> list[str]:
    """Readings of "1/2", which may equally be two numbers, as in "24/7"."""
    top, bottom = int(above), int(below)
    pair = [f"{_spell(top)} {word} {_spell(bottom)}" for word in ("", "slash", "over")]
    if not 0 < top < bottom <= 10:
        return pair
    names = {2: ["half"], 4: ["quarter", "fourth"]}.get(bottom) or ordinal(below)
    if top > 1:
        return [*(f"{_spell(top)} {name}s" for name in names), *pair]
    article = "an" if bottom == 8 else "a"
    return [*(f"{one} {name}" for name in names for one in ("one", article, "and a", "")), *pair]


def roman(letters: str) -> list[str]:
    """Readings of "IV", as in a film's name or a king's."""
    return [_spell(ROMAN[letters]), f"the {ordinal(str(ROMAN[letters]))[0]}"]


def spelled(numeral: str, language: str) -> list[str]:
    """Readings of "21", "-3" or "2,5" in each gender and case, or none if they are not known."""
    if re.fullmatch(f"0[0-9]+|[0-9]{{{LONGEST_CARDINAL + 1},}}", numeral):
        digits = [way for digit in numeral for way in _rendered(digit, language)[:1]]
        return [" ".join(digits)] if digits else []
    if re.fullmatch("-?[0-9]{1,12}", numeral):
        return _rendered(numeral, language)
    # Three places may as well be thousands, since languages differ in their marks.
    if not (match := re.fullmatch("(-?)([0-9]{1,12})[.,]([0-9]{1,2})", numeral)):
        return []
    # The library misreads places in some languages, and drops them after a minus sign.
    sample, five, minus_five = ("".join(_rendered(n, language)[:1]) for n in ("2.5", "5", "-5"))
    ways = _rendered(f"{match[2]}.{match[3]}", language) if sample.endswith(five) else []
    return [minus_five.replace(five, way) for way in ways] if match[1] else ways


def _rendered(numeral: str, language: str) -> list[str]:
    if not (engine := _engine(language)):
        return []
    try:
        result = engine.format_number(numeral if "." in numeral else int(numeral))
    except Exception:  # where a language's rules fall short, the errors share no base class
        return []
    ways = (result.text, *result.text_by_ruleset.values())
    return [re.sub("[-,\u200b]", " ", way.lower()) for way in dict.fromkeys(ways)]


def _pair(number: int) -> str:
    """The last two digits of a year, a room or a time."""
    return _spell(number) if number >= 10 else f"oh {_spell(number)}"


def one_by_one(digits: str) -> list[str]:
    """Readings of a code."""
    reading = " ".join(_spell(int(digit)) for digit in digits)
    return [reading, reading.replace("zero", "oh")]


def _casual(reading: str) -> list[str]:
    """Add "and" before the last part, and "a" for a leading "one"."""
    last_part = r"\b(hundred|thousand|million) (?!.*(hundred|thousand|illion))"
    readings = [reading, re.sub(last_part, r"\1 and ", reading)]
    return readings + [re.sub(r"^one (?=hundred|thousand|.illion)", "a ", r) for r in readings]


@lru_cache(maxsize=1024)
def _spell(number: int, rules: str = "spellout-cardinal") -> str:
    engine = _engine("en")
    assert engine
    text = engine.format_number(number, ruleset_names=[rules]).text
    return " ".join(re.findall("[a-z]+", text))


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine  # slow to load, and most grammars have no numerals

    known = {name.lower(): name for name in RbnfEngine.get_supported_languages()}
    name = known.get(language.lower().replace("-", "_")) or known.get(language.partition("-")[0])
    return RbnfEngine.for_language(name) if name else None
