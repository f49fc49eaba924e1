"""Pronunciations for a grammar's words, from the model's dictionary and the user's own."""

import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, read_text
from olgm.grammar import Grammar
from olgm.grammar.language import ENGLISH, UNNAMED, Language
from olgm.grammar.text import Reader, spoken_words, unaccented, whole_forms
from olgm.lexicon.dictionary import VARIANT, Dictionary, Phones, open_dictionary
from olgm.lexicon.guess import GUESSES, guess_pronunciations

MAX_USER_BYTES = 8 * MEGABYTE
MAX_PHONES = 100  # in one pronunciation
MAX_GUESSED = 10_000  # words in one grammar

UserDictionary = StrPath | Mapping[str, str | Sequence[str]]
Entries = dict[str, list[Phones]]

_ENGLISH_PHONES = {"AE", "ER", "TH"}
_ENGLISH_DIGITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_POSSESSIVES: dict[str, Phones] = {
    **dict.fromkeys(("P", "T", "K", "F", "TH"), ("S",)),
    **dict.fromkeys(("S", "Z", "SH", "ZH", "CH", "JH"), ("IH", "Z")),
}
_COMMENT = re.compile(r"^\s*(#|;;|//).*|\s(#|//).*")
_FIELD = re.compile(r'[^\s,;|"=/]+')  # separators and quotes count as spaces
_HEADER = re.compile(r"\W*words?\W+(phones?|phonemes?|pronunciations?)\W*", re.IGNORECASE)


class _Row(NamedTuple):
    place: str
    word: str
    sounds: list[str]
    may_be_title: bool = False


def pronounce(
    words: Sequence[str],
    dictionary: StrPath,
    user_dictionary: UserDictionary | None,
    phones: Collection[str],
) -> Entries:
    """Every pronunciation of each word: the model's and then the user's, or else guesses."""
    known = set(phones)
    own = _user_entries(user_dictionary, known, set(words))
    found = _look_up(words, dictionary, own, known)
    language = _language(open_dictionary(dictionary), known)
    for word, ways in found.items():
        ways += [way for way in _variants(word, language) if way not in ways and known >= set(way)]
    missing = [word for word, ways in found.items() if not ways]
    if missing and language.is_english:
        owners = _look_up([w[:-2] for w in missing if w.endswith("'s")], dictionary, own, known)
        found |= _guesses(missing, owners, open_dictionary(dictionary), known)
    if unsaid := [word for word in missing if not found[word]]:
        raise OlgmError(
            f"grammar: no pronunciation for {', '.join(unsaid)}. Write each as the words that are "
            "said, or add a line with the word and its phones to your dictionary (--dictionary "
            f"FILE). The model's phones are {_phone_list(known)}"
        )
    if missing:
        logging.getLogger("olgm").warning(
            "The dictionary lacks these words, so they are guessed. Check the spelling, and "
            "put any line that is wrong, corrected, in your own (--dictionary FILE):\n%s",
            "\n".join(f"  {word} {' '.join(found[word][0])}" for word in missing),
        )
    return found


def read_grammar(
    grammar: Grammar,
    dictionary: StrPath,
    user_dictionary: UserDictionary | None,
    phones: Collection[str],
) -> Grammar:
    """The grammar in the dictionaries' language, with the tokens that they list whole."""
    known = set(phones)
    language = grammar.language_with(_language(open_dictionary(dictionary), known))
    forms = [form for token in grammar.tokens for form in whole_forms(token)]
    own = _user_entries(user_dictionary, known, set(forms))
    whole = [form for form, ways in _look_up(forms, dictionary, own, known).items() if ways]
    pieces = {
        form: [w for c in Reader(language=language).pieces(form) for w in c[0]] for form in whole
    }
    listed = _look_up([word for form in whole for word in pieces[form]], dictionary, own, known)
    unsplit = [form for form in whole if not all(listed[word] for word in pieces[form])]
    return grammar.read_by(Reader(frozenset(whole), frozenset(unsplit), language))


def _look_up(words: Sequence[str], dictionary: StrPath, own: Entries, known: set[str]) -> Entries:
    built_in = open_dictionary(dictionary)
    # A dictionary that has no accents at all spells "café" as "cafe".
    spellings = {word: unaccented(word) if built_in.is_ascii else word for word in words}
    listed = built_in.look_up(list(spellings.values()))
    for word, ways in listed.items():
        if not all(0 < len(way) <= MAX_PHONES and known.issuperset(way) for way in ways):
            raise OlgmError(
                f"{dictionary}: an entry for {word!r} is not 1 to {MAX_PHONES} of the model's "
                "phones; use the dictionary that belongs to the model"
            )
    return {
        word: list(dict.fromkeys(listed[spelling] + own.get(word, [])))
        for word, spelling in spellings.items()
    }


def _language(dictionary: Dictionary, known: set[str]) -> Language:
    """A small English dictionary may lack the digits, and an old one has its own phone names."""
    is_english = known >= _ENGLISH_PHONES or (
        dictionary.is_ascii and all(dictionary.look_up(_ENGLISH_DIGITS).values())
    )
    return ENGLISH if is_english else UNNAMED


