"""Verbs that one weak syllable turns into their opposites, as "unlock" does to "lock".

No false accept does more harm, and the scores of the plain verb alone barely show it. So the
opposite competes in the search, as a decoy pronunciation of the verb.
"""

from collections.abc import Collection, Mapping, Sequence

from olgm.grammar.dictionary import Phones

# A prefix, its phones, and the verbs that it reverses.
PREFIXES = [
    ("un", "AH N", "arm block bolt do dock fold follow freeze hide install latch link load lock"),
    ("un", "AH N", "mute pack pair pause pin plug register seal select share subscribe zip"),
    ("de", "D IY", "activate authorize compress couple energize pressurize register select"),
    ("dis", "D IH S", "allow approve arm charge connect continue engage mount"),
]


def opposites(
    pronunciations: Mapping[str, Sequence[Phones]], phones: Collection[str]
) -> dict[str, list[Phones]]:
    """By verb, how its opposites sound. Those that are words of the grammar need no decoy."""
    found: dict[str, list[Phones]] = {}
    for prefix, sounds, verbs in PREFIXES:
        for verb in verbs.split():
            said = prefix + verb in pronunciations or prefix in pronunciations  # "de-activate"
            if not said and set(sounds.split()) <= set(phones):
                for way in pronunciations.get(verb, ()):
                    found.setdefault(verb, []).append((*sounds.split(), *way))
    return found
