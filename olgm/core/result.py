"""The verdict on one utterance."""

from typing import Any, Literal

import msgspec

from olgm.core.evidence import Hypothesis, Wildcard

Reason = Literal["no_speech", "no_complete_sentence", "poor_match", "ambiguous"]


class Misheard(msgspec.Struct, frozen=True):
    """A word of the closest sentence, and what was probably said in its place."""

    word: str
    heard: str  # empty where nothing was


class Result(msgspec.Struct, frozen=True):
    """On a rejection `text` and `slots` are empty, so forgetting to check `accepted` is harmless.

    `confidence` is the probability that the best hypothesis is what was said.
    """

    accepted: bool
    text: str
    slots: dict[str, str]
    confidence: float
    reason: Reason | None
    hypotheses: list[Hypothesis]
    intent: str = ""
    instead: list[Misheard] = []  # on a rejection
    model: str = ""
    wildcards: list[Wildcard] = []  # those of an accepted sentence that hold speech

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts and lists, as `--json` prints them."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields
