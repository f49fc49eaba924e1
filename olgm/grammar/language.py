"""What olgm knows about a language, and which language a grammar is heard in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from olgm.errors import OlgmError
from olgm.grammar import numerals
from olgm.grammar.british import BRITISH


@dataclass(frozen=True)
class Language:
    """`code` is as in "de" or "de-CH". `variants` are pronunciations that dictionaries lack."""

    code: str
    variants: Mapping[str, list[tuple[str, ...]]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def is_english(self) -> bool:
        """Only English has names for symbols, guessed pronunciations, rivals and fillers."""
        return self.code == "en"

    def fits_a_to_z(self) -> bool:
        """Whether a model with no other letters may be for it, to judge by its numbers."""
        ways = (way for number in range(101) for way in numerals.spelled(str(number), self.code))
        return all(map(str.isascii, ways))


ENGLISH = Language("en", BRITISH)
UNNAMED = Language("")  # of a model that is not English, when its grammar declares nothing


def declared_language(tag: object, source: str) -> Language | None:
    """The language that a tag such as "en-GB" or "pt_BR" names, if it names one."""
    if tag is None or tag in ("", "und"):
        return None
    parts = re.split("[-_]", tag.strip()) if isinstance(tag, str) else [""]
    if (code := parts[0].lower()) in ("en", "eng", "english"):
        return ENGLISH
    if not re.fullmatch("[a-z]{2,3}", code):
        raise OlgmError(
            f'{source}: the language {str(tag)[:40]!r} is not a code; write one like "en" or "de", '
            "in quotes"
        )
    return Language("-".join([code, *parts[1:2]]))


def common_language(declared: Language | None, of_model: Language, source: str) -> Language:
    """A grammar's own language holds, and without one the model's does."""
    if declared and of_model.is_english and not declared.is_english:
        raise OlgmError(
            f"{source}: its language is {declared.code}, but the model hears English; give a CTC "
            f"model for {declared.code} with --model, or declare the language en if that is what "
            "is spoken"
        )
    return declared or of_model