def _variants(word: str, language: Language) -> list[Phones]:
    """The language's other ways to say a word, or the word that it is the plural of."""
    if word in language.variants or not word.endswith("s"):
        return language.variants.get(word, [])
    stem = re.sub("ies$", "y", word).removesuffix("s")
    stem = stem.removesuffix("'") if len(stem) > 1 else ""  # "hs" is no plural, as "h's" is
    return [_with_s(way) for way in language.variants.get(stem, ())]


def _with_s(way: Phones) -> Phones:
    return way + _POSSESSIVES.get(way[-1], ("Z",))


def _guesses(
    words: Sequence[str], owners: Entries, dictionary: Dictionary, known: set[str]
) -> Entries:
    """`owners` has the listed pronunciations of the names in possessives, as in "Siobhan's"."""
    if len(words) > MAX_GUESSED:
        raise OlgmError(
            f"grammar: the dictionary lacks {len(words):,} of its words, such as {words[0]!r}, "
            f"past the limit of {MAX_GUESSED:,} guesses; add them to your own (--dictionary FILE)"
        )
    guesses = guess_pronunciations([unaccented(word) for word in words])
    for word, ways in guesses.items():
        if ways and not re.search("[aeiouy']", word):  # an abbreviation, said letter by letter
            letters = dictionary.look_up(word)
            if all(letters.values()):
                ways.insert(0, tuple(phone for letter in word for phone in letters[letter][0]))
    for name, ways in owners.items():
        if ways:
            guesses[unaccented(name) + "'s"] = list(map(_with_s, ways))
    usable = {
        word: [way for way in dict.fromkeys(ways) if len(way) <= MAX_PHONES and known >= set(way)]
        for word, ways in guesses.items()
    }
    return {word: usable[unaccented(word)][:GUESSES] for word in words}


def _user_entries(dictionary: UserDictionary | None, known: set[str], used: set[str]) -> Entries:
    """A word with a phone that the model lacks is an error only if it is `used`."""
    if dictionary is None:
        return {}
    names = {phone.upper(): phone for phone in known} | {phone: phone for phone in known}
    entries: Entries = {}
    rows = _mapping_rows(dictionary) if isinstance(dictionary, Mapping) else _file_rows(dictionary)
    for place, word, sounds, may_be_title in rows:
        # CMUdict marks stress with a digit, which the models leave out.
        way = [names.get(sound) or names.get(sound.upper().rstrip("012"), "") for sound in sounds]
        if may_be_title and not (way and all(way)):
            continue
        if not 0 < len(sounds) <= MAX_PHONES:
            raise OlgmError(
                f"{place}: {word[:40]!r} needs 1 to {MAX_PHONES} phones after it; "
                "write a word and its phones, as in: hello HH AH L OW"
            )
        word = VARIANT.sub("", word)
        forms = (*whole_forms(word), " ".join(spoken_words(word)))
        if "" in way and used.isdisjoint(forms):
            continue
        if "" in way:
            raise OlgmError(
                f"{place}: {sounds[way.index('')][:40]!r} is not a phone of the "
                f"model; write one word and then phones from {_phone_list(known)}"
            )
        for form in forms:
            entries.setdefault(form, []).append(tuple(way))
    return entries


def _file_rows(path: StrPath) -> Iterator[_Row]:
    if not isinstance(path, str | os.PathLike):
        raise OlgmError('dictionary: pass a file\'s path, or a mapping like {"kodi": "K OW D IY"}')
    lines = read_text(path, MAX_USER_BYTES).splitlines()
    header = next((i for i, line in enumerate(lines, 1) if _HEADER.fullmatch(line)), 0)
    for number, line in enumerate(lines, 1):
        if (fields := _FIELD.findall(_COMMENT.sub("", line))) and not _HEADER.fullmatch(line):
            yield _Row(f"{path}, line {number}", fields[0], fields[1:], number < header)


def _mapping_rows(mapping: Mapping[str, str | Sequence[str]]) -> Iterator[_Row]:
    for word, given in mapping.items():
        ways = given if isinstance(given, list | tuple) else [given]
        texts = [way.split() for way in ways if isinstance(way, str)]
        # ["K", "OW"] is far likelier one pronunciation, split, than two of one phone each.
        split = len(texts) > 1 and all(len(text) == 1 for text in texts)
        split = split and not all(text[0][:1].upper() in "AEIOU" for text in texts)  # as "a" has
        if (
            not (isinstance(word, str) and len(word.split()) == 1)
            or len(texts) < len(ways)
            or split
        ):
            raise OlgmError(
                f"dictionary, entry {word!r}: give one word, and each way to say it as one string, "
                'as in {"sonoff": ["S AA N AO F", "S OW N AO F"]}'
            )
        yield from (_Row("dictionary", word, sounds) for sounds in texts or [[]])


def _phone_list(known: set[str]) -> str:
    return " ".join(sorted(phone for phone in known if not phone.startswith("+")))
