"""The English dictionary and models that come with the pocketsphinx package."""

import importlib.util
from functools import cache
from pathlib import Path

from olgm.errors import OlgmError

_PHONES = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW "
    "V W Y Z ZH"
)
PHONES = tuple(_PHONES.split())


def bundled_models() -> Path:
    """The folder with the en-us model and dictionary, found without importing pocketsphinx."""
    spec = importlib.util.find_spec("pocketsphinx")
    if spec is None or spec.origin is None:
        raise OlgmError("the English dictionary is missing; run: pip install pocketsphinx")
    return Path(spec.origin).parent / "model" / "en-us"


@cache
def english_dictionary() -> Path:
    return bundled_models() / "cmudict-en-us.dict"
