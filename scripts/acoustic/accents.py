"""A dictionary's phones as speakers of each accent say them, in the symbols that Kokoro reads."""

import re
from collections.abc import Sequence

from scripts.distortions import Random

# ruff: noqa: RUF001
AMERICAN = dict(
    pair.split("=")
    for pair in [
        "AA=ɑ",
        "AE=æ",
        "AH=ʌ",
        "AH0=ə",
        "AO=ɔ",
        "AW=W",
        "AY=I",
        "B=b",
        "CH=ʧ",
        "D=d",
        "DH=ð",
        "EH=ɛ",
        "ER=ɜɹ",
        "ER0=əɹ",
        "EY=A",
        "F=f",
        "G=ɡ",
        "HH=h",
        "IH=ɪ",
        "IY=i",
        "JH=ʤ",
        "K=k",
        "L=l",
        "M=m",
        "N=n",
        "NG=ŋ",
        "OW=O",
        "OY=Y",
        "P=p",
        "R=ɹ",
        "S=s",
        "SH=ʃ",
        "T=t",
        "TH=θ",
        "UH=ʊ",
        "UW=u",
        "V=v",
        "W=w",
        "Y=j",
        "Z=z",
        "ZH=ʒ",
    ]
)
VOWEL = "[ˈˌ]?[ɑæʌəɔWIɛɜAɪiOYʊuaɒQeo]"
UNSOUNDED_R = f"ɹ(?!{VOWEL})"

# Replacements in order, by the first letter of the voices' names. A speaker has some of them.
HABITS = {
    "a": [("(?<=[ɑæʌɔWIɛɹAɪiOu])t(?=[əiɪ])", "T"), ("ɔ(?!ɹ)", "ɑ")],
    "b": [("t$", "ʔ"), ("ʌ", "ʊ")],
    "h": [
        ("A", "eː"), ("O", "oː"), ("t", "ʈ"), ("d", "ɖ"), ("[vw]", "ʋ"), ("θ", "tʰ"), ("ð", "d"),
        (UNSOUNDED_R, ""), ("ɹ", "ɾ"), ("ʌ", "ə"), ("i", "iː"), ("z", "ʤ"),
    ],
    "e": [
        ("ɪ", "i"), ("[æɑʌ]", "a"), ("ɹ", "ɾ"), ("z", "s"), ("O", "o"), ("ð", "d"), ("ʊ", "u"),
        ("[ɛɜ]", "e"), ("θ", "t"),
    ],
    "f": [("ɪ", "i"), ("ɹ", "ʁ"), ("θ", "s"), ("ð", "z"), ("æ", "a"), ("O", "o")],
    "j": [(UNSOUNDED_R, "ː"), ("ɹ", "ɾ"), ("θ", "s"), ("[æʌɜ]", "a"), ("ɪ", "i"), ("O", "oː")],
    "z": [("θ", "s"), ("ð", "d"), ("v", "w"), ("ɪ", "i"), ("ɹ", "ɻ"), ("z$", "s"), ("æ", "ɛ")],
}  # fmt: skip
HABITS["i"] = HABITS["p"] = HABITS["e"]
HABIT_SHARES = {"a": 0.7, "b": 0.12, "h": 0.6}
BRITISH = [
    (f"(?<=[ɑɔɜ]){UNSOUNDED_R}", "ː"), (f"(?<=[ɪiʊ]){UNSOUNDED_R}", "ə"),
    (f"(?<=ɛ){UNSOUNDED_R}", "ː"), (UNSOUNDED_R, ""), ("æ(?=[sfθ]|n[st])", "ɑː"), ("æ", "a"),
    ("(?<=[ˈˌ])([iuɑɔɜ])(?![ːə])", r"\1ː"), ("O", "Q"),
]  # fmt: skip


class Accent:
    """One speaker's way of saying things."""

    def __init__(self, group: str, rng: Random) -> None:
        self._british = group == "b"
        share = HABIT_SHARES.get(group, 0.4)
        self._habits = [habit for habit in HABITS[group] if rng.random() < share]

    def say(self, word: str, phones: Sequence[str]) -> str:
        """`phones` carry CMUdict's digits for stress."""
        stress = {"1": "ˈ", "2": "ˌ"}
        said = "".join(
            stress.get(phone[-1], "") + AMERICAN.get(phone, AMERICAN[phone.rstrip("012")])
            for phone in phones
        )
        if self._british and re.search("o(?![ur]|a)|wa[st]", word):  # as in "lot" and "watch"
            said = re.sub("[ɑɔ](?!ɹ)", "ɒ", said)
        for pattern, replacement in BRITISH * self._british + self._habits:
            said = re.sub(pattern, replacement, said)
        return said
