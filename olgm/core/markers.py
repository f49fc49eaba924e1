"""The words of other recognizers that are none: pauses, and speech that they could not name."""

import re

_PAUSE = re.compile(r"!?sil|[!<\[](silence|sil|noise|eps|blank|blk|/?s)[>\]]?|#[0-9]+", re.I)
_UNKNOWN = re.compile(
    r"unk|[!<\[](unk|unknown|oov|garbage|speech|laughter|(spoken|vocalized).noise)[>\]]?", re.I
)


def is_pause(word: str) -> bool:
    """Whether a word stands for silence or noise, as !SIL and [noise] do."""
    return bool(_PAUSE.fullmatch(word))


def is_unknown(word: str) -> bool:
    """Whether a word stands for other speech, as <UNK> and <SPOKEN_NOISE> do."""
    return bool(_UNKNOWN.fullmatch(word))
